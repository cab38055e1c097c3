import { READ } from "../../engine/acl/patterns.ts";
import type { Arguments } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import type { Command } from "../../engine/command.ts";
import type { KeyPosition } from "../../engine/key-specs.ts";
import { slotOf, slotOfPattern } from "../../keyspace/slots.ts";
import type { Slice } from "../../memory/slice.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { KeyPattern } from "./key-pattern.ts";

/** The options of SORT and SORT_RO, in any order. Of a repeated one the last counts, except for GET. */
export class SortOptions {
  isDescending = false;
  isAlpha = false;
  /** Set by a BY pattern without a `*`. */
  keepsOrder = false;
  by: KeyPattern | undefined = undefined;
  readonly gets: KeyPattern[] = [];
  destination: Slice | undefined = undefined;
  private offset = 0;
  /** Negative for all. */
  private count = -1;
  private mayReadAllKeys = false;

  constructor(call: Call, args: Arguments, mayStore: boolean) {
    while (args.hasNext) {
      if (args.accept("ASC")) {
        this.isDescending = false;
      } else if (args.accept("DESC")) {
        this.isDescending = true;
      } else if (args.accept("ALPHA")) {
        this.isAlpha = true;
      } else if (args.remaining > 2 && args.accept("LIMIT")) {
        this.offset = args.integer();
        this.count = args.integer();
      } else if (mayStore && args.accept("STORE")) {
        this.destination = args.next();
      } else if (args.accept("BY")) {
        this.by = new KeyPattern(args.next());
        if (this.by.namesKeys) this.requireReach(call, args, "BY");
        else this.keepsOrder = true;
      } else if (args.accept("GET")) {
        this.gets.push(new KeyPattern(args.next()));
        this.requireReach(call, args, "GET");
      } else {
        throw SYNTAX_ERROR;
      }
    }
  }

  /** The ranks that LIMIT leaves of so many elements: from `start` up to, but not including, `end`. */
  rangeOf(size: number): { start: number; end: number } {
    const start = Math.min(Math.max(this.offset, 0), size) | 0;
    return { start, end: this.count < 0 ? size : Math.min(start + this.count, size) | 0 };
  }

  /** The keys that the pattern just read can name must be in the slot of the source, and the user's to read. */
  private requireReach({ client, engine }: Call, args: Arguments, option: string): void {
    const pattern = args.at(args.position - 1);
    if (engine.keyspace.hasSlots && !pattern.equalsText("#") && slotOfPattern(pattern) !== slotOf(args.at(1))) {
      throw new CommandError(
        `ERR ${option} option of SORT denied in Cluster mode when keys formed by the pattern may be in different slots.`,
      );
    }
    const { identity } = client;
    this.mayReadAllKeys ||= identity.mayUseAllKeys("", READ, engine.commands.resolveAll(args) as Command, args);
    if (this.mayReadAllKeys) return;
    throw new CommandError(`ERR ${option} option of SORT denied due to insufficient ACL permissions.`);
  }
}

export const SOURCE_KEY: KeyPosition = { index: 1, flags: ["ro", "access"] };

/** It must step over every option's arguments as `SortOptions` does, or a destination could escape the ACLs. */
export function findSortKeys(args: Arguments): KeyPosition[] {
  const keys = [SOURCE_KEY];
  for (let index = 2; index < args.count - 1; index++) {
    const word = args.at(index);
    if (word.is("LIMIT")) index += 2;
    else if (word.is("BY") || word.is("GET")) index++;
    else if (word.is("STORE")) keys[1] = { index: ++index, flags: ["ow", "update"] };
  }
  return keys;
}
