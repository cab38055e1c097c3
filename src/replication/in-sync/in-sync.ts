import type { Engine } from "../../engine/engine.ts";
import type { HistoryPoint } from "../../engine/replication.ts";
import type { DataFiles } from "../../persistence/data-files.ts";
import { Alarm } from "../../platform/alarm.ts";
import type { Done } from "../../platform/files.ts";
import type { History } from "../history.ts";
import type { Replicas } from "../primary/replicas.ts";
import { Claim, type Manner, membersAfter, type Outcome, refusalBy } from "./claim.ts";
import { Electorate } from "./electorate.ts";
import { Handshake } from "./handshake.ts";
import { Hold } from "./hold.ts";
import { Life } from "./life.ts";
import { type Manager, NO_MANAGER, type View } from "./manager.ts";
import type { Answer, Register } from "./messages.ts";
import { NodeFile } from "./node-file.ts";
import { type GroupRecord, isClosed, isMajority, type Standing } from "./records.ts";
import { Refusals } from "./refusals.ts";
import { randomId } from "./state-file.ts";
import { Term } from "./term.ts";
import { Voter } from "./voter.ts";

/** A primary claims again after one to two times this. */
const RECLAIM_MS = 1000;

/** As INFO names it. */
export type InSyncState = "off" | "following" | "claiming" | "serving" | "refused";

export interface InSyncHost {
  readonly engine: Engine;
  readonly files: DataFiles;
  readonly history: History;
  readonly replicas: Replicas;
  readonly link: { suspend(): void; resume(): void } | undefined;
  promote(): void;
}

/** A data node's part in failover without lost writes. Everything is decided in `review`, outside any command. */
export class InSync {
  readonly handshake: Handshake;
  readonly life: Life;
  /** Defined while it serves under a record. */
  term: Term | undefined = undefined;
  /** Why its last claim came to nothing, until it serves or follows again. */
  setback: Exclude<Outcome, { type: "won" }> | undefined = undefined;
  readonly hold: Hold;
  private attempt: Claim | undefined = undefined;
  /** The claim that somebody has asked for, and those who wait for its end. */
  private order: { manner: Manner; readonly callers: Done[]; members?: GroupRecord["members"] } | undefined = undefined;
  /** It is a primary that runs commands. While it claims again, their replies are held. */
  private isActing = false;
  /** It has stopped being a primary inside a command, and what it held has yet to be given up. */
  private isDeposed = false;
  private claimAtMs: number | undefined = undefined;
  private announced = "";
  private ownVoter: Voter | undefined = undefined;
  private readonly listeners: (() => void)[] = [];
  private readonly file: NodeFile;
  private readonly electorate: Electorate;
  private readonly refusals: Refusals;
  private readonly alarm: Alarm;
  private readonly engine: Engine;
  private readonly host: InSyncHost;

  constructor(host: InSyncHost) {
    const { engine, files, replicas } = host;
    this.host = host;
    this.engine = engine;
    this.alarm = new Alarm(engine.platform, () => this.review());
    this.file = new NodeFile(engine, files.hasFolder);
    this.life = new Life(engine, files, this.file);
    this.electorate = new Electorate(engine, this.file, this.alarm);
    this.hold = new Hold(engine, replicas);
    this.refusals = new Refusals(engine);
    this.handshake = new Handshake(engine, replicas, this.file, this.electorate, this);
    engine.scheduler.afterEffects(() => this.endTurn());
    engine.scheduler.onTick(() => this.tick());
    engine.onStop(() => this.close());
  }

  /** Undefined until it has a file and its data is loaded. */
  get id(): string | undefined {
    return this.life.id;
  }

  /** The newest chosen record that it has seen. */
  get record(): GroupRecord | undefined {
    return this.electorate.own;
  }

  /** Whether it may be the primary only by winning a claim. */
  get isManaged(): boolean {
    return isClosed(this.record) || this.file.state?.isManaged === true || this.option === "required";
  }

