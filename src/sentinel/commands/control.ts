import { replyWhenDone } from "../../commands/late-reply.ts";
import { replyTree } from "../../commands/replies.ts";
import { decodeUtf8, encodeUtf8 } from "../../memory/bytes.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import { globMatches } from "../../structures/glob.ts";
import { type Address, isPort, parseAddress } from "../address.ts";
import { bestReplica } from "../failover.ts";
import { isGroupName } from "../hello.ts";
import { CRASH_POINTS, type Sentinel } from "../sentinel.ts";
import { BAD_GROUP_NAME } from "../state/reading.ts";
import { newGroup } from "../state/stored.ts";
import { defineSubcommand, NOT_SAVED, readGroup, replySaved } from "./subcommand.ts";

const BAD_HOST = new CommandError("ERR Invalid IP address or hostname specified");
const MAX_ID_BYTES = 40;

function startMonitoring(sentinel: Sentinel, name: string, primary: Address, quorum: number): CommandError | undefined {
  const { names, groups, timings, epoch, stateFile } = sentinel;
  if (!names.allows(primary) || names.ipOf(primary) === undefined) return BAD_HOST;
  if (groups.has(name)) return new CommandError("ERR Duplicate master name.");
  const group = newGroup(name, primary, quorum);
  group.settings["down-after-milliseconds"] = timings["default-down-after"];
  group.settings["failover-timeout"] = timings["default-failover-timeout"];
  // We may have voted for this group before, and forgotten it with REMOVE.
  group.voteEpoch = epoch;
  sentinel.monitor(group);
  return stateFile.save() ? undefined : NOT_SAVED;
}

const monitor = defineSubcommand({
  name: "MONITOR",
  summary: "Begins to monitor a primary and its replicas.",
  syntax: "name ip port:int quorum:int",
  arity: 6,
  run(sentinel, call, args) {
    const [name, host] = [args.text(), args.text()];
    const port = args.integer(new CommandError("ERR Invalid port"));
    const quorum = args.integer(new CommandError("ERR Invalid quorum"));
    if (quorum < 1) throw new CommandError("ERR Quorum must be 1 or greater.");
    if (!Number.isSafeInteger(quorum)) throw new CommandError("ERR Invalid quorum");
    if (!isPort(port)) throw new CommandError("ERR Invalid port number.");
    if (!isGroupName(name)) throw new CommandError(`ERR ${BAD_GROUP_NAME}`);
    const primary = parseAddress(host, port);
    if (primary === undefined) throw BAD_HOST;
    replyWhenDone(
      call,
      (done) =>
        sentinel.names.learn(primary, () => {
          const refusal = startMonitoring(sentinel, name, primary, quorum);
          done(refusal && new Error(refusal.message));
        }),
      ({ message }) => new CommandError(message),
    );
  },
});

const remove = defineSubcommand({
  name: "REMOVE",
  summary: "Stops monitoring a group, and forgets it.",
  syntax: "master-name",
  arity: 3,
  run(sentinel, call, args) {
    const group = readGroup(sentinel, args);
    const file = sentinel.stateFile.includedFileOf(group.name);
    if (file !== undefined)
      throw new CommandError(`ERR This master is named in ${encodeUtf8(file)}, and included files are not rewritten`);
    group.primary.announce("-monitor");
    group.stop();
    sentinel.groups.delete(group.name);
    sentinel.voterFile.retire(group.name);
    replySaved(call, sentinel.stateFile.save());
  },
});

const reset = defineSubcommand({
  name: "RESET",
  summary: "Forgets the replicas and other Sentinels of the groups that match, so that only live ones are found again.",
  syntax: "pattern:pattern",
  arity: 3,
  run({ groups, stateFile }, { reply }, args) {
    const pattern = args.next();
    const matching = [...groups.values()].filter(({ name }) => globMatches(pattern, Slice.from(name)));
    for (const group of matching) group.reset();
    stateFile.saveSoon();
    reply.integer(matching.length);
  },
});

const failover = defineSubcommand({
  name: "FAILOVER",
  summary: "Promotes a replica now, even if the primary is up or the other Sentinels are out of reach.",
  syntax: "master-name",
  arity: 3,
  run(sentinel, call, args) {
    const group = readGroup(sentinel, args);
    if (group.failover !== undefined) throw new CommandError("INPROG Failover already in progress");
    if (bestReplica(group, -Infinity, true) === undefined)
      throw new CommandError("NOGOODSLAVE No suitable replica to promote");
    call.engine.log.notice(`A client has asked for a failover of ${decodeUtf8(group.name)}`);
    replySaved(call, group.startFailover(true));
  },
});

const isDown = defineSubcommand({
  name: "IS-MASTER-DOWN-BY-ADDR",
  summary: "Tells another Sentinel whether this one finds a primary down and, unless the ID is *, how it votes.",
  syntax: "ip port:int current-epoch:int runid",
  arity: 6,
  run({ groups, tilt }, { reply }, args) {
    const address = parseAddress(args.text(), args.integer());
    const [epoch, candidate] = [args.integer(), args.text()];
    const group = [...groups.values()].find(({ primary }) => primary.isAt(address));
    const isBid = candidate !== "*" && candidate.length <= MAX_ID_BYTES && Number.isSafeInteger(epoch);
    const vote = isBid ? group?.considerVote(candidate, epoch) : undefined;
    replyTree(reply, [group?.primary.isDown && !tilt.check() ? 1 : 0, vote?.leader ?? "*", vote?.epoch ?? 0]);
  },
});

const flushConfig = defineSubcommand({
  name: "FLUSHCONFIG",
  summary: "Writes the state, the settings and the users to the config file.",
  arity: 2,
  run: ({ stateFile }, call) => replySaved(call, stateFile.saveAll()),
});

const simulateFailure = defineSubcommand({
  name: "SIMULATE-FAILURE",
  summary: "Makes this Sentinel crash at a point of its next failover.",
  syntax: "(CRASH-AFTER-ELECTION | CRASH-AFTER-PROMOTION | HELP)...",
  since: "3.2.0",
  arity: -3,
  run({ crashPoints }, { engine, reply }, args) {
    crashPoints.clear();
    while (args.hasNext) {
      if (args.accept("HELP")) return replyTree(reply, [...CRASH_POINTS]);
      const point = CRASH_POINTS.find((each) => args.accept(each.toUpperCase()));
      if (point === undefined) throw new CommandError("ERR Unknown failure simulation specified");
      crashPoints.add(point);
      engine.log.warning(`This Sentinel will simulate a failure: ${point}`);
    }
    reply.ok();
  },
});

export const controlCommands = [monitor, remove, reset, failover, isDown, flushConfig, simulateFailure];
