/**
 * What a replica and its source settle before PSYNC (rules 14 and 15).
 *
 *   REPLCONF capa in-sync     +OK in-sync {record}    or +OK, from Redis and from a source with nothing to show
 *   REPLCONF in-sync <id>     +OK                     only under a record that is not open
 */
import type { Engine } from "../../engine/engine.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Offer, Replica } from "../primary/replica.ts";
import type { Replicas } from "../primary/replicas.ts";
import type { Electorate } from "./electorate.ts";
import type { NodeFile } from "./node-file.ts";
import { type GroupRecord, isClosed, isNewer, isRecord, nameOf, parseFields } from "./records.ts";
import { randomId } from "./state-file.ts";
import type { Term } from "./term.ts";

const SHOWING = "OK in-sync ";
const IN_USE = new CommandError("INUSE Another node has this in-sync ID");

interface Node {
  readonly id: string | undefined;
  readonly term: Term | undefined;
  enrol(): void;
  reconsider(): void;
  onAdmitted(): void;
}

/** Why a node with the record `own` must not take data from a source that shows this one, if it must not. */
function fenceAgainst(own: GroupRecord | undefined, shown: GroupRecord | undefined): string | undefined {
  if (own === undefined || (!isClosed(own) && (!isClosed(shown) || shown.group !== own.group))) return undefined;
  if (shown === undefined) return "it is not serving as this group's primary";
  if (shown.group !== own.group) return "it is of another group";
  return shown.epoch < own.epoch ? `its epoch ${shown.epoch} is below ${own.epoch}` : undefined;
}

export class Handshake {
  private readonly engine: Engine;
  private readonly replicas: Replicas;
  private readonly file: NodeFile;
  private readonly electorate: Electorate;
  private readonly node: Node;

  constructor(engine: Engine, replicas: Replicas, file: NodeFile, electorate: Electorate, node: Node) {
    this.engine = engine;
    this.replicas = replicas;
    this.file = file;
    this.electorate = electorate;
    this.node = node;
    replicas.onDetach = (replica) => {
      if (replica.offer.nodeId === undefined) return;
      node.term?.unlink(replica.offer.nodeId, replica);
      node.reconsider();
    };
  }

  private get shown(): GroupRecord | undefined {
    const { own } = this.electorate;
    return this.node.term?.record ?? (isClosed(own) ? undefined : own);
  }

  /** As the source: the reply to `capa in-sync`. */
  show(offer: Offer): string {
    const { shown } = this;
    offer.shown = { record: shown };
    return shown === undefined ? "OK" : SHOWING + JSON.stringify(shown);
  }

  /** As the source. A copied folder gives two nodes one ID, and then what one acknowledges would count for both. */
  identify(offer: Offer, id: string, address: string): void {
    const rivals = this.replicas.all.filter(({ name }) => name !== address).map(({ offer }) => offer.nodeId);
    if (nameOf(id) === nameOf(this.node.id ?? "") || rivals.includes(id)) throw IN_USE;
    offer.nodeId = id;
  }

  /** As the source, at PSYNC. The replica has decided by what it was shown, which must still hold. */
  check({ shown }: Offer): void {
    const [then, now] = [shown?.record, this.shown];
    if (shown !== undefined && (then?.epoch !== now?.epoch || isClosed(then) !== isClosed(now)))
      throw new CommandError("NOMASTERLINK The in-sync record has changed since the handshake");
  }

  /** As the source, after PSYNC. */
  welcome(replica: Replica): void {
    const { nodeId, shown, wantsStream } = replica.offer;
    if (nodeId !== undefined && isClosed(shown?.record) && wantsStream) this.node.term?.link(nodeId, replica);
  }

  /** As the replica. Returns the ID under which it may become a member, if any. Throws if it must take no data. */
  consider(reply: string): string | undefined {
    const { electorate, node, file } = this;
    const fields = reply.startsWith(SHOWING) ? parseFields(reply.slice(SHOWING.length)) : undefined;
    const shown = isRecord(fields) ? fields : undefined;
    const { own } = electorate;
    const fence = fenceAgainst(own, shown);
    if (fence !== undefined) throw new Error(`${fence}. To follow it all the same, use REPLICAOF with FORCE`);
    if (shown !== undefined) node.enrol();
    if (shown === undefined || file.state === undefined) return undefined;
    const isNews = shown.group !== own?.group || isNewer(shown, own);
    if (isNews && !electorate.adopt(shown)) throw new Error("in-sync.json cannot be written");
    node.onAdmitted();
    return isClosed(shown) ? node.id : undefined;
  }

  /** As the replica, if its ID has been refused. */
  hearRefusal(message: string): void {
    if (message !== IN_USE.message) return;
    this.engine.log.warning("Another node has this one's in-sync ID, as after a copy of its folder. Taking a new one");
    this.file.impose({ name: randomId(this.engine), life: 1 });
  }
}
