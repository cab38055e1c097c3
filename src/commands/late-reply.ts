import type { Call } from "../engine/call.ts";
import type { Done } from "../platform/files.ts";
import { CommandError } from "../protocol/errors.ts";

/** Replies with OK or an error when `start` calls back, which may be at once. Until then, the client waits. */
export function replyWhenDone(
  call: Call,
  start: (done: Done) => void,
  refusalOf = (error: Error) => new CommandError(`ERR ${error.message}`),
): void {
  const { engine, client, reply } = call;
  const { isMuted } = client;
  let state: "starting" | "waiting" | "done" = "starting";
  start((error) => {
    const isLate = state === "waiting";
    state = "done";
    if (isLate && client.io.state !== "open") return;
    if (isLate && isMuted) client.mute();
    if (error === undefined) reply.ok();
    else engine.dispatcher.fail(call, refusalOf(error));
    if (!isLate) return;
    client.finishCommand();
    client.io.release();
  });
  if (state !== "starting") return;
  state = "waiting";
  client.io.hold();
}