  /** Its own, or a later one that it has heard of. */
  get newestRecord(): GroupRecord | undefined {
    return this.electorate.newest;
  }

  /** It is a primary that runs no commands until it has won. */
  get isWaiting(): boolean {
    return this.isPrimary && this.isManaged && !this.isActing;
  }

  /** Whether what it acknowledges from now on is safe from a failover. */
  get isGuaranteed(): boolean {
    return this.isManaged && (!this.isActing || this.term !== undefined || this.hold.isOn);
  }

  /** Why it makes its group's view mixed, if it does. */
  get objection(): string | undefined {
    return this.option === "no" ? "in-sync-failover is no" : this.file.obstacle;
  }

  get isWilling(): boolean {
    return this.objection === undefined;
  }

  get state(): InSyncState {
    if (!this.isManaged) return "off";
    if (this.order !== undefined) return "claiming";
    if (this.term !== undefined) return "serving";
    if (this.setback?.type === "refused") return "refused";
    return this.isPrimary ? "claiming" : "following";
  }

  get standing(): Standing | undefined {
    return this.life.standingAt(this.host.history);
  }

  /** For a manager whose voters are data nodes. Undefined unless there is a file. It works while the data loads. */
  get voter(): Voter | undefined {
    const { file } = this;
    this.ownVoter ??= file.state && new Voter(file.state.voter, (voter) => file.update({ voter }));
    return this.ownVoter;
  }

  /** The manager's, but for what this node's own option says. */
  get view(): View {
    const view = this.electorate.manager.view();
    const mixed = this.option === "required" ? undefined : (this.objection ?? view.mixed);
    return mixed === view.mixed ? view : { ...view, mixed };
  }

  get hasManager(): boolean {
    return this.electorate.manager !== NO_MANAGER;
  }

  private get option(): "yes" | "no" | "required" {
    return this.engine.config.values["in-sync-failover"];
  }

  private get isPrimary(): boolean {
    return this.engine.config.values.replicaof === undefined;
  }

  /** Reads its file, before the data is loaded. Throws a `ConfigError`. */
  open(): void {
    this.file.open();
    this.engine.config.watch("in-sync-failover", () => this.reconsider());
  }

  attach(manager: Manager): void {
    this.electorate.manager = manager;
    this.reconsider();
  }

  reconsider(): void {
    if (this.hasManager) this.enrol();
    if (this.file.state !== undefined || this.option === "required" || this.refusals.isAny) this.alarm.soon();
  }

  /** Makes its file, if it is willing and has none. */
  enrol(): void {
    if (this.file.state === undefined && this.isWilling && this.file.create()) this.life.review();
  }

  hear(answer: Answer): void {
    this.electorate.count(answer);
    this.hearOf(answer);
  }

  hearOf(register: Register): void {
    const { electorate, file } = this;
    electorate.hearOf(register);
    const { newest } = electorate;
    const isNews = isClosed(newest) && newest.epoch !== this.attempt?.proposal?.epoch;
    if (isNews && !isClosed(this.record) && file.state?.isManaged === false) file.impose({ isManaged: true });
    this.reconsider();
  }

  /** The listener is called, outside any command, after `state`, `id`, `record` or `isWilling` has changed. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /**
   * Tries once to become the primary, and calls back on a later turn. A replica that fails follows its primary again.
   * With `isForced`, it goes on without the members or the voters if it must.
   */
  claim(isForced: boolean, done: Done = () => {}): void {
    this.enrol();
    this.order ??= { manner: "ordinary", callers: [] };
    this.order.callers.push(done);
    if (isForced && this.order.manner === "ordinary") this.order.manner = "beforeForce";
    this.alarm.soon();
  }

  /** Forgets its group. What it has acknowledged there no longer counts. */
  leave(): void {
    if (this.file.state === undefined) return;
    this.onRoleChange();
    this.life.renew();
    this.file.impose({ record: undefined, isManaged: false });
    this.electorate.forget();
    this.settleRole();
  }

