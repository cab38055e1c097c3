import type { Engine } from "../../engine/engine.ts";
import type { Replicas } from "../primary/replicas.ts";
import type { Electorate } from "./electorate.ts";
import { Hold } from "./hold.ts";
import type { ClosedRecord } from "./records.ts";
import { Term } from "./term.ts";

/** A node's time as a primary that runs commands, which may span several terms, and what becomes of its held replies. */
export class Tenure {
  /** It runs commands. Between two terms, their replies are held. */
  isActing = false;
  /** Defined while it serves under a record. */
  term: Term | undefined = undefined;
  readonly hold: Hold;
  /** Its role has changed inside a command, and what it held has yet to be given up. */
  private isDeposed = false;
  private readonly engine: Engine;
  private readonly replicas: Replicas;
  private readonly electorate: Electorate;

  constructor(engine: Engine, replicas: Replicas, electorate: Electorate) {
    this.engine = engine;
    this.replicas = replicas;
    this.electorate = electorate;
    this.hold = new Hold(engine, replicas);
    engine.scheduler.afterEffects(() => this.commit());
  }

  get needsReview(): boolean {
    return this.isDeposed || !this.hold.isClear;
  }

  beginTerm(id: string, record: ClosedRecord): void {
    const { engine, replicas, electorate, hold } = this;
    // They come back, and are shown the record.
    replicas.dropAll();
    this.term = new Term({ engine, replicas, electorate, hold }, id, record, this.isActing);
    this.isActing = true;
    engine.log.notice(`Serving in sync in epoch ${record.epoch}. The in-sync set is ${record.members.join(" ")}`);
  }

  /** Its replicas must not go on as if it had won. It may be called inside a command. */
  endTerm(): void {
    if (this.term !== undefined) this.replicas.dropAll();
    this.term = undefined;
  }

  /** Rule 19. Its replicas come back, and are shown the open record. */
  open(reason: string): void {
    this.engine.log.warning(`Replication is asynchronous now, and a failover can lose writes: ${reason}`);
    this.term = undefined;
    this.isActing = true;
    this.replicas.dropAll();
  }

  /** It has been refused. */
  resign(): void {
    if (this.isActing) this.replicas.dropAll();
    this.term = undefined;
    this.isActing = false;
    this.hold.abandon();
  }

  onRoleChange(): void {
    this.endTerm();
    this.isDeposed ||= this.hold.isOn;
  }

  /** After a stall, the acknowledgements that have just been read must count before anybody is found late. */
  beginReview(): void {
    this.commit();
    if (this.isDeposed) this.hold.abandon();
    this.isDeposed = false;
  }

  endReview(isManaged: boolean): void {
    const { hold } = this;
    if (this.isActing && this.term === undefined) {
      if (!isManaged) hold.release();
      else if (!hold.isOn) hold.begin(true);
    }
    hold.review(this.electorate.alarm);
  }

  private commit(): void {
    const { term, hold, engine } = this;
    if ((term === undefined && !hold.isOn) || engine.effects.hasOpenUnit) return;
    const nowMs = engine.platform.clock.nowMs();
    hold.advance(term?.collect(nowMs) ?? -1, nowMs);
  }
}
