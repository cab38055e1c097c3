import type { Engine } from "../../engine/engine.ts";
import type { Done } from "../../platform/files.ts";
import type { Replicas } from "../primary/replicas.ts";
import { Claim, type Manner, membersAfter, type Outcome, refusalBy } from "./claim.ts";
import type { Electorate } from "./electorate.ts";
import type { View } from "./manager.ts";
import { type GroupRecord, isClosed, isMajority, type Standing } from "./records.ts";
import { randomId } from "./state-file.ts";
import type { Tenure } from "./tenure.ts";

/** A primary claims again after one to two times this. */
const RECLAIM_MS = 1000;
const NO_VOTER = "no voter answers";

export type Setback = Exclude<Outcome, { type: "won" }>;

export interface Candidate {
  readonly engine: Engine;
  readonly replicas: Replicas;
  /** Undefined for a primary. */
  readonly link: { suspend(): void; resume(): void } | undefined;
  promote(): void;
}

/** A claim that somebody has asked for. */
interface Order {
  manner: Manner;
  readonly callers: Done[];
  /** Once it is forced: the members of the record that it sets aside. */
  members?: GroupRecord["members"];
}

/** When a node claims, and what follows from winning or losing (rules 4, 8, 18 and 20). */
export class Candidacy {
  /** Why its last claim came to nothing, until it serves or follows again. */
  setback: Setback | undefined = undefined;
  attempt: Claim | undefined = undefined;
  private order: Order | undefined = undefined;
  private claimAtMs: number | undefined = undefined;
  private readonly node: Candidate;
  private readonly electorate: Electorate;
  private readonly tenure: Tenure;

  constructor(node: Candidate, electorate: Electorate, tenure: Tenure) {
    this.node = node;
    this.electorate = electorate;
    this.tenure = tenure;
  }

  get isOrdered(): boolean {
    return this.order !== undefined;
  }

  takeOrder(isForced: boolean, done: Done): void {
    this.order ??= { manner: "ordinary", callers: [] };
    this.order.callers.push(done);
    if (isForced && this.order.manner === "ordinary") this.order.manner = "beforeForce";
  }

  /** Gives up any claim, and forgets how the last one went. */
  withdraw(reason: string): void {
    this.attempt = this.setback = this.claimAtMs = undefined;
    this.endOrder(new Error(reason));
  }

  /** For use in a review, on a primary or on a replica that has an order. */
  review(view: View, self: Standing, isManaged: boolean): void {
    const { node, electorate, tenure } = this;
    if (tenure.term?.review(view) === false) this.open(view);
    if (this.attempt === undefined && (this.isOrdered || this.wantsToClaim(view, self, isManaged))) {
      // A primary that is not managed stays asynchronous, with its replicas, until it has won.
      if (node.link !== undefined) node.replicas.dropAll();
      node.link?.suspend();
      tenure.endTerm();
      this.claimAtMs = undefined;
      this.attempt = new Claim(electorate, view, randomId(node.engine), this.order?.manner ?? "ordinary");
    }
    const outcome = this.attempt?.review(view, self);
    if (outcome?.type === "won") this.win(outcome.record, view, self.id);
    else if (outcome !== undefined) this.lose(outcome);
  }

  private wantsToClaim(view: View, self: Standing, isManaged: boolean): boolean {
    const { newest, alarm } = this.electorate;
    const { term } = this.tenure;
    if (isManaged && membersAfter(newest, self, view.nodes) === undefined) {
      this.suffer({ type: "refused", reason: refusalBy(newest) });
      return false;
    }
    if (this.setback?.type === "refused") this.setback = undefined;
    if (term?.isContested === false) return false;
    if (term !== undefined) this.claimAtMs ??= this.laterMs();
    const hasVoters = newest?.voters.length ? isMajority(view.connected, newest.voters) : view.isComplete;
    const isCalledFor = isManaged || (hasVoters && view.mixed === undefined);
    return view.isPrimary && isCalledFor && alarm.hasPassed(this.claimAtMs ?? -Infinity);
  }

  private win(record: GroupRecord, view: View, id: string): void {
    const { node, electorate, order } = this;
    const { config, log } = node.engine;
    if (!isClosed(record) && config.values["in-sync-failover"] === "required")
      return this.lose({ type: "failed", reason: NO_VOTER });
    if (!electorate.adopt(record)) return this.lose({ type: "failed", reason: "in-sync.json cannot be written" });
    if (order?.manner === "forced") {
      const others = order.members?.filter((member) => member !== id).join(" ");
      log.warning(`Forcing the failover. Lost are the writes that only these members have: ${others || "none"}`);
    }
    this.order = this.attempt = this.setback = this.claimAtMs = undefined;
    node.promote();
    if (isClosed(record)) this.tenure.beginTerm(id, record);
    else this.open(view);
    electorate.alarm.soon();
    // Its restrictions are lifted at the end of this review, before any client runs.
    for (const done of order?.callers ?? []) done();
  }

  private lose(setback: Setback): void {
    const { order, electorate } = this;
    this.attempt = undefined;
    electorate.alarm.soon();
    if (order?.manner === "beforeForce") {
      order.manner = "forced";
      order.members = electorate.newest?.members;
      return;
    }
    this.suffer(setback);
    this.claimAtMs = this.laterMs();
    this.node.link?.resume();
    this.endOrder(new Error(setback.reason));
  }

  private suffer(setback: Setback): void {
    if (setback.reason !== this.setback?.reason)
      this.node.engine.log.warning(`This node cannot be an in-sync primary: ${setback.reason}`);
    this.setback = setback;
    if (setback.type === "refused") this.tenure.resign();
  }

  private open({ mixed }: View): void {
    this.tenure.open(mixed ?? NO_VOTER);
    this.claimAtMs = this.laterMs();
  }

  private endOrder(error: Error): void {
    const { order } = this;
    this.order = undefined;
    for (const done of order?.callers ?? []) this.node.engine.platform.afterPendingIo(() => done(error));
  }

  private laterMs(): number {
    return this.electorate.alarm.nowMs + RECLAIM_MS * (1 + this.node.engine.keyspace.storage.random.fraction());
  }
}