  /** `Replication` calls these three. The data has been loaded. */
  start(point: HistoryPoint | undefined): void {
    this.life.onLoaded(point);
    this.settleRole();
  }

  /** The data is about to be loaded again. */
  stop(): void {
    this.onRoleChange();
    this.life.onUnloading(this.host.history.point);
  }

  /** It has just become a primary, or been told whom to follow. */
  onRoleChange(): void {
    if (this.term !== undefined) this.host.replicas.dropAll();
    this.isDeposed ||= this.hold.isOn;
    this.term = this.attempt = this.setback = this.claimAtMs = undefined;
    this.endOrder(new Error("its role has changed meanwhile"));
    this.settleRole();
  }

  private settleRole(): void {
    this.isActing = this.isPrimary && !this.isManaged;
    this.restrict();
    this.reconsider();
  }

  private close(): void {
    this.alarm.stop();
    this.life.onUnloading(this.host.history.point);
    this.file.close();
  }

  private endTurn(): void {
    const { term, hold, engine } = this;
    if ((term === undefined && !hold.isOn) || engine.effects.hasOpenUnit) return;
    const { nowMs } = this.alarm;
    hold.advance(term?.collect(nowMs) ?? -1, nowMs);
  }

  private tick(): void {
    const { file } = this;
    if (file.state === undefined || this.engine.isStopped) return;
    if (file.isStale) file.impose({});
    this.life.review();
    const isSettled = this.term !== undefined || !this.isManaged || !this.isPrimary;
    if (
      !isSettled ||
      !this.hold.isClear ||
      this.order !== undefined ||
      this.isDeposed ||
      this.refusals.isAny ||
      file.isStale
    )
      this.alarm.soon();
  }

  private review(): void {
    const { engine, host } = this;
    if (engine.isStopped || engine.suspension.task !== undefined) return;
    // After a stall, the acknowledgements that have just been read must count before anybody is found late.
    this.endTurn();
    if (this.isDeposed) this.hold.abandon();
    this.isDeposed = false;
    const self = host.files.loading?.isRunning ? undefined : this.standing;
    if (self !== undefined && (this.isPrimary || this.order !== undefined)) this.pursue(this.view, self);
    else if (this.file.state === undefined) this.endOrder(new Error(this.objection));
    if (!this.isManaged && this.isPrimary) this.isActing = true;
    if (this.isActing && this.term === undefined) {
      if (!this.isManaged) this.hold.release();
      else if (!this.hold.isOn) this.hold.begin(true);
    }
    this.hold.review(this.alarm);
    this.restrict();
    this.announce();
  }

  private pursue(view: View, self: Standing): void {
    const { electorate } = this;
    if (this.term?.review(view) === false) this.serveOpenly(view.mixed);
    if (this.attempt === undefined && this.wantsToClaim(view, self)) {
      // A primary that is not managed stays asynchronous until it has won.
      if (this.term !== undefined || !this.isPrimary) this.host.replicas.dropAll();
      this.term = this.claimAtMs = undefined;
      this.host.link?.suspend();
      this.attempt = new Claim(electorate, view, randomId(this.engine), this.order?.manner ?? "ordinary");
    }
    const outcome = this.attempt?.review(view, self);
    if (outcome === undefined) return;
    if (outcome.type !== "won") this.lose(outcome);
    else if (this.option === "required" && !isClosed(outcome.record))
      this.lose({ type: "failed", reason: "no voter answers" });
    else this.win(outcome.record, self.id);
  }

