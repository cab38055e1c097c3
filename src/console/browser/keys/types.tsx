import { plural } from "../format.ts";

interface KeyType {
  label: string;
  /** The command that gives its length, and what that counts. */
  length?: [command: string, one: string, many?: string];
  /** For a type without an editor: the command that describes it. */
  summary?: string;
  /** For a type without that either: how its commands begin. */
  family?: string;
}

/** By what TYPE replies. */
export const KEY_TYPES: Readonly<Record<string, KeyType | undefined>> = {
  string: { label: "String", length: ["STRLEN", "byte"] },
  list: { label: "List", length: ["LLEN", "element"] },
  set: { label: "Set", length: ["SCARD", "member"] },
  zset: { label: "Sorted set", length: ["ZCARD", "member"] },
  hash: { label: "Hash", length: ["HLEN", "field"] },
  stream: { label: "Stream", length: ["XLEN", "entry", "entries"] },
  "ReJSON-RL": { label: "JSON" },
  "MBbloom--": { label: "Bloom", summary: "BF.INFO" },
  RSbloomCB: { label: "Counting Bloom", summary: "CBF.INFO" },
  MBbloomCF: { label: "Cuckoo", summary: "CF.INFO" },
  "CMSk-TYPE": { label: "Count-min", summary: "CMS.INFO" },
  "TopK-TYPE": { label: "Top-K", summary: "TOPK.INFO" },
  "TDIS-TYPE": { label: "t-digest", summary: "TDIGEST.INFO" },
  trietype0: { label: "Suggestions", family: "FT.SUG" },
  RSHK_FRST: { label: "Forest", family: "ML.FOREST." },
  RLML_RGRS: { label: "Regression", family: "ML.LINREG. or ML.LOGREG." },
  RLML_KMNS: { label: "K-means", family: "ML.KMEANS." },
  RLML_MTRX: { label: "Matrix", family: "ML.MATRIX." },
};

export function formatLength(type: string, length: unknown): string | undefined {
  const [, one, many] = KEY_TYPES[type]?.length ?? [];
  return one !== undefined && typeof length === "number" ? plural(length, one, many) : undefined;
}

/** Without a type, the user may not read the key. */
export function TypeBadge({ type }: { type: string | undefined }) {
  return (
    <span class="badge" data-type={type}>
      {type === undefined ? "No access" : (KEY_TYPES[type]?.label ?? type)}
    </span>
  );
}
