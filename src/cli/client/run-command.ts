import { setTimeout as sleep } from "node:timers/promises";
import { decodeUtf8 } from "../../memory/bytes.ts";
import { ClientError, ConnectionLost } from "./client-error.ts";
import { formatReply } from "./format.ts";
import type { Options } from "./options.ts";
import { print } from "./output.ts";
import { isError, type Reply, textOf } from "./reply.ts";
import type { Session } from "./session.ts";
import { isReport } from "./traits.ts";

export type RunOptions = Pick<Options, "format" | "repeats" | "intervalMs" | "stopsAtError"> & { signal?: AbortSignal };

export function show(reply: Reply, { format }: RunOptions): Promise<void> {
  return print(`${formatReply(reply, format)}\n`);
}

/** Prints what comes until the connection ends. All that has arrived is written at once, to keep up with a busy server. */
async function listen(session: Session, { format }: RunOptions): Promise<never> {
  for (;;) {
    let text = "";
    do text += `${formatReply(await session.read(), format)}\n`;
    while (session.hasUnread);
    await print(text);
  }
}

/** Undefined if the server has shut down, as it was told to. */
async function replyTo(session: Session, words: readonly string[]): Promise<Reply | undefined> {
  if (words[0].toLowerCase() !== "shutdown") return session.call(words);
  await session.ready();
  return session.call(words).catch((error) => (error instanceof ConnectionLost ? undefined : Promise.reject(error)));
}

async function runOnce(session: Session, words: readonly string[], options: RunOptions): Promise<Reply | undefined> {
  const name = words[0].toLowerCase();
  if (name === "sync" || name === "psync") throw new ClientError(`${name.toUpperCase()} is for replicas`);
  const reply = await replyTo(session, words);
  if (reply === undefined) return undefined;
  if (isError(reply) && options.stopsAtError) throw new ClientError(decodeUtf8(textOf(reply)));
  if (isError(reply) || session.isInTransaction) {
    await show(reply, options);
  } else if (/^([ps]?subscribe|monitor)$/.test(name)) {
    const isWatched = options.format === "standard" && process.stdout.isTTY;
    if (isWatched && name !== "monitor") await print("Reading messages... (press Ctrl-C to quit)\n");
    await show(reply, options);
    await listen(session, options);
  } else if (isReport(words) && typeof reply.value === "string") {
    await print(reply.value === "" || reply.value.endsWith("\n") ? reply.value : `${reply.value}\n`);
  } else {
    await show(reply, options);
    // Each channel gets a reply of its own.
    if (/^[ps]?unsubscribe$/.test(name)) for (const _ of words.slice(2)) await show(await session.read(), options);
  }
  return reply;
}

/** Runs a command as often as asked, and prints its replies. Returns the last. */
export async function runCommand(
  session: Session,
  words: readonly string[],
  options: RunOptions,
): Promise<Reply | undefined> {
  let reply: Reply | undefined;
  for (let count = 0; count < options.repeats && !options.signal?.aborted; count++) {
    if (count > 0 && options.intervalMs > 0) await sleep(options.intervalMs);
    reply = await runOnce(session, words, options);
  }
  return reply;
}
