import { CommandError, defineCommand, defineType, parseDouble, Slice } from "../../module-api/index.ts";
import { checkResult, READS, readModel, WRITES } from "./common.ts";
import { Forest, type Sample } from "./forest.ts";
import { categoryOf, readPatch } from "./tree-patch.ts";

const WRONG_SAMPLE = new CommandError("ERR Feature vector parsing failed. Format should be : 'key:val,key:val'...");
const WRONG_TREE = new CommandError("ERR trees are numbered from 0, without gaps");

/** Not Redis-ML's layout, which loses categories, and all nodes below the eighth level. */
export const forestType = defineType<Forest>({
  name: "RSHK_FRST",
  version: 0,
  sizeOf: (forest) => forest.objectBytes,
  save: (forest, out) => forest.save(out),
  load: Forest.load,
});

/** An attribute that the sample leaves out is 0, so that sparse rows can be given as they are. */
function readSample(bytes: Slice, { attributes, categories: known }: Forest): Sample {
  const text = bytes.toString();
  const hasCategories = known.ids.size > 0;
  const numbers = new Array<number>(attributes.ids.size).fill(0);
  const categories = hasCategories ? numbers.map(() => known.ids.get("0") ?? -1) : [];
  const value = new Slice();
  let start = 0;
  do {
    const colon = text.indexOf(":", start);
    const comma = text.indexOf(",", start);
    const end = comma < 0 ? text.length : comma;
    if (colon <= start || colon >= end - 1) throw WRONG_SAMPLE;
    const attribute = attributes.ids.get(text.slice(start, colon));
    if (attribute !== undefined) {
      const number = parseDouble(value.set(bytes.region, bytes.start + colon + 1, bytes.start + end));
      numbers[attribute] = Number.isFinite(number) ? number : Number.NaN;
      if (hasCategories) categories[attribute] = known.ids.get(categoryOf(value)) ?? -1;
    }
    start = end + 1;
  } while (start < text.length);
  return { numbers, categories };
}

const add = defineCommand({
  name: "ML.FOREST.ADD",
  summary: "Adds a tree to a forest, or replaces parts of one.",
  syntax:
    "key tree:int (path (NUMERIC attribute threshold:float | CATEGORIC attribute categories | LEAF value:float [STATS weights]))...",
  arity: -6,
  ...WRITES,
  run(call, args) {
    const key = args.next();
    const existing = call.edit(key, forestType);
    const tree = args.integerIn(0, existing?.treeCount ?? 0, WRONG_TREE);
    const patch = readPatch(args);
    if (existing !== undefined) {
      existing.apply(tree, patch);
    } else {
      call.create(key, forestType, (memory) => {
        const forest = new Forest(memory);
        forest.apply(tree, patch);
        return forest;
      });
    }
    call.reply.ok();
  },
});

const run = defineCommand({
  name: "ML.FOREST.RUN",
  summary: "Replies with the class that a forest's trees vote for, or with the mean of their values.",
  syntax: "key sample [CLASSIFICATION | REGRESSION]",
  arity: -3,
  ...READS,
  run(call, args) {
    const forest = readModel(call, args, forestType);
    const sample = readSample(args.next(), forest);
    const mode = args.acceptOneOf(["CLASSIFICATION", "REGRESSION"]);
    args.end();
    call.reply.double(checkResult(mode === "REGRESSION" ? forest.regress(sample) : forest.classify(sample)));
  },
});

export const forestCommands = [add, run];
