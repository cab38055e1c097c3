import { isIP } from "node:net";
import { misusedSubcommand } from "../../commands/help.ts";
import { replyWhenDone } from "../../commands/late-reply.ts";
import { replyTree } from "../../commands/replies.ts";
import type { Call } from "../../engine/call.ts";
import { PORT_MAX } from "../../engine/config/option.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Cluster } from "../cluster.ts";
import { BUS_PORT_OFFSET } from "../node.ts";
import { CHANGING, defineSubcommand, readNode, replySaved, UNSTABLE_OUTPUT as tips } from "./subcommand.ts";

const meet = defineSubcommand({
  name: "MEET",
  summary: "Joins this node's cluster and that of the node at an address.",
  syntax: "ip port:int [cluster-bus-port:int]",
  arity: -4,
  flags: CHANGING,
  run({ gossip, messenger }, { reply }, args) {
    if (args.remaining > 3) throw misusedSubcommand(args);
    const readPort = (kind: string): number =>
      args.integer(new CommandError(`ERR Invalid ${kind} port specified: ${args.at(args.position)}`));
    const ip = args.text();
    const port = readPort("base");
    const busPort = args.hasNext ? readPort("bus") : port + BUS_PORT_OFFSET;
    if (isIP(ip) === 0 || [port, busPort].some((each) => each <= 0 || each > PORT_MAX))
      throw new CommandError(`ERR Invalid node address specified: ${ip}:${port}`);
    gossip.meet(messenger.fromWire({ ip, port, otherPort: 0, busPort }));
    reply.ok();
  },
});

const forget = defineSubcommand({
  name: "FORGET",
  summary: "Removes a node, and for a while keeps gossip from bringing it back.",
  syntax: "node-id",
  arity: 3,
  flags: CHANGING,
  run(cluster, call, args) {
    const { gossip, topology } = cluster;
    if (gossip.isForgotten(args.at(2).toString())) return call.reply.ok();
    const node = readNode(cluster, args);
    if (node === topology.myself) throw new CommandError("ERR I tried hard but I can't forget myself...");
    if (node === topology.myself.primary) throw new CommandError("ERR Can't forget my master!");
    gossip.forget(node, call.config["cluster-blacklist-ttl"]);
    replySaved(cluster, call);
  },
});

const replicate = defineSubcommand({
  name: "REPLICATE",
  summary: "Makes this node a replica of a primary.",
  syntax: "node-id",
  arity: 3,
  flags: CHANGING,
  run(cluster, call, args) {
    const { myself } = cluster.topology;
    const node = readNode(cluster, args);
    if (node === myself) throw new CommandError("ERR Can't replicate myself");
    if (node.isReplica || node.isInHandshake)
      throw new CommandError("ERR I can only replicate a master, not a replica.");
    if (!myself.isReplica && (myself.isVoter || call.engine.keyspace.keyCount > 0))
      throw new CommandError("ERR To set a master the node must be empty and without assigned slots.");
    cluster.role.follow(node);
    replySaved(cluster, call);
  },
});

/** A primary may do it too, which gives a shard new voters when half of the old are gone for good. */
function takeOverByClaim({ failover }: Cluster, call: Call): void {
  call.engine.log.notice(`Manual failover with TAKEOVER requested by ${call.client.connection.remoteAddress}`);
  const refusalOf = ({ message }: Error) => new CommandError(`ERR This node cannot be the primary: ${message}`);
  if (call.mayBlock) return replyWhenDone(call, (done) => failover.claim(true, done), refusalOf);
  failover.claim(true, () => {});
  call.reply.ok();
}

const failover = defineSubcommand({
  name: "FAILOVER",
  summary: "Has this replica take its primary's place: with FORCE without its help, with TAKEOVER without a vote.",
  syntax: "[FORCE | TAKEOVER]",
  arity: -2,
  flags: CHANGING,
  run(cluster, call, args) {
    const { topology } = cluster;
    const { primary } = topology.myself;
    if (args.remaining > 1) throw misusedSubcommand(args);
    const mode = args.hasNext ? args.oneOf(["FORCE", "TAKEOVER"]) : undefined;
    if (mode === "TAKEOVER" && cluster.failover.needsClaim) return takeOverByClaim(cluster, call);
    if (primary === undefined) throw new CommandError("ERR You should send CLUSTER FAILOVER to a replica");
    if (mode === undefined && (primary.health === "failed" || !primary.isConnected))
      throw new CommandError("ERR Master is down or failed, please use CLUSTER FAILOVER FORCE");
    call.engine.log.notice(
      `Manual failover${mode ? ` with ${mode}` : ""} requested by ${call.client.connection.remoteAddress}`,
    );
    if (mode === "TAKEOVER") cluster.role.promote(topology.takeEpoch());
    else cluster.failover.beginManual(primary, mode === "FORCE");
    replySaved(cluster, call);
  },
});

