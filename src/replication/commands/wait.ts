import type { Arguments } from "../../engine/arguments.ts";
import { readTimeoutMs } from "../../engine/blocking.ts";
import type { Call } from "../../engine/call.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import { CommandError } from "../../protocol/errors.ts";
import { replicationOf } from "./access.ts";

const LOG_IS_OFF = new CommandError("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.");
const WAIT_ON_REPLICA = new CommandError(
  "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica is configured " +
    "to be writable (which is not the default) writes to replicas are just local and are not propagated.",
);
const WAITAOF_ON_REPLICA = new CommandError(
  "ERR WAITAOF cannot be used with replica instances. Please also note that writes to replicas are just local and " +
    "are not propagated.",
);

const TRAITS = {
  flags: ["blocking"],
  acl: ["connection"],
  tips: ["request_policy:all_shards", "response_policy:agg_min"],
} satisfies Partial<CommandSpec>;

interface Goal {
  readonly timeoutMs: number;
  readonly needsReplicas: boolean;
  isMet(): boolean;
  answer(): void;
}

/** Answers at once, or blocks the client until the goal is met or its time is up. */
function pursue(call: Call, args: Arguments, { timeoutMs, needsReplicas, isMet, answer }: Goal): void {
  const { client, engine } = call;
  const { conditions, recorder } = replicationOf(call).replicas;
  if (!call.mayBlock || isMet()) return answer();
  engine.blocking.wait(call, args, { keys: [], timeoutMs, answer });
  const { waiter } = client;
  if (needsReplicas) recorder.requestAcknowledgements();
  conditions.until(() => client.waiter !== waiter || isMet())(() => {
    if (client.waiter === waiter) engine.blocking.timeOut(client);
  });
}

const wait = defineCommand({
  name: "WAIT",
  summary: "Waits until some replicas have applied this connection's writes, and replies with how many have.",
  syntax: "numreplicas:int timeout:int",
  since: "3.0.0",
  arity: 3,
  ...TRAITS,
  run(call, args) {
    const { primary, replicas } = replicationOf(call);
    if (primary !== undefined) throw WAIT_ON_REPLICA;
    const wanted = args.integer();
    const { writtenOffset } = call.client;
    const count = (): number => replicas.countWith(writtenOffset, "acknowledgedOffset");
    pursue(call, args, {
      timeoutMs: readTimeoutMs(call, args, "milliseconds"),
      needsReplicas: true,
      isMet: () => count() >= wanted,
      answer: () => call.reply.integer(count()),
    });
  },
});

const waitaof = defineCommand({
  name: "WAITAOF",
  summary:
    "Waits until this connection's writes are on disk, and replies with how many logs have them: here, and on replicas.",
  syntax: "numlocal:int numreplicas:int timeout:int",
  since: "7.2.0",
  arity: 4,
  ...TRAITS,
  run(call, args) {
    const { engine, client, reply, config } = call;
    const { persistence, blocking } = engine;
    const { primary, replicas } = replicationOf(call);
    const wantsLocal = args.integerIn(0, 1) === 1;
    const wanted = args.nonNegative();
    const timeoutMs = readTimeoutMs(call, args, "milliseconds");
    if (primary !== undefined) throw WAITAOF_ON_REPLICA;
    if (wantsLocal && !config.appendonly) throw LOG_IS_OFF;
    const { writtenOffset } = client;
    const count = (): number => replicas.countWith(writtenOffset, "durableOffset");
    pursue(call, args, {
      timeoutMs,
      needsReplicas: wanted > 0,
      isMet: () => (!wantsLocal || persistence.hasSynced(writtenOffset)) && count() >= wanted,
      answer() {
        reply.array(2);
        reply.integer(Number(persistence.hasSynced(writtenOffset)));
        reply.integer(count());
      },
    });
    const { waiter } = client;
    if (!wantsLocal || waiter === undefined) return;
    const hasLeft = (): boolean => client.waiter !== waiter;
    persistence.whenSynced(writtenOffset, hasLeft, () => {
      if (!hasLeft() && !config.appendonly) blocking.timeOut(client, LOG_IS_OFF);
      else replicas.conditions.review();
    });
  },
});

export const waitCommands = [wait, waitaof];
