/** The text of CLUSTER NODES and of nodes.conf, which has a line for each node. */
import { isAnnouncedHost } from "../engine/config/cluster-options.ts";
import { PORT_MAX } from "../engine/config/option.ts";
import { BUS_PORT_OFFSET, ClusterNode, isNodeId } from "./node.ts";
import { SLOT_COUNT, slotsBetween } from "./slot-bitmap.ts";
import { Topology } from "./topology.ts";

export interface LineStyle {
  /** Whether the port to show is the one for TLS. */
  readonly isTls: boolean;
  /** Only the file has the other port, the shard ID and the human name. */
  readonly isForFile: boolean;
  /** From a time by `platform.clock`. It gives 0 for never. */
  toWallMs(atMs: number | undefined): number;
}

function addressText(node: ClusterNode, { isTls, isForFile }: LineStyle): string {
  const { address, hostname, humanName } = node;
  const base = `${address.ip}:${node.port(isTls)}@${address.busPort}`;
  if (!isForFile) return hostname === "" ? base : `${base},${hostname}`;
  const otherPort = `${isTls ? "tcp" : "tls"}-port=${node.port(!isTls)}`;
  return `${base},${hostname},${otherPort}${humanName && `,nodename=${humanName}`},shard-id=${node.shardId}`;
}

export function nodeLine(topology: Topology, node: ClusterNode, style: LineStyle): string {
  const isMyself = node === topology.myself;
  const flags = [
    isMyself && "myself",
    !node.isInHandshake && (node.isReplica ? "slave" : "master"),
    node.health === "suspected" && "fail?",
    node.health === "failed" && "fail",
    node.isInHandshake && "handshake",
    !isMyself && node.address.ip === "" && "noaddr",
    node.refusesFailover && "nofailover",
  ];
  const fields = [
    node.id,
    addressText(node, style),
    flags.filter(Boolean).join(","),
    node.primary?.id ?? "-",
    style.toWallMs(node.pingedMs),
    style.toWallMs(node.pongMs),
    node.shardPrimary.configEpoch,
    isMyself || node.isConnected ? "connected" : "disconnected",
    ...node.ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)),
  ];
  if (isMyself) {
    const { migrating, importing } = topology;
    for (const slot of [...migrating.keys(), ...importing.keys()].sort((a, b) => a - b)) {
      const target = migrating.get(slot);
      fields.push(target ? `[${slot}->-${target.id}]` : `[${slot}-<-${importing.get(slot)?.id}]`);
    }
  }
  return fields.join(" ");
}

export function nodeLines(topology: Topology, style: LineStyle): string {
  let text = "";
  for (const node of topology.nodes.values())
    if (!(style.isForFile && node.isInHandshake)) text += `${nodeLine(topology, node, style)}\n`;
  if (!style.isForFile) return text;
  // Redis skips a variable that it does not know.
  const forfeited = topology.forfeited.size === 0 ? "" : ` forfeitedSlots ${[...topology.forfeited].join(",")}`;
  return `${text}vars currentEpoch ${topology.currentEpoch} lastVoteEpoch ${topology.lastVoteEpoch}${forfeited}\n`;
}

/** Says what is wrong with the text, and where. */
export class NodeLinesError extends Error {}

const FLAGS = ["myself", "master", "slave", "fail?", "fail", "handshake", "noaddr", "nofailover", "noflags"];

function check(isSound: unknown, problem: string): asserts isSound {
  if (!isSound) throw new NodeLinesError(problem);
}

function toNumber(text: string | undefined, max: number, what: string): number {
  check(/^\d+$/.test(text ?? "") && Number(text) <= max, `"${text ?? ""}" is not ${what}`);
  return Number(text);
}

const toEpoch = (text: string): number => toNumber(text, Number.MAX_SAFE_INTEGER, "an epoch");
const toSlot = (text: string): number => toNumber(text, SLOT_COUNT - 1, "a slot");
const toPort = (text: string): number => toNumber(text, PORT_MAX, "a port");

