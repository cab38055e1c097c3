/** JSON documents and paths in the plainest way, with random ones to try. An integer is a bigint. */
import type { Random } from "../../src/platform/random.ts";

export type Json = null | boolean | bigint | number | string | Json[] | Map<string, Json>;

/** A value and what holds it. The root's holder is an array of one. */
export interface Spot {
  holder: Json[] | Map<string, Json>;
  key: any;
  value: Json;
  parent?: Spot;
}

export interface ModelPath {
  text: string;
  isDefinite: boolean;
  /** The last step, if that is one name or index. */
  lastKey?: string | number;
  find(root: Json[], dropLast?: boolean): Spot[];
}

export function print(value: Json): string {
  if (value instanceof Map) return `{${[...value].map(([name, each]) => `${print(name)}:${print(each)}`)}}`;
  if (Array.isArray(value)) return `[${value.map(print)}]`;
  if (typeof value === "number") return Number.isInteger(value) ? `${value}.0` : `${value}`;
  return typeof value === "bigint" ? `${value}` : JSON.stringify(value);
}

export function put({ holder, key }: Pick<Spot, "holder" | "key">, value: Json): void {
  if (holder instanceof Map) holder.set(key, value);
  else holder[key] = value;
}

export const current = ({ holder, key }: Spot): Json =>
  holder instanceof Map ? (holder.get(key) as Json) : holder[key];
export const ancestors = ({ parent }: Spot): Spot[] => (parent ? [parent, ...ancestors(parent)] : []);

export function outermost(spots: Spot[]): Spot[] {
  const firsts = new Map<object, Map<unknown, Spot>>();
  for (const spot of spots.toReversed())
    firsts.set(spot.holder, (firsts.get(spot.holder) ?? new Map()).set(spot.key, spot));
  const firstAt = (spot: Spot) => firsts.get(spot.holder)?.get(spot.key);
  return [...new Set(spots)].filter((spot) => firstAt(spot) === spot && !ancestors(spot).some(firstAt));
}

export function merged(target: Json | undefined, patch: Json): Json {
  if (!(patch instanceof Map)) return structuredClone(patch);
  const result = target instanceof Map ? target : new Map<string, Json>();
  for (const [name, value] of patch) {
    if (value === null) result.delete(name);
    else result.set(name, merged(result.get(name), value));
  }
  return result;
}

function children(parent: Spot): Spot[] {
  const holder = parent.value;
  if (!(holder instanceof Map || Array.isArray(holder))) return [];
  return [...holder.entries()].map(([key, value]) => ({ holder, key, value, parent }));
}

const subtree = (spot: Spot): Spot[] => [spot, ...children(spot).flatMap(subtree)];
const elements = (spot: Spot) => (Array.isArray(spot.value) ? children(spot) : []);
const named = (spot: Spot, name: string) => children(spot).filter(({ key }) => key === name);
const indexed = (spot: Spot, index: number) => elements(spot).slice(index).slice(0, 1);
const isAbove = ({ value }: Spot, bound: number) =>
  (typeof value === "bigint" || typeof value === "number") && value > bound;

type Step = { text: string; key?: string | number; select(spot: Spot): Spot[] };

export class Maker {
  private readonly random: Random;
  /** The most entries of a container at the top of a value. */
  private readonly width: number;

  constructor(random: Random, width: number) {
    this.random = random;
    this.width = width;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.random.below(items.length)];
  }

  index(): number {
    return this.random.below(10) - 4;
  }

  name(variety = 4): string {
    const number = this.random.below(variety);
    return ["a", "b", "é\\", "n".repeat(130)][number] ?? `k${number}`;
  }

  string(): string {
    return this.pick(["", "x", 'q"\\\n\u0001', "é世😀", "plain text "]).repeat(this.pick([1, 1, 1, 9, 70]));
  }

  value(width = this.pick([0, 3, 3, 3, this.width])): Json {
    const { random } = this;
    if (width === 0 || (width < 4 && random.below(3) === 0)) {
      const integer = BigInt(random.below(200) - 50) * this.pick([1n, 1n, 300n, 2n ** 30n, 2n ** 52n + 1n]);
      return this.pick([null, true, false, integer, integer, (random.below(64) - 9) / 4, this.string(), this.string()]);
    }
    const values = Array.from({ length: random.below(width + 1) }, () => this.value(Math.min(width - 1, 3)));
    return random.below(2) === 0
      ? values
      : new Map(values.map((value) => [this.name(this.pick([4, 1 + width])), value]));
  }

  path(): ModelPath {
    const steps = Array.from({ length: this.pick([0, 1, 1, 1, 1, 2, 2, 2, 3]) }, () => this.step());
    return {
      text: `$${steps.map(({ text }) => text).join("")}`,
      isDefinite: steps.every(({ key }) => key !== undefined),
      lastKey: steps.at(-1)?.key,
      find: (holder, dropLast) =>
        steps
          .slice(0, dropLast ? -1 : undefined)
          .reduce((spots, { select }) => spots.flatMap(select), [{ holder, key: 0, value: holder[0] }] as Spot[]),
    };
  }

  private step(): Step {
    const name = this.name(this.pick([4, 4, 4 + this.width]));
    const quoted = JSON.stringify(name);
    const [i, j, stride] = [this.index(), this.index(), 1 + this.random.below(3)];
    const byName: Step = { text: `[${quoted}]`, key: name, select: (spot) => named(spot, name) };
    const byIndex: Step = { text: `[${i}]`, key: i, select: (spot) => indexed(spot, i) };
    const where = (text: string, test: (spot: Spot) => boolean): Step => ({
      text: `[?(${text})]`,
      select: (spot) => children(spot).filter(test),
    });
    return this.pick<Step>([
      ...[byName, byName, byName, byIndex, byIndex, byIndex],
      { text: ".*", select: children },
      { text: "..*", select: (spot) => subtree(spot).flatMap(children) },
      { text: `..[${quoted}]`, select: (spot) => subtree(spot).flatMap(byName.select) },
      { text: `[${i},${j}]`, select: (spot) => [...indexed(spot, i), ...indexed(spot, j)] },
      { text: `['b', ${quoted}]`, select: (spot) => [...named(spot, "b"), ...named(spot, name)] },
      { text: `[${i}:${j}]`, select: (spot) => elements(spot).slice(i, j) },
      {
        text: `[${i}::${stride}]`,
        select: (spot) =>
          elements(spot)
            .slice(i)
            .filter((_, n) => n % stride === 0),
      },
      where(`@ > ${i} || @ == true`, (spot) => isAbove(spot, i) || spot.value === true),
      where(
        `@.a && @.* > ${i}`,
        (spot) => named(spot, "a").length > 0 && children(spot).some((each) => isAbove(each, i)),
      ),
    ]);
  }
}
