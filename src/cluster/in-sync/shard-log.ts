import type { Call } from "../../engine/call.ts";
import type { Client } from "../../engine/client.ts";
import type { ShardLogHooks } from "../../engine/cluster.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { Term } from "../../replication/in-sync/term.ts";
import type { Cluster } from "../cluster.ts";
import { ClusterNode } from "../node.ts";
import { hasSlot, NO_SLOTS, rangesIn, slotsIn } from "../slot-bitmap.ts";
import { type Change, decodeEntry, encodeEntry, type Note, ShardState } from "./shard-state.ts";

const NOT_SERVING = new CommandError("CLUSTERDOWN This node is not serving as its shard's primary");

/**
 * Keeps a managed shard's slots in its log (rules 21 and 23). A primary that begins to serve takes them from there
 * into the topology, and from then on logs each change that is made to the topology.
 */
export class ShardLog implements ShardLogHooks {
  readonly state = new ShardState();
  /** Rises whenever the shard may have gained a slot. */
  gainCount = 0;
  /** The term in which the topology and the log have been made to agree. */
  private settledTerm: Term | undefined = undefined;
  /** The config epoch of its shard's primary when this node claimed without being a member, if it has. */
  private doubtedEpoch: number | undefined = undefined;
  /** Those who have changed slots here, and so take what they are told for the primary's word. */
  private readonly movers = new WeakSet<Client>();
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** Defined while this node serves, and its log says which slots. */
  get term(): Term | undefined {
    return this.settledTerm === this.cluster.replication.inSync.term ? this.settledTerm : undefined;
  }

  get hasSlots(): boolean {
    const { owned, notes } = this.state;
    return !owned.equals(NO_SLOTS) || [...notes.values()].some(([type]) => type === "importing");
  }

  get snapshot(): string | undefined {
    return this.state.isKept ? encodeEntry(this.state.whole) : undefined;
  }

  restore(snapshot: string | undefined): void {
    const changes: Change[] = snapshot === undefined ? [["stop"]] : decodeEntry(snapshot);
    for (const change of changes) this.state.apply(change);
  }

  replay(entry: string): void {
    this.append(decodeEntry(entry));
  }

  /** Redis reads no further than GETACK, so a log with these entries still loads there. */
  append(changes: readonly Change[]): void {
    if (changes.length === 0) return;
    for (const change of changes) this.state.apply(change);
    this.cluster.engine.effects.add(0, "REPLCONF", "GETACK", "*", "IN-SYNC", encodeEntry(changes));
  }

  /** This node is about to take over with data that may be old. Its view of the cluster is then the better guide. */
  doubt(): void {
    this.doubtedEpoch = this.cluster.topology.myself.shardPrimary.configEpoch;
  }

  /** To be called, outside any command, after a change of the topology or of the node's part in its group. */
  review(): void {
    const { replication, topology, engine } = this.cluster;
    const { term, isManaged } = replication.inSync;
    if (replication.isLinkUp) this.doubtedEpoch = undefined;
    if (topology.myself.isReplica || !replication.isStarted || engine.suspension.task !== undefined) return;
    if (term !== undefined && term !== this.settledTerm) this.beginTerm(term);
    if (term !== undefined) this.record();
    else if (!isManaged && this.state.isKept) this.append([["stop"]]);
  }

  /** For a command that is about to change the slots. */
  admit({ client }: Call): void {
    const { replication, topology, engine } = this.cluster;
    if (!replication.inSync.isManaged || topology.myself.isReplica) return;
    const refusal = this.term === undefined ? NOT_SERVING : engine.restrictions.refusalOfWrites();
    if (refusal !== undefined) throw refusal;
    this.movers.add(client);
  }

  /** For the same command, before its reply. */
  commit({ client }: Call): void {
    if (this.term === undefined) return;
    this.record();
    this.vouch(client);
  }

  /** For a reply that lists or counts a slot's keys, since a tool that is told of none hands the slot over. */
  holdCensus({ client }: Call): void {
    const { replication, engine } = this.cluster;
    const { isManaged, isWaiting } = replication.inSync;
    if (isWaiting || (isManaged && this.term === undefined && this.movers.has(client))) throw NOT_SERVING;
    if (engine.gate.isOn) engine.gate.holdFrom(client.io);
  }

