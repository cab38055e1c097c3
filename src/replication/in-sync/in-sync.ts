import type { Engine } from "../../engine/engine.ts";
import type { HistoryPoint } from "../../engine/replication.ts";
import type { DataFiles } from "../../persistence/data-files.ts";
import { Alarm } from "../../platform/alarm.ts";
import type { Done } from "../../platform/files.ts";
import type { History } from "../history.ts";
import { Candidacy, type Candidate, type Setback } from "./candidacy.ts";
import { Electorate } from "./electorate.ts";
import { Handshake } from "./handshake.ts";
import type { Hold } from "./hold.ts";
import { Life } from "./life.ts";
import { type Manager, NO_MANAGER, type View } from "./manager.ts";
import type { Answer, Register } from "./messages.ts";
import { NodeFile } from "./node-file.ts";
import { type GroupRecord, isClosed, type Standing } from "./records.ts";
import { Refusals } from "./refusals.ts";
import { Tenure } from "./tenure.ts";
import type { Term } from "./term.ts";
import { Voter } from "./voter.ts";

/** As INFO names it. */
export type InSyncState = "off" | "following" | "claiming" | "serving" | "refused";

export interface InSyncHost extends Candidate {
  readonly files: DataFiles;
  readonly history: History;
}

/** A data node's part in failover without lost writes. Everything is decided in `review`, outside any command. */
export class InSync {
  readonly handshake: Handshake;
  readonly life: Life;
  private announced = "";
  private ownVoter: Voter | undefined = undefined;
  private readonly listeners: (() => void)[] = [];
  private readonly file: NodeFile;
  private readonly electorate: Electorate;
  private readonly tenure: Tenure;
  private readonly candidacy: Candidacy;
  private readonly refusals: Refusals;
  private readonly alarm: Alarm;
  private readonly engine: Engine;
  private readonly host: InSyncHost;

  constructor(host: InSyncHost) {
    const { engine, files, replicas } = host;
    this.host = host;
    this.engine = engine;
    this.alarm = new Alarm(engine.platform, () => this.review());
    this.file = new NodeFile(engine, files.hasFolder, () => this.restrict());
    this.life = new Life(engine, files, this.file);
    this.electorate = new Electorate(engine, this.file, this.alarm);
    this.tenure = new Tenure(engine, replicas, this.electorate);
    this.candidacy = new Candidacy(host, this.electorate, this.tenure);
    this.refusals = new Refusals(engine);
    this.handshake = new Handshake(engine, replicas, this.file, this.electorate, this);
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

  /** Defined while it serves under a record. */
  get term(): Term | undefined {
    return this.tenure.term;
  }

  get hold(): Hold {
    return this.tenure.hold;
  }

  get setback(): Setback | undefined {
    return this.candidacy.setback;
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
    return this.isPrimary && this.isManaged && !this.tenure.isActing;
  }

  /** Whether what it acknowledges from now on is safe from a failover. */
  get isGuaranteed(): boolean {
    return this.isManaged && (!this.tenure.isActing || this.term !== undefined || this.hold.isOn);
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
    if (this.candidacy.isOrdered) return "claiming";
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
    const isNews = isClosed(newest) && newest.epoch !== this.candidacy.attempt?.proposal?.epoch;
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
    this.candidacy.takeOrder(isForced, done);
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
    this.tenure.onRoleChange();
    this.candidacy.withdraw("its role has changed meanwhile");
    this.settleRole();
  }

  /** A replica has been let in by its source. */
  onAdmitted(): void {
    this.candidacy.setback = undefined;
    this.reconsider();
  }

  private settleRole(): void {
    this.tenure.isActing = this.isPrimary && !this.isManaged;
    this.restrict();
    this.reconsider();
  }

  private close(): void {
    this.alarm.stop();
    this.life.onUnloading(this.host.history.point);
    this.file.close();
  }

  private tick(): void {
    const { file } = this;
    if (file.state === undefined || this.engine.isStopped) return;
    if (file.isStale) file.impose({});
    this.life.review();
    // A review is put off while a script runs or data loads, and what waits is timed from here.
    if (
      this.tenure.needsReview ||
      this.candidacy.isOrdered ||
      this.refusals.isAny ||
      file.isStale ||
      this.state === "claiming"
    )
      this.alarm.soon();
  }

  private review(): void {
    const { engine, host, tenure, candidacy } = this;
    if (engine.isStopped || engine.suspension.task !== undefined) return;
    tenure.beginReview();
    const self = host.files.loading?.isRunning ? undefined : this.standing;
    if (self !== undefined && (this.isPrimary || candidacy.isOrdered))
      candidacy.review(this.view, self, this.isManaged);
    else if (this.file.state === undefined) candidacy.withdraw(this.objection ?? "it has no in-sync.json");
    tenure.isActing ||= this.isPrimary && !this.isManaged;
    tenure.endReview(this.isManaged);
    this.restrict();
    this.announce();
  }

  private restrict(): void {
    const kind = this.setback?.type === "refused" ? "refused" : "claiming";
    this.refusals.set(this.isWaiting ? kind : undefined, this.file.isStale);
  }

  private announce(): void {
    const { state, id, record, isWilling } = this;
    const now = `${state} ${id} ${record?.epoch} ${record?.version} ${isWilling}`;
    if (now === this.announced) return;
    this.announced = now;
    for (const listener of this.listeners) listener();
  }
}
