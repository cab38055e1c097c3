import { type Arguments, toInt64, toInteger } from "../../engine/arguments.ts";
import type { Call } from "../../engine/call.ts";
import { defineCommand } from "../../engine/command.ts";
import type { KeyFlag } from "../../engine/key-specs.ts";
import { NONE } from "../../memory/heap.ts";
import type { Slice } from "../../memory/slice.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import type { MigrationRequest } from "../migration/migration.ts";
import { Migrations } from "../migration/migrations.ts";

const KEY_INDEX = 3;
const FIRST_OPTION = 6;
const DEFAULT_TIMEOUT_MS = 1000;
const KEY_FLAGS: KeyFlag[] = ["rw", "access", "delete"];

const indexesFrom = (first: number, count: number): number[] => Array.from({ length: count }, (_, i) => first + i);

/** Finds the keys and the secrets without judging the options, since a password may be spelled "KEYS". */
function locate(args: Arguments): { keys: number[]; secrets: number[] } {
  const secrets: number[] = [];
  for (let index = FIRST_OPTION; index < args.count; index++) {
    const option = args.at(index);
    if (option.is("KEYS")) {
      return { keys: args.at(KEY_INDEX).length > 0 ? [] : indexesFrom(index + 1, args.count - index - 1), secrets };
    }
    const secretCount = option.is("AUTH") ? 1 : option.is("AUTH2") ? 2 : 0;
    secrets.push(...indexesFrom(index + 1, secretCount));
    index += secretCount;
  }
  return { keys: [KEY_INDEX], secrets };
}

function readRequest(call: Call, args: Arguments): MigrationRequest {
  const [host, port, key, database, timeout] = args.take(5);
  let named = [key];
  let isCopy = false;
  let replaces = false;
  let credentials: Slice[] = [];
  while (args.hasNext) {
    if (args.accept("COPY")) isCopy = true;
    else if (args.accept("REPLACE")) replaces = true;
    else if (args.accept("AUTH")) credentials = args.take(1);
    else if (args.accept("AUTH2")) credentials = args.take(2);
    else if (!args.accept("KEYS")) throw SYNTAX_ERROR;
    else if (key.length === 0) named = args.take();
    else throw new CommandError("ERR When using MIGRATE KEYS option, the key argument must be set to the empty string");
  }
  const timeoutMs = toInteger(timeout);
  const databaseIndex = toInt64(database);
  // The target's copy of a marked key has to go, even if the key is gone from here.
  const isMarked = (each: Slice): boolean => !isCopy && (call.engine.cluster?.transit.isMarked(each) ?? false);
  return {
    target: { host: host.toString(), port: Number(port.toString()), credentials: credentials.map(String) },
    databaseIndex,
    timeoutMs: timeoutMs > 0 ? timeoutMs : DEFAULT_TIMEOUT_MS,
    keys: named.filter((each) => call.db.read(each) !== NONE || isMarked(each)).map((each) => each.copy()),
    isCopy,
    replaces,
  };
}

export const migrate = defineCommand({
  name: "MIGRATE",
  summary: "Moves keys to another server. Commands that would write to them wait meanwhile, and others go on.",
  syntax:
    "host port:int key destination-db:int timeout:int [COPY] [REPLACE] [AUTH password | AUTH2 (username password)] [KEYS keys:key...]",
  since: "2.6.0",
  arity: -6,
  flags: ["write"],
  acl: ["keyspace", "dangerous"],
  keys: [
    { index: KEY_INDEX, flags: KEY_FLAGS },
    { keyword: "KEYS", from: -2, last: -1, flags: [...KEY_FLAGS, "incomplete"] },
  ],
  findKeys: (args) => locate(args).keys.map((index) => ({ index, flags: KEY_FLAGS })),
  secrets: (args) => locate(args).secrets,
  tips: ["nondeterministic_output"],
  run(call, args) {
    const request = readRequest(call, args);
    if (request.keys.length === 0) return call.reply.status("NOKEY");
    if (call.origin === "lua") {
      throw new CommandError("ERR MIGRATE has to wait for its target, which a script cannot. Use it alone or in MULTI");
    }
    call.engine.feature(Migrations).start(call, request);
  },
});
