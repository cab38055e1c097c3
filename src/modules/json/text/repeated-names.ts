/** An object's text may name a member twice. The last value then counts, in the place of the first. */
import { equalBytes, type Region } from "../../../module-api/index.ts";
import { Document, type Node } from "../storage/document.ts";
import { HEADER_BYTES, skip } from "../storage/packed.ts";
import type { Packer } from "../storage/scratch.ts";
import { nameHasher } from "../storage/table.ts";

/** Up to this many names, a hash that anyone can make collide is harmless. */
const FEW_NAMES = 64;
const fewBuckets = new Int32Array(2 * FEW_NAMES);

/** A quick, weak hash of the packed string from `start` to `end`. */
export function fingerprintOf(view: DataView, start: number, end: number): number {
  const sample = view.getUint8(end - 1) | (view.getUint8((start + end) >>> 1) << 8) | ((end - start) << 16);
  return Math.imul(sample, 0x9e3779b1) >>> 24;
}

function hasRepeats(region: Region, object: Node, count: number): boolean {
  const { view } = region;
  const isFew = count <= FEW_NAMES;
  const mask = (2 << (32 - Math.clz32(count - 1))) - 1;
  const buckets = isFew ? fewBuckets : new Int32Array(mask + 1);
  if (isFew) for (let i = 0; i <= mask; i++) buckets[i] = 0;
  for (let name = object + HEADER_BYTES, i = 0; i < count; i++) {
    const value = skip(view, name);
    let bucket = (isFew ? fingerprintOf(view, name, value) : nameHasher().ofRange(region, name, value)) & mask;
    for (; buckets[bucket] !== 0; bucket = (bucket + 1) & mask) {
      if (equalBytes(region, buckets[bucket], region, name, value - name)) return true;
    }
    buckets[bucket] = name;
    name = skip(view, value);
  }
  return false;
}

/** `object`, of `count` members, is the last thing in `out`. */
export function dropRepeatedNames(out: Packer, object: Node, count: number): void {
  if (!hasRepeats(out.region, object, count)) return;
  const original = Document.over(out.slice(object).copy());
  const starts = new Map<string, number>();
  for (const entries = original.entries(original.root); entries.next(); ) {
    starts.set(original.string(entries.start).toString(), entries.start);
  }
  const { region } = original;
  out.length = object + HEADER_BYTES;
  for (const start of starts.values()) out.range(region, start, skip(region.view, skip(region.view, start)));
  out.close(object);
}
