import { CommandError } from "../../../module-api/index.ts";

export function failure(text: string): CommandError {
  return new CommandError(`ERR T-Digest: ${text}`);
}

export const MISSING = failure("key does not exist");
