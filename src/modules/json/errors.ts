/** The texts are RedisJSON's, some of which have no error code. */
import { CommandError } from "../../module-api/index.ts";

export const NOT_A_DOCUMENT = new CommandError("Existing key has wrong Redis type");
export const NO_DOCUMENT = new CommandError("ERR could not perform this operation on a key that doesn't exist");
export const NO_PATH = new CommandError("ERR Path does not exist");
export const NOT_AN_INTEGER = new CommandError("Couldn't parse as integer");
export const NOT_UTF8 = new CommandError("Couldn't parse as UTF-8 string");
export const TOO_LARGE = new CommandError("ERR the JSON document or reply would be too large");
export const TOO_DEEP = new CommandError("ERR the JSON document would be nested too deeply");

export function noPathOr(alternative: string): CommandError {
  return new CommandError(`ERR Path does not exist or ${alternative}`);
}

export function expectedKind(kind: string): CommandError {
  return new CommandError(`WRONGTYPE wrong type of path value - expected ${kind}`);
}
