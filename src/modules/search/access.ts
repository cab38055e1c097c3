import { type Arguments, Budget, CommandError, type ModuleCall } from "../../module-api/index.ts";
import { Catalog } from "./catalog.ts";
import type { Definition } from "./schema/definition.ts";
import type { SearchIndex } from "./search-index.ts";

/** Some of RediSearch's commands spell it so, and clients compare the text. */
export const UNKNOWN_INDEX = "Unknown Index name";

/** Enough to finish a small index on the spot. */
const IMMEDIATE_UNITS = 16_384;

export function checkAccess(call: ModuleCall, { prefixes }: Definition, access: "read" | "write"): void {
  if (call.isReplay || prefixes.every((prefix) => call.mayAccessPrefix(prefix, access))) return;
  throw new CommandError("NOPERM User does not have the required permissions to query the index");
}

/** By its name or an alias, for a user who may read all keys that it could hold. */
export function findIndex(call: ModuleCall, name: string, unknown = "Unknown index name"): SearchIndex {
  const index = call.host.state(Catalog).find(name);
  if (index === undefined) throw new CommandError(unknown);
  checkAccess(call, index.definition, "read");
  index.useCount++;
  index.lastUsedMs = call.host.nowMs;
  return index;
}

/** Makes the index complete and current, however long that takes. */
export function complete(index: SearchIndex): void {
  if (index.isBuilding) index.advance(new Budget(Infinity));
  index.settle();
}

type IndexReader = (call: ModuleCall, args: Arguments, index: SearchIndex) => void;

/**
 * Makes the handler of a command that reads the documents of the index that its next argument names. While that is
 * being built, the client waits and others go on; in a transaction or a script, all wait.
 */
export function readingIndex(read: IndexReader, unknown?: string): (call: ModuleCall, args: Arguments) => void {
  return function run(call: ModuleCall, args: Arguments): void {
    const { position } = args;
    const name = args.text();
    const index = findIndex(call, name, unknown ?? `${name}: no such index`);
    if (index.isBuilding) index.advance(new Budget(IMMEDIATE_UNITS));
    if (!index.isBuilding || !call.mayDefer) {
      complete(index);
      return read(call, args, index);
    }
    const deferred = call.defer();
    const kept = args.copy();
    kept.position = position;
    index.whenBuilt(() => deferred.answer((resumed) => run(resumed, kept)));
  };
}
