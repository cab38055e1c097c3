import { replyWhenDone } from "../../commands/late-reply.ts";
import type { Call } from "../../engine/call.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Replication } from "../replication.ts";

/** Only an instance that has replication runs these commands. */
export function replicationOf({ engine }: Call): Replication {
  return engine.replication as Replication;
}

/** Has the node claim its group. Inside a transaction, which cannot wait, the reply says only that it will try. */
export function replyWhenClaimed(call: Call, isForced: boolean): void {
  const { inSync } = replicationOf(call);
  const refusalOf = ({ message }: Error) => new CommandError(`NOTINSYNC This node cannot be the primary: ${message}`);
  if (call.mayBlock) return replyWhenDone(call, (done) => inSync.claim(isForced, done), refusalOf);
  inSync.claim(isForced);
  call.reply.ok();
}