  /** Holds the client's next output until all writes so far are safe, and this node has proved to be the primary still. */
  vouch(client: Client): void {
    const { gate } = this.cluster.engine;
    this.probeMembers();
    if (gate.isOn) gate.holdFrom(client.io);
  }

  /** Like `vouch`, for what goes to no client. It may never be done. */
  afterVouching(act: () => void): void {
    const { term } = this;
    this.probeMembers();
    this.cluster.engine.gate.afterCommit(() => this.term === term && act());
  }

  /** Logs whatever the topology says of this shard and the log does not. */
  record(): void {
    const { topology, router } = this.cluster;
    const { myself, importing, forfeited, currentEpoch } = topology;
    const { state } = this;
    const changes: Change[] = [];
    // Stale keys go before their slot comes back.
    for (const slot of forfeited) if (hasSlot(myself.slots, slot) || importing.has(slot)) router.lost.finish(slot);
    if (!myself.slots.equals(state.owned)) {
      for (const range of rangesIn(myself.slots, state.owned)) changes.push(["own", ...range]);
      if (changes.length > 0) this.gainCount++;
      if (changes.length > 0) changes.push(["gained", currentEpoch]);
      for (const range of rangesIn(state.owned, myself.slots)) changes.push(["drop", ...range]);
    }
    const notes = this.notesOfTopology();
    for (const slot of state.notes.keys()) if (!notes.has(slot)) changes.push(["stable", slot]);
    for (const [slot, note] of notes) {
      const old = state.notes.get(slot);
      if (note.every((field, index) => field === old?.[index])) continue;
      changes.push(note);
      // Copies from an earlier move of the slot may still be on their way.
      if (note[0] === "importing" && (old?.[0] !== "importing" || old[3] !== note[3]))
        changes.push(["floor", slot, ...(state.highest.get(note[3]) ?? ([0, 0] as const))]);
    }
    this.append(changes);
  }

  /** A primary that has been replaced gets no acknowledgement from the member that has replaced it. */
  private probeMembers(): void {
    const { replication, engine } = this.cluster;
    if (replication.inSync.hold.isOn) engine.effects.addIdleWrite();
  }

  private notesOfTopology(): Map<number, Note> {
    const { topology } = this.cluster;
    const notes = new Map<number, Note>();
    for (const slot of topology.forfeited)
      if (!hasSlot(topology.myself.slots, slot)) notes.set(slot, ["forfeited", slot]);
    for (const type of ["migrating", "importing"] as const)
      for (const [slot, { id, shardId }] of topology[type]) notes.set(slot, [type, slot, id, shardId]);
    return notes;
  }

  private beginTerm(term: Term): void {
    const { role, topology } = this.cluster;
    const { doubtedEpoch } = this;
    this.settledTerm = term;
    this.doubtedEpoch = undefined;
    this.gainCount++;
    if (this.state.isKept && doubtedEpoch === undefined) return this.applyToTopology();
    role.accountForKeys();
    this.append([["start"]]);
    this.record();
    this.append([["gained", doubtedEpoch ?? topology.myself.configEpoch]]);
  }

  private applyToTopology(): void {
    const { topology, router, peers } = this.cluster;
    const { myself, migrating, importing, forfeited } = topology;
    const { owned, notes } = this.state;
    const surplus = slotsIn(myself.slots, owned);
    topology.assign(surplus, undefined);
    // Their owner will say so in its answer.
    if (surplus.length > 0) for (const voter of topology.voters) peers.get(voter)?.probe();
    topology.assign(slotsIn(owned, myself.slots), myself);
    for (const slot of [...migrating.keys(), ...importing.keys()]) topology.setTransit(slot, "stable");
    forfeited.clear();
    for (const note of notes.values()) {
      if (note[0] === "forfeited") forfeited.add(note[1]);
      else topology.setTransit(note[1], note[0], this.counterpart(note[2], note[3]));
    }
    router.lost.resume();
  }

  /** The node that stands for a shard now. One that is not known yet is added, and gossip will bring its address. */
  private counterpart(nodeId: string, shardId: string): ClusterNode {
    const { cluster } = this;
    const { topology } = cluster;
    const known = topology.primariesOf(shardId)[0] ?? topology.nodes.get(nodeId);
    return known ?? cluster.addNode(new ClusterNode(nodeId, shardId)).node;
  }
}
