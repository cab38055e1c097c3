import type { Shipment, TransitHooks } from "../../engine/cluster.ts";
import { slotOf } from "../../keyspace/slots.ts";
import { NONE } from "../../memory/heap.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Term } from "../../replication/in-sync/term.ts";
import type { Cluster } from "../cluster.ts";
import type { Change, Stamp } from "./shard-state.ts";

const BAD_STAMP = new CommandError("ERR Invalid stamp");
const NOT_IMPORTING = new CommandError("TRYAGAIN This node is not importing the slot from that shard in sync");
const STALE_COPY = new CommandError("TRYAGAIN A later MIGRATE has overtaken this one");
const INTERRUPTED = new CommandError("TRYAGAIN The slot or this node's role has changed meanwhile");
const NOT_READY = new CommandError("TRYAGAIN The slot's target or this shard's replicas are not ready for the move");

function compare(a: Stamp, b: Stamp): number {
  return a[0] - b[0] || a[1] - b[1];
}

/** Keys on their way between two managed shards: marks on the source, and stamps on the target (rules 24 to 26). */
export class Transit implements TransitHooks {
  private stampCount = 0;
  /** Oldest first. Those of one slot take turns, so that their copies arrive in the order of their stamps. */
  private readonly shipments = new Map<Shipment, number>();
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  isMarked(key: Slice): boolean {
    return this.cluster.shardLog.state.marks.get(slotOf(key))?.has(key.toString()) ?? false;
  }

  /** The marked keys of a slot that have been deleted since. */
  ghostsIn(slot: number): Slice[] {
    const { shardLog, engine } = this.cluster;
    const { entries } = engine.keyspace.databases[0].table;
    const marked = Array.from(shardLog.state.marks.get(slot) ?? [], (key) => Slice.from(key));
    return marked.filter((key) => entries.find(key) === NONE);
  }

  isGuarded(key: Slice): boolean {
    const { topology, replication } = this.cluster;
    return replication.inSync.isManaged && topology.migrating.has(slotOf(key));
  }

  ship(key: Slice, timeoutMs: number): Shipment {
    const { shardLog, topology, engine } = this.cluster;
    const { clock } = engine.platform;
    const { term } = shardLog;
    if (term === undefined) throw INTERRUPTED;
    const slot = slotOf(key);
    const endMs = clock.nowMs() + timeoutMs;
    let areMarksSafe = false;
    const shipment: Shipment = {
      refusal: () => {
        if (shardLog.term !== term || !topology.migrating.has(slot)) return INTERRUPTED;
        return !areMarksSafe && clock.nowMs() > endMs ? NOT_READY : undefined;
      },
      mayMark: () => this.firstOf(slot) === shipment && topology.migrating.get(slot)?.shardPrimary.isManaged === true,
      mark: (keys) => {
        shardLog.append(keys.map((each) => ["mark", each.toString()]));
        engine.gate.afterCommit(() => {
          areMarksSafe = true;
          engine.scheduler.requestTurn();
        });
      },
      maySend: () => areMarksSafe,
      nextStamp: () => this.nextStamp(term),
      unmark: (keys) => shardLog.append(keys.map((each) => ["unmark", each.toString()])),
      close: () => this.shipments.delete(shipment),
    };
    this.shipments.set(shipment, slot);
    return shipment;
  }

  admit(key: Slice, stampText: string): void {
    const { shardLog } = this.cluster;
    const { notes, floors, highest } = shardLog.state;
    const [, shardId, epoch, count] = /^(\w+):(\d{1,15}):(\d{1,15})$/.exec(stampText) ?? [];
    if (shardId === undefined) throw BAD_STAMP;
    const stamp: Stamp = [Number(epoch), Number(count)];
    const slot = slotOf(key);
    const note = notes.get(slot);
    if (shardLog.term === undefined || note?.[0] !== "importing" || note[3] !== shardId) throw NOT_IMPORTING;
    const lead = compare(stamp, floors.get(slot) ?? [0, 0]);
    if (lead < 0) throw STALE_COPY;
    const changes: Change[] = lead > 0 ? [["floor", slot, ...stamp]] : [];
    if (compare(stamp, highest.get(shardId) ?? [0, 0]) > 0) changes.push(["highest", shardId, ...stamp]);
    shardLog.append(changes);
  }

  private firstOf(slot: number): Shipment | undefined {
    for (const [shipment, each] of this.shipments) if (each === slot) return shipment;
    return undefined;
  }

  /** A restart begins the count again, but in a higher epoch. */
  private nextStamp({ record }: Term): string {
    return `${record.group}:${record.epoch}:${++this.stampCount}`;
  }
}
