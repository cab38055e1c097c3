import { defineCommand } from "../../engine/command.ts";
import type { Database } from "../../keyspace/database.ts";
import { ValueType } from "../../keyspace/values.ts";
import { NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { replyTree } from "../replies.ts";

/** A stretch that the subsequence takes from both strings in one piece. */
type Run = { aStart: number; bStart: number; length: number };

/** So that the sum of two words is still a small integer. */
const WORD_BITS = 30;
const WORD_MASK = 2 ** WORD_BITS - 1;

/**
 * The usual table of lengths, with a row for each byte of `a`, and a bit for each cell: 0 where the length is greater
 * than the one to its left. One addition carries a whole word of cells from a row to the next.
 */
function stepsOf(a: Slice, b: Slice, words: number): Int32Array {
  const matchesByByte: (Int32Array | undefined)[] = [];
  for (let i = 0; i < a.length; i++) matchesByByte[a.byteAt(i)] ??= new Int32Array(words);
  for (let j = 0; j < b.length; j++) {
    const matches = matchesByByte[b.byteAt(j)];
    if (matches !== undefined) matches[(j / WORD_BITS) | 0] |= 1 << (j % WORD_BITS);
  }
  const rows = new Int32Array(a.length * words);
  for (let i = 0; i < a.length; i++) {
    const matches = matchesByByte[a.byteAt(i)] as Int32Array;
    for (let word = 0, carry = 0; word < words; word++) {
      const above = i === 0 ? WORD_MASK : rows[(i - 1) * words + word];
      const sum = above + (above & matches[word]) + carry;
      carry = sum >>> WORD_BITS;
      rows[i * words + word] = (sum | (above & ~matches[word])) & WORD_MASK;
    }
  }
  return rows;
}

/** The runs of a longest common subsequence, last one first. */
function commonRuns(a: Slice, b: Slice): Run[] {
  const words = Math.ceil(b.length / WORD_BITS);
  const rows = stepsOf(a, b, words);
  const runs: Run[] = [];
  for (let i = a.length - 1, j = b.length - 1; i >= 0 && j >= 0; ) {
    let length = 0;
    for (; i >= 0 && j >= 0 && a.byteAt(i) === b.byteAt(j); i--, j--) length++;
    if (length > 0) runs.push({ aStart: i + 1, bStart: j + 1, length });
    else if (rows[i * words + ((j / WORD_BITS) | 0)] & (1 << (j % WORD_BITS))) j--;
    else i--;
  }
  return runs;
}

function operand(db: Database, key: Slice): Slice {
  const record = db.read(key);
  if (record === NONE) return new Slice();
  if (db.records.type(record) === ValueType.String) return db.records.value(record);
  throw new CommandError("ERR The specified keys must contain string values");
}

export const lcs = defineCommand({
  name: "LCS",
  summary: "Finds the longest subsequence that two strings have in common.",
  syntax: "key1:key key2:key [LEN] [IDX] [MINMATCHLEN min-match-len:int] [WITHMATCHLEN]",
  since: "7.0.0",
  arity: -3,
  flags: ["readonly"],
  acl: ["string"],
  keys: [{ index: 1, last: 1, flags: ["ro", "access"] }],
  run({ db, reply, config }, args) {
    const a = operand(db, args.next());
    const b = operand(db, args.next());
    let wantsLength = false;
    let wantsRuns = false;
    let withRunLengths = false;
    let minRunLength = 0;
    while (args.hasNext) {
      if (args.accept("LEN")) wantsLength = true;
      else if (args.accept("IDX")) wantsRuns = true;
      else if (args.accept("WITHMATCHLEN")) withRunLengths = true;
      else if (args.accept("MINMATCHLEN")) minRunLength = args.integer();
      else throw SYNTAX_ERROR;
    }
    if (wantsLength && wantsRuns)
      throw new CommandError("ERR If you want both the length and indexes, please just use IDX.");
    // Redis's limit, which here bounds the time.
    if ((a.length + 1) * (b.length + 1) * 4 > config["proto-max-bulk-len"]) {
      throw new CommandError("ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
    }

    const runs = commonRuns(a, b);
    const len = runs.reduce((sum, run) => sum + run.length, 0);
    if (wantsLength) return reply.integer(len);
    if (!wantsRuns)
      return reply.bulkText(runs.reduceRight((text, run) => text + a.part(run.aStart, run.aStart + run.length), ""));
    const matches = runs
      .filter((run) => run.length >= minRunLength)
      .map(({ aStart, bStart, length }) => [
        [aStart, aStart + length - 1],
        [bStart, bStart + length - 1],
        ...(withRunLengths ? [length] : []),
      ]);
    replyTree(reply, { matches, len });
  },
});
