/** How shards send their answers to each other: as JSON, with an object for what that has no form for. */
import { CommandError, type ModuleCall, type ShardReply } from "../../../module-api/index.ts";
import { type Datum, isList } from "../expression/datum.ts";

export const SHARD_COMMAND = "_FT.SHARD";
/** How long a shard may be silent, beyond the time that a query is given. */
export const PATIENCE_MS = 10_000;
/** Just below what a link takes. */
const MAX_BYTES = 250 * 1024 * 1024;
const TOO_LARGE = new CommandError(`A shard's part of an answer is limited to ${MAX_BYTES} bytes`);

function toJson(datum: Datum): unknown {
  if (isList(datum)) return datum.map(toJson);
  if (typeof datum === "number" && !Number.isFinite(datum)) return { number: String(datum) };
  return datum === undefined ? {} : datum;
}

function fromJson(json: unknown): Datum {
  if (typeof json !== "object" || json === null) return json as Datum;
  if (Array.isArray(json)) return json.map(fromJson);
  return "number" in json ? Number(json.number) : undefined;
}

export function encode(datum: Datum): string {
  try {
    const text = JSON.stringify(toJson(datum));
    if (text.length <= MAX_BYTES) return text;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  throw TOO_LARGE;
}

/** Throws the first that is an error. */
export function decodeAll<Answer extends Datum>(replies: readonly ShardReply[]): Answer[] {
  for (const reply of replies) if (reply instanceof CommandError) throw reply;
  return replies.map((reply) => fromJson(JSON.parse(reply as string)) as Answer);
}

/** As `readList` reads it. */
export function counted<Item>(items: readonly Item[]): (Item | number)[] {
  return [items.length, ...items];
}

/** A shard acts for other users, and so only for one who could do the same to every key with these commands. */
export function checkTrusted(call: ModuleCall, commands: readonly string[]): void {
  if (call.mayAccessPrefix("", "write") && commands.every((name) => call.mayAccessPrefix("", "read", name))) return;
  throw new CommandError(`NOPERM ${SHARD_COMMAND} needs a user who may use all keys, and run ${commands.join(", ")}`);
}
