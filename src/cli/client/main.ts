import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { REDSHANK_VERSION } from "../../engine/version.ts";
import { decodeUtf8 } from "../../memory/bytes.ts";
import { ClientError } from "./client-error.ts";
import { formatReply } from "./format.ts";
import { BAD_QUOTES, isExit, linesOf, markLength, splitRepeats, wordsOf } from "./lines.ts";
import { type Options, readOptions, targetOf, USAGE } from "./options.ts";
import { print, warn } from "./output.ts";
import { pipeInput } from "./pipe.ts";
import { elementsOf, isError, textOf } from "./reply.ts";
import { runCommand, show } from "./run-command.ts";
import { Session } from "./session.ts";

const SCAN_COUNT = 1000;

async function scan(session: Session, options: Options): Promise<void> {
  const { pattern = "*", scanCount = SCAN_COUNT, format, intervalMs } = options;
  for (let cursor = "0"; ; ) {
    const reply = await session.call(["SCAN", cursor, "MATCH", pattern, "COUNT", `${scanCount}`]);
    if (isError(reply)) throw new ClientError(`SCAN error: ${decodeUtf8(textOf(reply))}`);
    const [next, keys] = elementsOf(reply);
    const lines = elementsOf(keys).map((key) => `${formatReply(key, format)}\n`);
    await print(lines.join(""));
    cursor = textOf(next);
    if (cursor === "0") return;
    if (intervalMs > 0) await sleep(intervalMs);
  }
}

/** A lone comma parts the keys from the other arguments. */
function evalCommand(file: string, words: readonly string[]): string[] {
  const script = readFileSync(file);
  const keyCount = words.includes(",") ? words.indexOf(",") : words.length;
  return ["EVAL", script.toString("latin1", markLength(script)), `${keyCount}`, ...words.toSpliced(keyCount, 1)];
}

async function runArguments(session: Session, options: Options): Promise<void> {
  const { scriptFile, words, readsLastWord } = options;
  const command = scriptFile === undefined ? [...words] : evalCommand(scriptFile, words);
  if (readsLastWord) command.push((await buffer(process.stdin)).toString("latin1"));
  await runCommand(session, command, options);
}

async function runInput(session: Session, options: Options): Promise<void> {
  for await (const line of linesOf(process.stdin)) {
    const words = wordsOf(line);
    if (words === undefined) {
      if (options.stopsAtError) throw new ClientError(BAD_QUOTES);
      await print(`${BAD_QUOTES}\n`);
    } else if (isExit(words)) {
      return;
    } else if (words.length > 0) {
      const { repeats, command } = splitRepeats(words);
      await runCommand(session, command, { ...options, repeats });
    }
  }
}

async function run(session: Session, options: Options): Promise<void> {
  if (options.format === "standard" && process.stdout.isTTY) session.events.onPush = (push) => show(push, options);
  if (options.mode === "scan") return scan(session, options);
  if (options.mode === "eval" || options.words.length > 0) return runArguments(session, options);
  if (options.mode === "pipe") {
    if (!(await pipeInput(await session.ready(), options.pipeTimeoutMs))) process.exitCode = 1;
    return;
  }
  session.events.onRedirect = (slot, address) => print(`-> Redirected to slot [${slot}] located at ${address}\n`);
  if (!process.stdin.isTTY) return runInput(session, options);
  const { Prompt } = await import("./prompt.ts");
  return new Prompt(session, options).run();
}

export async function runClient(args: readonly string[]): Promise<void> {
  const options = readOptions(args, process.stdout.isTTY);
  if (options.mode === "help") return print(`${USAGE}\n`);
  if (options.mode === "version") return print(`redshank-cli ${REDSHANK_VERSION}\n`);
  const session = new Session(targetOf(options, process.env.REDISCLI_AUTH), options.followsRedirects);
  if (options.password !== undefined && !options.hidesAuthWarning)
    warn("Warning: others on this machine may see a password among the arguments. REDISCLI_AUTH is safer.");
  try {
    await run(session, options);
  } finally {
    session.disconnect();
  }
}
