/**
 * A BloomFilter is a chain of layers, of which only the last takes items. Each has half the error rate of the one
 * before, and the first has half the filter's, so their sum stays below it (Almeida and others, "Scalable Bloom
 * Filters", 2007).
 */
import { type Block, type Memory, murmurHash2, murmurHash64A, type Slice, Word64 } from "../../../module-api/index.ts";
import { tryAllocate } from "../blocks.ts";
import { isSound, Layer, MAX_HALVINGS, shapeFor } from "./layer.ts";

/** The flags of the stored format. Filters from early versions of RedisBloom lack the first two. */
export const EXACT_SIZE = 1;
export const WIDE_HASHES = 4;
export const NON_SCALING = 8;

const WIDE_SEED = new Word64(0xc6a4a793, 0x5bd1e995);
const NARROW_SEED = 0x9747b28c | 0;

/** The hashes of the item at hand. */
const first = new Word64();
const step = new Word64();

export type Addition = "added" | "present" | "full" | "no room";

export class BloomFilter {
  readonly flags: number;
  readonly expansion: number;
  readonly layers: Layer[];
  private readonly memory: Memory;

  constructor(memory: Memory, flags: number, expansion: number, layers: Layer[]) {
    this.memory = memory;
    this.flags = flags;
    this.expansion = expansion;
    this.layers = layers;
  }

  /** Undefined if there is no room. */
  static create(memory: Memory, plan: Plan): BloomFilter | undefined {
    const { capacity, errorRate, expansion, scales } = plan;
    const filter = new BloomFilter(memory, EXACT_SIZE | WIDE_HASHES | (scales ? 0 : NON_SCALING), expansion, []);
    return filter.addLayer(capacity, scales ? errorRate / 2 : errorRate) && filter;
  }

  get scales(): boolean {
    return (this.flags & NON_SCALING) === 0;
  }

  get count(): number {
    return this.layers.reduce((sum, layer) => sum + layer.count, 0);
  }

  get capacity(): number {
    return this.layers.reduce((sum, layer) => sum + layer.shape.capacity, 0);
  }

  get blocks(): Block[] {
    return this.layers.map((layer) => layer.bits);
  }

  has(item: Slice): boolean {
    const { layers } = this;
    this.hash(item);
    for (let i = layers.length - 1; i >= 0; i--) if (layers[i].probe(first, step, false)) return true;
    return false;
  }

  add(item: Slice): Addition {
    if (this.has(item)) return "present";
    let layer: Layer | undefined = this.layers[this.layers.length - 1];
    const { capacity, errorRate } = layer.shape;
    if (layer.count >= capacity) {
      if (!this.scales) return "full";
      layer = this.addLayer(capacity * this.expansion, errorRate / 2);
      if (layer === undefined) return "no room";
    }
    layer.probe(first, step, true);
    layer.count++;
    return "added";
  }

  private hash(item: Slice): void {
    if ((this.flags & WIDE_HASHES) !== 0) {
      murmurHash64A(item, murmurHash64A(item, WIDE_SEED, first), step);
    } else {
      first.high = step.high = 0;
      first.low = murmurHash2(item, NARROW_SEED);
      step.low = murmurHash2(item, first.low);
    }
  }

  private addLayer(capacity: number, errorRate: number): Layer | undefined {
    const shape = shapeFor(capacity, errorRate, (this.flags & EXACT_SIZE) === 0);
    const hasRoom = isSound(shape) && this.layers.length < MAX_HALVINGS;
    const bits = hasRoom ? tryAllocate(this.memory, shape.bitCount / 8) : undefined;
    if (bits === undefined) return undefined;
    this.layers.push(new Layer(shape, bits, 0));
    return this.layers.at(-1);
  }
}

export interface Plan {
  errorRate: number;
  capacity: number;
  /** How many times larger each layer is than the last. */
  expansion: number;
  scales: boolean;
}
