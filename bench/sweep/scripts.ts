import { encodeCommand } from "../../test/support/raw-client.ts";
import { filler } from "./cases.ts";
import type { Script } from "./driver.ts";

const BATCHES = 64;
const MAX_SCRIPT_BYTES = 8 * 1024 * 1024;
const END = "end of batch";

export interface Subject {
  /** The collections are `prefix:0` and so on. */
  readonly prefix: string;
  readonly keyCount: number;
  readonly size: number;
}

/** Spreads numbers evenly, and alike for each server. */
const scatter = (index: number, below: number): number => Math.floor(((index * 0.618_033_988_749_895) % 1) * below);

export function commandsOf(line: string, { prefix, keyCount, size }: Subject, index: number): string[][] {
  const key = scatter(index * 3 + 1, keyCount);
  const wordOf = (word: string): string => {
    if (word === "K" || word === "L") return `${prefix}:${word === "K" ? key : (key + 1) % keyCount}`;
    if (word === "V") return filler(size);
    return word.replace(/#(?!ARGV)/, `${scatter(index, size)}`).replace("@", `${index % 1000}`);
  };
  return line.split("; ").map((command) => command.split(" ").map(wordOf));
}

/** `repeats` is how often a batch has the line. */
export function scriptOf(line: string, subject: Subject, repeats: number): Script {
  const batches: Buffer[] = [];
  for (let index = 0, bytes = 0; batches.length < BATCHES && bytes < MAX_SCRIPT_BYTES; ) {
    const commands = Array.from({ length: repeats }, () => commandsOf(line, subject, index++)).flat();
    batches.push(Buffer.from([...commands, ["ECHO", END]].map(encodeCommand).join(""), "latin1"));
    bytes += batches[batches.length - 1].length;
  }
  return { batches, marker: `${END}\r\n` };
}
