import { type CommandFamily, type CommandSpec, defineCommand } from "../../engine/command.ts";
import type { TopicKind } from "../../engine/pubsub.ts";
import { isHelloChannel } from "../../engine/replication.ts";
import { Slice } from "../../memory/slice.ts";
import { globMatches } from "../../structures/glob.ts";
import { helpCommand, misusedSubcommand } from "../help.ts";
import { subscriptionCommands } from "./subscriptions.ts";

const publish = defineCommand({
  name: "PUBLISH",
  summary: "Sends a message to a channel's listeners, and counts them.",
  syntax: "channel message",
  since: "2.0.0",
  arity: 3,
  flags: ["pubsub", "loading", "stale", "fast", "may_replicate"],
  channels: "first",
  run({ engine, client, reply }, args) {
    if (isHelloChannel(args.at(1)) && engine.replication?.hearSentinel(client, args.at(2).toString()))
      return reply.integer(0);
    if (engine.cluster === undefined) engine.replication?.broadcast(args);
    else engine.cluster.publish("publish", args.at(1), args.at(2));
    reply.integer(engine.pubsub.publish(args.next(), args.next()));
  },
});

const spublish = defineCommand({
  ...publish,
  name: "SPUBLISH",
  summary: "Sends a message to a shard channel's listeners, and counts them.",
  syntax: "shardchannel message",
  since: "7.0.0",
  keys: [{ index: 1, flags: ["not_key"] }],
  run({ engine, reply }, args) {
    if (engine.cluster === undefined) engine.replication?.broadcast(args);
    else engine.cluster.publish("publishshard", args.at(1), args.at(2));
    reply.integer(engine.pubsub.publishToShard(args.next(), args.next()));
  },
});

const flags: CommandSpec["flags"] = ["pubsub", "loading", "stale"];

function inspectionPair(prefix: string, kind: TopicKind, what: string, since: string): CommandSpec[] {
  const channels = defineCommand({
    name: `PUBSUB ${prefix}CHANNELS`,
    summary: `Lists the ${what} that have listeners.`,
    syntax: "[pattern]",
    since,
    arity: -2,
    flags,
    run({ engine, reply }, args) {
      if (args.remaining > 1) throw misusedSubcommand(args);
      const pattern = args.hasNext ? args.next() : undefined;
      const names = Array.from(engine.pubsub.topics[kind], ([name]) => name);
      const listed = names.filter((name) => pattern === undefined || globMatches(pattern, Slice.from(name)));
      reply.array(listed.length);
      for (const name of listed) reply.bulkText(name);
    },
  });
  const numsub = defineCommand({
    name: `PUBSUB ${prefix}NUMSUB`,
    summary: `Counts the listeners of ${what}.`,
    syntax: "[channel...]",
    since,
    arity: -2,
    flags,
    run({ engine, reply }, args) {
      reply.array(args.remaining * 2);
      for (const name of args.take()) {
        reply.bulk(name);
        reply.integer(engine.pubsub.topics[kind].get(name)?.subscribers.size ?? 0);
      }
    },
  });
  return [channels, numsub];
}

const numpat = defineCommand({
  name: "PUBSUB NUMPAT",
  summary: "Counts the distinct patterns that have listeners.",
  since: "2.8.0",
  arity: 2,
  flags,
  run({ engine, reply }) {
    reply.integer(engine.pubsub.topics.patterns.size);
  },
});

export const pubsubFamily: CommandFamily = {
  group: "pubsub",
  commands: [
    ...subscriptionCommands,
    publish,
    spublish,
    defineCommand({ name: "PUBSUB", summary: "Inspects channels and their listeners.", since: "2.8.0", arity: -2 }),
    ...inspectionPair("", "channels", "channels", "2.8.0"),
    ...inspectionPair("SHARD", "shardChannels", "shard channels", "7.0.0"),
    numpat,
    helpCommand("PUBSUB", "6.2.0"),
  ],
};
