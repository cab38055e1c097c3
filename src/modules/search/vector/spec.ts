import { type Arguments, CommandError, Slice } from "../../../module-api/index.ts";
import { readChoice, readDouble, readInteger } from "../arguments.ts";
import { ELEMENT_TYPES, type ElementTypeName } from "./elements.ts";

const ALGORITHMS = ["FLAT", "HNSW"] as const;
const METRICS = ["L2", "IP", "COSINE"] as const;
const TYPE_NAMES = Object.keys(ELEMENT_TYPES) as ElementTypeName[];

/** These three bound the time for which one insertion holds the server. */
const MAX_DIMENSIONS = 32_768;
const MAX_M = 512;
const MAX_EF_CONSTRUCTION = 4096;

/** What FT.CREATE says of a VECTOR field. The last four matter only to HNSW. */
export interface VectorSpec {
  readonly algorithm: (typeof ALGORITHMS)[number];
  readonly type: ElementTypeName;
  readonly dimensions: number;
  readonly metric: (typeof METRICS)[number];
  /** The most links that a node has on an upper level. On the lowest it has twice as many. */
  readonly m: number;
  readonly efConstruction: number;
  readonly efRuntime: number;
  readonly epsilon: number;
}

const DEFAULTS = { m: 16, efConstruction: 200, efRuntime: 10, epsilon: 0.01 };

/** `option` is how an error names it. */
type Attribute = (args: Arguments, option: string) => Partial<VectorSpec>;

/** Memory is taken a vector at a time, so there is nothing to reserve. */
function sizeHint(min: number): Attribute {
  return (args, option) => {
    readInteger(args, option, min);
    return {};
  };
}

const COMMON_ATTRIBUTES: Record<string, Attribute> = {
  TYPE: (args, option) => ({ type: readChoice(args, option, TYPE_NAMES) }),
  DIM: (args, option) => ({ dimensions: readInteger(args, option, 1, MAX_DIMENSIONS) }),
  DISTANCE_METRIC: (args, option) => ({ metric: readChoice(args, option, METRICS) }),
  INITIAL_CAP: sizeHint(0),
};

const ATTRIBUTES: Record<VectorSpec["algorithm"], Record<string, Attribute>> = {
  FLAT: { ...COMMON_ATTRIBUTES, BLOCK_SIZE: sizeHint(1) },
  HNSW: {
    ...COMMON_ATTRIBUTES,
    M: (args, option) => ({ m: readInteger(args, option, 2, MAX_M) }),
    EF_CONSTRUCTION: (args, option) => ({ efConstruction: readInteger(args, option, 1, MAX_EF_CONSTRUCTION) }),
    EF_RUNTIME: (args, option) => ({ efRuntime: readInteger(args, option, 1) }),
    EPSILON: (args, option) => ({ epsilon: readDouble(args, option, 0) }),
  },
};

/** Reads what follows the word VECTOR in a schema. */
export function parseVectorSpec(args: Arguments): VectorSpec {
  const algorithm = readChoice(args, "vector similarity algorithm", ALGORITHMS);
  const wordCount = readInteger(args, "vector similarity number of parameters");
  if (wordCount % 2 !== 0) {
    throw new CommandError(
      `Bad number of arguments for vector similarity index: got ${wordCount} but expected even number`,
    );
  }
  const attributes = ATTRIBUTES[algorithm];
  const given: Partial<VectorSpec> = {};
  for (let read = 0; read < wordCount; read += 2) {
    if (!args.hasNext) throw new CommandError(`Expected ${wordCount} parameters but got ${read}`);
    const name = args.acceptOneOf(Object.keys(attributes));
    if (name === undefined) throw new CommandError(`Bad arguments for algorithm ${algorithm}: ${args.text()}`);
    Object.assign(given, attributes[name](args, `vector similarity ${algorithm} index \`${name}\``));
  }
  const missing = (name: string): never => {
    throw new CommandError(
      `Missing mandatory parameter: cannot create ${algorithm} index without specifying ${name} argument`,
    );
  };
  return {
    ...DEFAULTS,
    ...given,
    algorithm,
    type: given.type ?? missing("TYPE"),
    dimensions: given.dimensions ?? missing("DIM"),
    metric: given.metric ?? missing("DISTANCE_METRIC"),
  };
}

export function blobBytes(spec: VectorSpec): number {
  return spec.dimensions * ELEMENT_TYPES[spec.type]().bytes;
}

/** The blob for an array of numbers, such as one from JSON. */
export function toBlob(spec: VectorSpec, values: readonly number[]): Slice {
  const type = ELEMENT_TYPES[spec.type]();
  const blob = Slice.allocate(values.length * type.bytes);
  for (let i = 0; i < values.length; i++) type.write(blob.region.view, blob.start + i * type.bytes, values[i]);
  return blob;
}

/** One NaN or infinity would make every distance to the vector meaningless. */
export function isFiniteBlob(spec: VectorSpec, blob: Slice): boolean {
  const type = ELEMENT_TYPES[spec.type]();
  for (let at = blob.start; at < blob.end; at += type.bytes) {
    if (!Number.isFinite(type.read(blob.region.view, at))) return false;
  }
  return true;
}
