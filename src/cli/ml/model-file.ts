/** Turns the JSON export of a scikit-learn model, as docs/ml.md describes it, into commands. */
import { ConfigError } from "../../engine/config/option.ts";
import { encodeUtf8 } from "../../memory/bytes.ts";

export interface Model {
  /** As TYPE prints it. */
  readonly typeName: string;
  /** Each is a command's name, and its arguments after the key. */
  readonly commands: readonly (readonly string[])[];
  /** What the user needs to know to ask it. */
  readonly description: string;
}

type Json = Record<string, unknown>;

const NO_CHILD = -1;
/** A node's path is as long as it is deep, so a tree's commands grow with the square of this. */
const MAX_DEPTH = 10_000;

function fault(message: string): never {
  throw new ConfigError(message);
}

function listOf(value: unknown, name: string, length?: number): unknown[] {
  if (!Array.isArray(value) || value.length === 0) fault(`"${name}" must be a list with something in it`);
  if (length !== undefined && value.length !== length) fault(`"${name}" has ${value.length} entries, not ${length}`);
  return value;
}

function numbersOf(value: unknown, name: string, length?: number): number[] {
  const list = listOf(value, name, length);
  return list.every(Number.isFinite) ? (list as number[]) : fault(`"${name}" must hold only finite numbers`);
}

/** scikit-learn rounds a feature to 32 bits before it compares. This is the largest double that then goes left. */
export function exactThreshold(threshold: number): number {
  const below = new Float32Array([threshold]);
  const step = (floats: Float32Array, direction: 1 | -1): void => {
    if (floats[0] === 0) floats[0] = direction * 2 ** -149;
    else new Int32Array(floats.buffer)[0] += Math.sign(floats[0]) * direction;
  };
  if (below[0] > threshold) step(below, -1);
  const above = below.slice();
  step(above, 1);
  const middle = new Float64Array([(below[0] + above[0]) / 2]);
  if (!Number.isFinite(middle[0])) return threshold;
  if (Math.fround(middle[0]) !== below[0]) new BigInt64Array(middle.buffer)[0] -= BigInt(Math.sign(middle[0]));
  return middle[0];
}

function leafWords(weights: number[], labels: readonly number[] | undefined): string[] {
  if (labels === undefined) return ["LEAF", `${weights[0]}`];
  const votes = weights.flatMap((weight, index) => (weight === 0 ? [] : [`${labels[index]}=${weight}`]));
  const likeliest = labels[weights.indexOf(weights.reduce((a, b) => Math.max(a, b)))];
  return ["LEAF", `${likeliest}`, ...(votes.length === 1 ? [] : ["STATS", votes.join(":")])];
}

function treeWords(tree: Json, attributes: readonly string[], labels: readonly number[] | undefined): string[] {
  const left = numbersOf(tree?.children_left, "children_left");
  const [right, feature, threshold] = ["children_right", "feature", "threshold"].map((name) =>
    numbersOf(tree[name], name, left.length),
  );
  const values = listOf(tree.value, "value", left.length);
  const words: string[] = [];
  const pending: [number, string][] = [[0, "."]];
  for (const [node, path] of pending) {
    if (left[node] === undefined || pending.length > left.length) fault("the children of a tree do not form a tree");
    if (path.length > MAX_DEPTH) fault(`a tree is deeper than ${MAX_DEPTH}`);
    if (left[node] === NO_CHILD) {
      words.push(path, ...leafWords(numbersOf(values[node], "value", labels?.length ?? 1), labels));
    } else {
      const attribute = attributes[feature[node]] ?? fault(`there is no feature ${feature[node]}`);
      words.push(path, "NUMERIC", encodeUtf8(attribute), `${exactThreshold(threshold[node])}`);
      pending.push([left[node], `${path}l`], [right[node], `${path}r`]);
    }
  }
  return words;
}

function forestOf(json: Json): Model {
  const attributes = listOf(json.features, "features").map(String);
  const unfit = attributes.find((name) => !/^[^,:]+$/.test(name));
  if (unfit !== undefined) fault(`the feature ${JSON.stringify(unfit)} needs a name without "," and ":"`);
  if (new Set(attributes).size < attributes.length) fault("two features have the same name");
  const classes = json.classes === undefined ? undefined : listOf(json.classes, "classes");
  const areNumbers = classes?.every(Number.isFinite) ?? true;
  const labels = classes?.map((label, index) => (areNumbers ? (label as number) : index));
  const trees = listOf(json.trees, "trees") as Json[];
  const legend = areNumbers ? "" : `. It replies with an index into ${JSON.stringify(classes)}`;
  return {
    typeName: "RSHK_FRST",
    commands: trees.map((tree, index) => ["ML.FOREST.ADD", `${index}`].concat(treeWords(tree, attributes, labels))),
    description: `a forest of ${trees.length} trees, for ML.FOREST.RUN with ${classes ? "CLASSIFICATION" : "REGRESSION"}${legend}`,
  };
}

function regressionOf(json: Json, prefix: string): Model {
  const coefficients = numbersOf(json.coefficients, "coefficients");
  return {
    typeName: "RLML_RGRS",
    commands: [[`${prefix}.SET`, `${numbersOf([json.intercept], "intercept")}`].concat(coefficients.map(String))],
    description: `a regression of ${coefficients.length} features, for ${prefix}.PREDICT`,
  };
}

function kMeansOf(json: Json): Model {
  const centers = listOf(json.centers, "centers");
  const { length } = listOf(centers[0], "centers");
  const coordinates = centers.flatMap((center) => numbersOf(center, "centers", length));
  return {
    typeName: "RLML_KMNS",
    commands: [["ML.KMEANS.SET", `${centers.length}`, `${length}`].concat(coordinates.map(String))],
    description: `${centers.length} clusters of ${length} features, for ML.KMEANS.PREDICT`,
  };
}

/** Throws a `ConfigError` that says what is wrong. */
export function readModel(contents: Uint8Array): Model {
  if (contents[0] === 0x80) fault("this is a pickle, and not the JSON export of a model");
  if (contents[0] >= 0xfe) fault("the file is in UTF-16. Save it as UTF-8");
  let json: Json;
  try {
    json = Object(JSON.parse(new TextDecoder().decode(contents)));
  } catch (error) {
    fault(`the file is not JSON: ${(error as Error).message}`);
  }
  if (json.model === "forest") return forestOf(json);
  if (json.model === "linear") return regressionOf(json, "ML.LINREG");
  if (json.model === "logistic") return regressionOf(json, "ML.LOGREG");
  return json.model === "kmeans" ? kMeansOf(json) : fault('"model" must be "forest", "linear", "logistic" or "kmeans"');
}