const reset = defineSubcommand({
  name: "RESET",
  summary: "Makes this node an empty primary that knows no other. With HARD, it gets a new ID and epoch 0.",
  syntax: "[HARD | SOFT]",
  arity: -2,
  flags: ["admin", "noscript", "stale"],
  run(cluster, call, args) {
    const { keyspace } = call.engine;
    if (args.remaining > 1) throw misusedSubcommand(args);
    const isHard = args.hasNext && args.oneOf(["HARD", "SOFT"]) === "HARD";
    const { isReplica } = cluster.topology.myself;
    if (!isReplica && keyspace.keyCount > 0)
      throw new CommandError("ERR CLUSTER RESET can't be called with master nodes containing keys");
    cluster.role.reset(isHard);
    if (isReplica) {
      keyspace.flush(keyspace.databases);
      call.propagate("FLUSHALL");
      call.engine.persistence.afterFlushAll(call.mayBlock);
      if (call.engine.gate.isOn) call.engine.gate.holdFrom(call.client.io);
    }
    replySaved(cluster, call);
  },
});

const bumpepoch = defineSubcommand({
  name: "BUMPEPOCH",
  summary: "Gives this node the highest config epoch, without a vote.",
  arity: 2,
  flags: CHANGING,
  tips,
  run(cluster, call) {
    const { topology } = cluster;
    const outcome = topology.bumpEpoch() ? "BUMPED" : "STILL";
    replySaved(cluster, call, `${outcome} ${topology.myself.configEpoch}`);
  },
});

const setConfigEpoch = defineSubcommand({
  name: "SET-CONFIG-EPOCH",
  summary: "Sets the config epoch of a new node.",
  syntax: "config-epoch:int",
  arity: 3,
  flags: CHANGING,
  run(cluster, call, args) {
    const { topology } = cluster;
    const epoch = args.integer();
    if (epoch < 0 || epoch > 2 ** 48) throw new CommandError(`ERR Invalid config epoch specified: ${args.at(2)}`);
    if (topology.nodes.size > 1)
      throw new CommandError("ERR The user can assign a config epoch only when the node does not know any other node.");
    if (topology.myself.configEpoch !== 0) throw new CommandError("ERR Node config epoch is already non-zero");
    topology.setConfigEpoch(topology.myself, epoch);
    replySaved(cluster, call);
  },
});

const saveconfig = defineSubcommand({
  name: "SAVECONFIG",
  summary: "Writes the cluster's state to its file.",
  arity: 2,
  flags: CHANGING,
  run: (cluster, call) => replySaved(cluster, call),
});

const countFailureReports = defineSubcommand({
  name: "COUNT-FAILURE-REPORTS",
  summary: "Counts the other primaries that have lately said a node is failing.",
  syntax: "node-id",
  arity: 3,
  flags: ["admin", "stale"],
  tips,
  run: (cluster, { reply }, args) => reply.integer(cluster.detector.reportCount(readNode(cluster, args))),
});

const links = defineSubcommand({
  name: "LINKS",
  summary: "Describes the links of the bus.",
  since: "7.0.0",
  arity: 2,
  tips,
  run({ peers }, { reply }) {
    const all = [...peers.values()].flatMap(({ node, link, inbound }) =>
      [link, inbound]
        .filter((each) => each !== undefined)
        .map(({ isInbound, createdWallMs, isOpen, unsentBytes }) => ({
          direction: isInbound ? "from" : "to",
          node: node.id,
          "create-time": createdWallMs,
          events: `${isOpen ? "r" : ""}${unsentBytes > 0 ? "w" : ""}`,
          "send-buffer-allocated": unsentBytes,
          "send-buffer-used": unsentBytes,
        })),
    );
    replyTree(reply, all);
  },
});

export const membershipCommands = [
  meet,
  forget,
  replicate,
  failover,
  reset,
  bumpepoch,
  setConfigEpoch,
  saveconfig,
  countFailureReports,
  links,
];
