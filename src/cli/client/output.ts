import { once } from "node:events";
import { encodeUtf8 } from "../../memory/bytes.ts";
import { defuse } from "./text.ts";

/** Writes a byte string: exactly into a file or a pipe, and defused to a terminal. It waits for a slow reader. */
export async function print(bytes: string): Promise<void> {
  const { stdout } = process;
  if (!stdout.write(stdout.isTTY ? defuse(bytes) : bytes, "latin1")) await once(stdout, "drain");
}

/** Writes a line to standard error. It may quote the server, so it is always defused. */
export function warn(text: string): void {
  process.stderr.write(`${defuse(encodeUtf8(text))}\n`, "latin1");
}
