import { createReadStream, fstatSync } from "node:fs";
import type { Socket } from "node:net";
import type { Readable } from "node:stream";
import { type ReplyBuilder, ReplyParser } from "../../protocol/reply-parser.ts";
import { encodeCommand } from "../dial.ts";
import { ClientError } from "./client-error.ts";
import { type Connection, reasonOf } from "./connection.ts";
import { markLength } from "./lines.ts";
import { print, warn } from "./output.ts";

/** All that matters of a reply, so that counting millions of them makes no strings. */
type Outcome = "other" | "marker" | { error: string };

function outcomes(marker: string): ReplyBuilder<Outcome> {
  return {
    scalar(type, bytes, start, end) {
      if (type === "-" || type === "!") return { error: bytes.toString("utf8", start, end) };
      return end - start === marker.length && bytes.toString("latin1", start, end) === marker ? "marker" : "other";
    },
    null: () => "other",
    // A command of a transaction can fail inside the reply to EXEC.
    aggregate: (_type, elements) => elements.find((element) => typeof element === "object") ?? "other",
  };
}

/** `process.stdin` reads a file in pieces of 64 KB, each by way of another thread, which is slower than the server. */
function openInput(): Readable {
  return fstatSync(0).isFile() ? createReadStream("", { fd: 0, highWaterMark: 1024 * 1024 }) : process.stdin;
}

async function sendInput(input: Readable, socket: Socket): Promise<void> {
  let isFirst = true;
  for await (const chunk of input as AsyncIterable<Buffer>) {
    const bytes = isFirst ? chunk.subarray(markLength(chunk)) : chunk;
    isFirst = false;
    await new Promise((resolve) => socket.write(bytes, resolve));
  }
}

/** Sends standard input without waiting for replies. Returns whether every command succeeded. */
export async function pipeInput(connection: Connection, timeoutMs: number): Promise<boolean> {
  const socket = connection.handOver();
  const input = openInput();
  // The input is not parsed, so only the echo of this tells which reply was the last.
  const marker = `end-of-input-${Math.random()}`;
  let [replies, errors] = [0, 0];
  try {
    await new Promise<void>((resolve, reject) => {
      const parser = new ReplyParser(outcomes(marker), (outcome) => {
        if (outcome === "marker") return resolve();
        replies++;
        if (outcome === "other") return;
        errors++;
        warn(outcome.error);
      });
      socket.on("data", (chunk) => {
        try {
          parser.feed(chunk);
        } catch (error) {
          reject(new ClientError(reasonOf(error as Error)));
        }
      });
      socket.on("close", () => reject(connection.failure));
      const finish = (): Promise<void> => {
        const silence = `No reply for ${timeoutMs / 1000} seconds. Does the input end in the middle of a command?`;
        socket.removeAllListeners("timeout").setTimeout(timeoutMs, () => reject(new ClientError(silence)));
        socket.write(`\r\n${encodeCommand(["ECHO", marker])}`);
        return print("All data transferred. Waiting for the last reply...\n");
      };
      sendInput(input, socket).then(finish).catch(reject);
    });
    await print("Last reply received from server.\n");
  } finally {
    input.destroy();
    await print(`errors: ${errors}, replies: ${replies}\n`);
  }
  return errors === 0;
}
