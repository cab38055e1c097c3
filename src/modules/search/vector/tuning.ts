import { CommandError, parseDouble, parseInt64, Slice } from "../../../module-api/index.ts";
import type { VectorSpec } from "./spec.ts";

const POLICIES = ["ADHOC_BF", "BATCHES"] as const;

/** What a query's attributes say about how to search. */
export interface Tuning {
  efRuntime?: number;
  epsilon?: number;
  /** Settles whether a filtered search uses the graph. */
  policy?: (typeof POLICIES)[number];
}

export type QueryKind = "knn" | "filtered knn" | "range";

function refusal(reason: string): CommandError {
  return new CommandError(`Error parsing vector similarity parameters: ${reason}`);
}

function positive(value: number): number {
  if (value > 0) return value;
  throw refusal("Invalid value was given");
}

export function parseTuning(
  attributes: readonly (readonly [name: string, value: string])[],
  spec: VectorSpec,
  kind: QueryKind,
): Tuning {
  const tuning: Tuning = {};
  const seen = new Set<string>();
  for (const [written, text] of attributes) {
    const name = written.toUpperCase();
    const value = Slice.from(text);
    if (seen.has(name)) throw refusal("Parameter was specified twice");
    seen.add(name);
    if (name === "EF_RUNTIME" && spec.algorithm === "HNSW" && kind !== "range") {
      tuning.efRuntime = positive(Number(parseInt64(value)));
    } else if (name === "EPSILON" && spec.algorithm === "HNSW") {
      if (kind !== "range") throw refusal("range query attributes were sent for a non-range query");
      tuning.epsilon = positive(parseDouble(value));
    } else if (name !== "BATCH_SIZE" && name !== "HYBRID_POLICY") {
      throw refusal("Invalid option");
    } else if (kind !== "filtered knn") {
      throw refusal("hybrid query attributes were sent for a non-hybrid query");
    } else if (name === "BATCH_SIZE") {
      // The filter is applied during one walk, so there are no batches to size.
      positive(Number(parseInt64(value)));
    } else {
      tuning.policy = POLICIES.find((policy) => value.is(policy));
      if (tuning.policy === undefined) throw refusal("invalid hybrid policy was given");
    }
  }
  if (tuning.policy === "ADHOC_BF") {
    if (seen.has("BATCH_SIZE")) throw refusal("'batch size' is irrelevant for 'ADHOC_BF' policy");
    if (seen.has("EF_RUNTIME")) throw refusal("'EF_RUNTIME' is irrelevant for 'ADHOC_BF' policy");
  }
  return tuning;
}