  private wantsToClaim(view: View, self: Standing): boolean {
    const { electorate, alarm, term } = this;
    if (this.order !== undefined) return true;
    const { newest } = electorate;
    if (this.isManaged && membersAfter(newest, self, view.nodes) === undefined) {
      this.refuse({ type: "refused", reason: refusalBy(newest) });
      return false;
    }
    if (this.setback?.type === "refused") this.setback = undefined;
    if (term?.isContested === false) return false;
    if (term !== undefined) this.claimAtMs ??= this.laterMs();
    const mayFound =
      view.mixed === undefined && (newest?.voters.length ? isMajority(view.connected, newest.voters) : view.isComplete);
    return view.isPrimary && (this.isManaged || mayFound) && alarm.hasPassed(this.claimAtMs ?? -Infinity);
  }

  private win(record: GroupRecord, id: string): void {
    const { engine, host, electorate, hold, order, isActing: wasActing } = this;
    const passedOver = this.attempt?.manner === "forced" ? this.passedOver : undefined;
    if (!electorate.adopt(record)) return this.lose({ type: "failed", reason: "in-sync.json cannot be written" });
    if (passedOver !== undefined) engine.log.warning(passedOver);
    this.order = this.attempt = this.setback = this.claimAtMs = undefined;
    host.promote();
    this.isActing = true;
    if (isClosed(record)) {
      // They come back, and are shown the record.
      host.replicas.dropAll();
      this.term = new Term({ engine, replicas: host.replicas, electorate, hold }, id, record, wasActing);
      engine.log.notice(`Serving in sync in epoch ${record.epoch}. The in-sync set is ${record.members.join(" ")}`);
    } else {
      this.serveOpenly(this.view.mixed ?? "no voter answers");
    }
    this.restrict();
    this.alarm.soon();
    for (const done of order?.callers ?? []) done();
  }

  private get passedOver(): string {
    const others = this.order?.members?.filter((member) => member !== this.id) ?? [];
    return `Forcing the failover. Lost are the writes that only these members have: ${others.join(" ") || "none"}`;
  }

  private lose(setback: NonNullable<InSync["setback"]>): void {
    const { order } = this;
    const manner = this.attempt?.manner;
    this.attempt = undefined;
    if (order !== undefined && order.manner === "beforeForce" && manner !== "forced") {
      order.manner = "forced";
      order.members = this.electorate.newest?.members;
      return this.alarm.soon();
    }
    this.refuse(setback);
    this.claimAtMs = this.laterMs();
    this.alarm.soon();
    this.host.link?.resume();
    this.endOrder(new Error(setback.reason));
  }

  private refuse(setback: NonNullable<InSync["setback"]>): void {
    if (setback.reason !== this.setback?.reason)
      this.engine.log.warning(
        `This node cannot ${this.isManaged ? "be the primary" : "serve in sync"}: ${setback.reason}`,
      );
    this.setback = setback;
    if (setback.type !== "refused") return;
    if (this.isActing) this.host.replicas.dropAll();
    this.term = undefined;
    this.isActing = false;
    this.hold.abandon();
  }

  /** Rule 19. */
  private serveOpenly(reason: string | undefined): void {
    this.engine.log.warning(`Replication is asynchronous now, and a failover can lose writes: ${reason}`);
    this.term = undefined;
    this.claimAtMs = this.laterMs();
    this.host.replicas.dropAll();
  }

  private endOrder(error: Error): void {
    const { order } = this;
    this.order = undefined;
    for (const done of order?.callers ?? []) this.engine.platform.afterPendingIo(() => done(error));
  }

  private laterMs(): number {
    return this.alarm.nowMs + RECLAIM_MS * (1 + this.engine.keyspace.storage.random.fraction());
  }

  private restrict(): void {
    const { isWaiting } = this;
    this.refusals.set(
      isWaiting ? (this.setback?.type === "refused" ? "refused" : "claiming") : undefined,
      this.file.isStale,
    );
  }

  private announce(): void {
    const { state, id, record, isWilling } = this;
    const now = `${state} ${id} ${record?.epoch} ${record?.version} ${isWilling}`;
    if (now === this.announced) return;
    this.announced = now;
    for (const listener of this.listeners) listener();
  }
}
