import { encodeCommand } from "../../test/support/raw-client.ts";
import { filler } from "./cases.ts";
import type { Script } from "./driver.ts";

/** Enough different ones that their keys do not all stay in the processor's caches. */
const LINES = 16_384;
const MAX_SCRIPT_BYTES = 16 * 1024 * 1024;
const END = "end of batch";

export interface Subject {
  /** The collections are `prefix:0` and so on. */
  readonly prefix: string;
  readonly keyCount: number;
  readonly size: number;
}

/** Spreads numbers evenly, and alike for each server. */
const scatter = (index: number, below: number): number => Math.floor(((index * 0.618_033_988_749_895) % 1) * below);

function commandsOf(line: string, { prefix, keyCount, size }: Subject, index: number): string[][] {
  const key = scatter(index * 3 + 1, keyCount);
  const wordOf = (word: string): string => {
    if (word === "K" || word === "L") return `${prefix}:${word === "K" ? key : (key + 1) % keyCount}`;
    if (word === "V") return filler(size);
    return word.replace(/#(?![a-z])/i, `${scatter(index, size)}`).replace("@", `${index % 1000}`);
  };
  return line.split("; ").map((command) => command.split(" ").map(wordOf));
}

/** `repeats` is how often a batch has the line. */
export function batchesOf(line: string, subject: Subject, repeats: number): string[][][] {
  const batches: string[][][] = [];
  for (let index = 0, bytes = 0; index < LINES && bytes < MAX_SCRIPT_BYTES; ) {
    const batch = Array.from({ length: repeats }, () => commandsOf(line, subject, index++)).flat();
    batches.push(batch);
    bytes += batch.flat().reduce((sum, word) => sum + word.length, 0);
  }
  return batches;
}

export function scriptOf(line: string, subject: Subject, repeats: number): Script {
  const encode = (batch: string[][]) => Buffer.from([...batch, ["ECHO", END]].map(encodeCommand).join(""), "latin1");
  return { batches: batchesOf(line, subject, repeats).map(encode), marker: `${END}\r\n` };
}