function parseNode([id, addressField, flagField, , , , epoch, linkState]: string[], isTls: boolean): ClusterNode {
  check(linkState !== undefined, "it has too few fields");
  check(isNodeId(id), `"${id}" is not a node ID`);
  const [endpoint, hostname = "", ...pairs] = addressField.split(",");
  const extras = new Map(pairs.map((pair) => pair.split("=") as [string, string]));
  const [, ip, port, busPort] = /^(.*):(\d+)(?:@(\d+))?$/.exec(endpoint) ?? [];
  // Gossip repeats it, and other nodes drop a link on which they cannot read an address.
  check(ip !== undefined && isAnnouncedHost(ip), `"${endpoint}" is not an address`);
  const flags = flagField.split(",");
  for (const flag of flags) check(FLAGS.includes(flag), `"${flag}" is not a flag`);

  const node = new ClusterNode(id, extras.get("shard-id"));
  check(isNodeId(node.shardId), `"${node.shardId}" is not a shard ID`);
  // The port in front is whichever is not named behind.
  const isTlsInFront = extras.has("tcp-port") || (isTls && !extras.has("tls-port"));
  node.address = {
    ip,
    tcpPort: toPort(extras.get("tcp-port") ?? (isTlsInFront ? "0" : port)),
    tlsPort: toPort(extras.get("tls-port") ?? (isTlsInFront ? port : "0")),
    busPort: toPort(busPort ?? `${toPort(port) + BUS_PORT_OFFSET}`),
  };
  node.hostname = hostname;
  node.humanName = extras.get("nodename") ?? "";
  node.refusesFailover = flags.includes("nofailover");
  // A replica's line has its primary's epoch.
  node.configEpoch = flags.includes("slave") ? 0 : toEpoch(epoch);
  return node;
}

function parseRelations(topology: Topology, [id, , flags, primaryId, , , , , ...slotFields]: string[]): void {
  const { nodes, myself } = topology;
  const node = nodes.get(id) as ClusterNode;
  topology.noteEpoch(node.configEpoch);
  if (flags.split(",").includes("slave")) {
    check(primaryId !== id, "a node cannot be its own replica");
    check(node !== myself || nodes.has(primaryId), "this node's primary has no line");
    topology.makeReplica(node, nodes.get(primaryId));
    return;
  }
  for (const field of slotFields) {
    const [, slot, arrow, otherId] = /^\[(\d+)-([<>])-(\w+)\]$/.exec(field) ?? [];
    if (slot === undefined) {
      const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(field) ?? [field, field];
      topology.assign(slotsBetween(toSlot(first), toSlot(last)), node);
    } else if (node === myself) {
      check(nodes.has(otherId), `node ${otherId} has no line`);
      topology.setTransit(toSlot(slot), arrow === ">" ? "migrating" : "importing", nodes.get(otherId));
    }
  }
}

/** Reads the file of any Redis from version 3 on. Undefined if it is blank. `isTls` says what an unnamed port is for. */
export function parseNodeLines(text: string, isTls: boolean): Topology | undefined {
  const lines = text.split("\n").map((line) => line.match(/[^ \t\r]+/g) ?? []);
  const eachLine = (read: (fields: string[]) => void): void => {
    for (const [index, fields] of lines.entries()) {
      try {
        if (fields.length > 0) read(fields);
      } catch (error) {
        throw error instanceof NodeLinesError ? new NodeLinesError(`line ${index + 1}: ${error.message}`) : error;
      }
    }
  };
  if (lines.every((fields) => fields.length === 0)) return undefined;

  const nodes = new Map<string, ClusterNode>();
  const selves: ClusterNode[] = [];
  eachLine((fields) => {
    if (fields[0] === "vars") return;
    const node = parseNode(fields, isTls);
    check(!nodes.has(node.id), `node ${node.id} has two lines`);
    nodes.set(node.id, node);
    if (fields[2].split(",").includes("myself")) selves.push(node);
  });
  check(selves.length === 1, 'exactly one line must have the flag "myself"');

  const topology = new Topology(selves[0]);
  for (const node of nodes.values()) topology.add(node);
  eachLine((fields) => {
    if (fields[0] !== "vars") return parseRelations(topology, fields);
    for (let i = 1; i < fields.length; i += 2) {
      if (fields[i] === "currentEpoch") topology.noteEpoch(toEpoch(fields[i + 1]));
      else if (fields[i] === "lastVoteEpoch") topology.lastVoteEpoch = toEpoch(fields[i + 1]);
      else if (fields[i] === "forfeitedSlots")
        for (const slot of (fields[i + 1] ?? "").split(",")) topology.forfeited.add(toSlot(slot));
    }
  });
  return topology;
}
