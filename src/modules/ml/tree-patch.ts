/** The nodes of one ML.FOREST.ADD, checked and joined into whole subtrees before the forest is touched. */
import { type Arguments, CommandError, parseDouble, Slice } from "../../module-api/index.ts";
import { toFinite } from "./common.ts";

export const INCOMPLETE_TREE = new CommandError("ERR Tree contains null nodes");
const WRONG_PATH = new CommandError("ERR Tree node path containes wrong characters, should be 'r' or 'l'");
const WRONG_NODE_TYPE = new CommandError("ERR Wrong node type , should be 'NUMERIC', 'CATEGORIC' or 'LEAF'");
const WRONG_STATS = new CommandError("ERR STATS takes weights that are not negative and not all 0, as in 3:0:1");

export type NewNode =
  | { readonly kind: "NUMERIC"; readonly attribute: string; readonly threshold: number }
  | { readonly kind: "CATEGORIC"; readonly attribute: string; readonly categories: readonly string[] }
  /** `votes` has each class and then its share, or is empty for one whole vote for `value`. */
  | { readonly kind: "LEAF"; readonly value: number; readonly votes: readonly number[] };

/** A place in a tree. Without a `node`, it is on the way to others, and stays as it is. */
export class Patch {
  node: NewNode | undefined = undefined;
  /** Left and right. */
  children: (Patch | undefined)[] = [];
}

/** Numbers are categories by their values, so that 1 and 1.0 are one. */
export function categoryOf(text: Slice): string {
  const number = parseDouble(text);
  return Number.isNaN(number) ? text.toString() : String(number);
}

function partsOf(text: string, separator: string): Slice[] {
  return text.split(separator).map((part) => Slice.from(part));
}

/** The weight of each class from 0 on, or `class=weight`. */
function readVotes(text: string): number[] {
  const pairs = text.split(":").map((entry, index) => {
    const numbers = partsOf(entry, "=").map(toFinite);
    return numbers.length === 1 ? [index, numbers[0]] : numbers;
  });
  const total = pairs.reduce((sum, [, weight]) => sum + weight, 0);
  if (!(total > 0 && total < Infinity) || pairs.some((pair) => pair.length !== 2 || pair[1] < 0)) throw WRONG_STATS;
  return pairs.flatMap(([label, weight]) => (weight === 0 ? [] : [label, weight / total]));
}

function readNode(args: Arguments): NewNode {
  if (args.accept("NUMERIC")) return { kind: "NUMERIC", attribute: args.text(), threshold: toFinite(args.next()) };
  if (args.accept("CATEGORIC"))
    return { kind: "CATEGORIC", attribute: args.text(), categories: partsOf(args.text(), ":").map(categoryOf) };
  if (!args.accept("LEAF")) throw WRONG_NODE_TYPE;
  return { kind: "LEAF", value: toFinite(args.next()), votes: args.accept("STATS") ? readVotes(args.text()) : [] };
}

/** A node takes the place of all that was at its path, so a parent has to come before its children. */
export function readPatch(args: Arguments): Patch {
  const root = new Patch();
  while (args.hasNext) {
    const path = args.text().toLowerCase();
    if (!/^\.[lr]*$/.test(path)) throw WRONG_PATH;
    let place = root;
    for (let i = 1; i < path.length; i++) {
      const side = path[i] === "l" ? 0 : 1;
      place.children[side] ??= new Patch();
      place = place.children[side];
    }
    place.node = readNode(args);
    place.children = [];
  }
  return root;
}
