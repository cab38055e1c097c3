import { type Arguments, type Budget, CommandError, type ModuleHost, type Slice } from "../../../module-api/index.ts";
import type { Source, Value } from "../documents/document.ts";
import type { FieldContext, FieldIndex, FieldType } from "../fields/field.ts";
import type { Renumbering } from "../store/ids.ts";
import { blobBytes, isFiniteBlob, parseVectorSpec, toBlob, type VectorSpec } from "./spec.ts";
import { VectorIndex } from "./vector-index.ts";

export class VectorField implements FieldIndex {
  readonly vectors: VectorIndex;
  private readonly host: ModuleHost;
  private readonly readsBlobs: boolean;
  private readonly endCompaction: () => void;

  constructor(spec: VectorSpec, { host, memory }: FieldContext, readsBlobs: boolean) {
    this.vectors = new VectorIndex(spec, host.storage, memory);
    this.host = host;
    this.readsBlobs = readsBlobs;
    this.endCompaction = host.onCompaction((cursor, budget) => this.vectors.nodes.relocate(cursor, budget));
  }

  add(id: number, values: readonly Value[]): void {
    for (const blob of this.readsBlobs ? (values as Slice[]) : this.blobsFromArrays(values)) {
      const expected = blobBytes(this.vectors.spec);
      if (blob.length !== expected) {
        throw new CommandError(`Could not add vector with blob size ${blob.length} (expected size ${expected})`);
      }
      if (!isFiniteBlob(this.vectors.spec, blob)) throw new CommandError("Could not add vector with NaN or infinity");
      this.vectors.add(id, blob);
    }
    this.scheduleWork();
  }

  remove(id: number): void {
    this.vectors.remove(id);
    this.scheduleWork();
  }

  renumber(newIds: Renumbering): void {
    this.vectors.renumber(newIds);
  }

  dismantle(budget: Budget): boolean {
    if (!this.vectors.dismantle(budget)) return false;
    this.endCompaction();
    return true;
  }

  private scheduleWork(): void {
    if (this.vectors.hasWork) this.host.schedule(this.vectors);
  }

  /** Each value is an array of numbers, an array of such arrays, or null. */
  private blobsFromArrays(values: readonly Value[]): Slice[] {
    const { spec } = this.vectors;
    const arrays = values.flatMap((value) => (Array.isArray(value) && value.some(Array.isArray) ? value : [value]));
    return arrays.flatMap((array: Value) => {
      if (array === null) return [];
      if (!Array.isArray(array)) throw new CommandError("Invalid JSON type: VECTOR fields can only contain arrays");
      if (array.length !== spec.dimensions) {
        throw new CommandError(`Invalid vector length. Expected ${spec.dimensions}, got ${array.length}`);
      }
      const wrong = array.findIndex((element) => typeof element !== "number");
      if (wrong >= 0) throw new CommandError(`Invalid vector element at index ${wrong}`);
      return [toBlob(spec, array)];
    });
  }
}

export function parseVector(args: Arguments, source: Source): FieldType {
  const spec = parseVectorSpec(args);
  const ofGraph = [
    ["M", BigInt(spec.m)],
    ["ef_construction", BigInt(spec.efConstruction)],
  ] as const;
  return {
    name: "VECTOR",
    attributes: [
      ["algorithm", spec.algorithm],
      ["data_type", spec.type],
      ["dim", BigInt(spec.dimensions)],
      ["distance_metric", spec.metric],
      ...(spec.algorithm === "HNSW" ? ofGraph : []),
    ],
    create: (_, context) => new VectorField(spec, context, source.name === "HASH"),
  };
}
