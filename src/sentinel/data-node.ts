import { formatAddress } from "../platform/stream-connection.ts";
import { CommandError } from "../protocol/errors.ts";
import type { Link, LinkReply } from "../protocol/link.ts";
import { unwrap, wrap } from "../replication/in-sync/sentinel-hello.ts";
import type { Address } from "./address.ts";
import type { Group } from "./group.ts";
import { HELLO_CHANNEL } from "./hello.ts";
import { Member } from "./member.ts";
import { parseReport, type Report, type Role } from "./report.ts";
import { codeOf, Watch } from "./watch.ts";

const DEFAULT_PRIORITY = 100;
const IN_SYNC_HELLO_MS = 2000;

/** A primary or a replica. It keeps its connections when it turns from one into the other. */
export class DataNode extends Member {
  report: Report | undefined = undefined;
  /** The text of `report`. */
  info: string | undefined = undefined;
  /** When `report` was asked for. It tells of no earlier time. */
  reportAskedMs = -Infinity;
  /** As it last said, or as it is expected to say. */
  role: Role;
  roleSinceMs: number;
  /** Since when it has followed the same address. */
  followingSinceMs: number;
  priority = DEFAULT_PRIORITY;
  /** When it was last told whom to follow. */
  orderedMs = -Infinity;
  /** It was the primary, and has not been seen as a replica since. */
  isDeposed = false;
  /** Defined from when a primary is seen to have restarted until it has loaded its data. */
  rebootedMs: number | undefined = undefined;
  hasSentScriptKill = false;
  /** Since when it has answered PING with NOTINSYNC. */
  private refusedMs: number | undefined = undefined;
  private infoAskedMs = -Infinity;
  private inSyncHello = { text: "", sentMs: -Infinity };
  private subscription: Link | undefined = undefined;
  /** When the subscription was last begun or heard from. */
  private subscriptionActiveMs = -Infinity;

  constructor(group: Group, address: Address, role: Role) {
    super(group, new Watch(group.sentinel, address));
    this.role = role;
    this.roleSinceMs = this.followingSinceMs = group.alarm.nowMs;
  }

  get kind(): Role {
    return this.group.primary === this ? "master" : "slave";
  }

  get name(): string {
    return this.kind === "master" ? this.group.name : formatAddress(this.host, this.address.port);
  }

  get credentials(): string[] {
    const { "auth-user": user, "auth-pass": password } = this.group.settings;
    return password === "" ? [] : user === "" ? [password] : [user, password];
  }

  get followsPrimary(): boolean {
    return this.group.primary.isAt(this.report?.following);
  }

  /** Whether `report` is from the process that is there now. */
  get isLinked(): boolean {
    return this.watch.isOpen && this.reportAskedMs >= this.watch.openedMs;
  }

  get isWilling(): boolean | undefined {
    return this.isLinked ? (this.report?.inSync?.isWilling ?? false) : undefined;
  }

  /** Whether it can become the primary only by winning a claim. */
  get isManaged(): boolean {
    return (this.report?.inSync?.state ?? "off") !== "off";
  }

  get isServing(): boolean {
    return this.role === "master" && (!this.isManaged || this.report?.inSync?.state === "serving");
  }

  protected override get unfitAtMs(): number {
    if (this.kind !== "master") return Infinity;
    const { settings, sentinel, downAfterMs } = this.group;
    const patienceMs = downAfterMs + 2 * sentinel.timings["info-period"];
    const loadedByMs = (this.rebootedMs ?? Infinity) + settings["master-reboot-down-after-period"];
    return Math.min(
      this.role === "slave" ? this.roleSinceMs + patienceMs : Infinity,
      loadedByMs,
      this.refusedMs ?? Infinity,
    );
  }

  /** The group has just made it its primary, or one of its replicas. */
  noteNewKind(): void {
    const { nowMs } = this.group.alarm;
    this.downSinceMs = this.rebootedMs = this.refusedMs = undefined;
    this.isDeposed = this.kind === "slave";
    if (this.isDeposed) return;
    this.role = "master";
    this.roleSinceMs = this.judgedFromMs = nowMs;
  }

  askInfo(): void {
    const askedMs = this.group.alarm.nowMs;
    this.infoAskedMs = askedMs;
    this.send("INFO", [], (reply) => this.hearInfo(reply, askedMs));
  }

  /** For use in a review. */
  askInfoEvery(periodMs: number): void {
    if (this.watch.isOpen && this.group.alarm.isDue(this.infoAskedMs, periodMs) && this.watch.hasRoom) this.askInfo();
  }

  /** Tells it whom to follow, or nobody. Its clients are dropped, so that they ask again where the primary is. */
  order(primary: DataNode | undefined): void {
    const kills = ["normal", "pubsub"].map((type) => ["CLIENT", "KILL", "TYPE", type]);
    this.transact([
      ["SLAVEOF", primary?.host ?? "NO", primary?.address.port ?? "ONE"],
      ["CONFIG", "REWRITE"],
      ...kills,
    ]);
  }

  /** Tells it to claim the group, which leaves its voters connected. In a transaction, that does not block ours. */
  orderClaim(): void {
    this.transact([["SLAVEOF", "NO", "ONE"]]);
  }

  private transact(commands: readonly (readonly (string | number)[])[]): void {
    const complainOf = (command: string, reply: LinkReply): void => {
      if (reply instanceof CommandError) this.watch.complain(`refuses ${command} with ${codeOf(reply)}`);
    };
    for (const [command, ...args] of [["MULTI"], ...commands])
      this.send(`${command}`, args, (reply) => complainOf(`${command}`, reply));
    this.send("EXEC", [], (replies) => Array.isArray(replies) && complainOf("SLAVEOF", replies[0]));
    this.orderedMs = this.group.alarm.nowMs;
    this.askInfo();
  }

  override attend(): void {
    const { timings } = this.group.sentinel;
    this.keepSubscription();
    this.askInfoEvery(Math.min(timings["info-period"], this.isChanging ? timings["ping-period"] : Infinity));
    this.greet();
    super.attend();
  }

  override helloSoon(): void {
    this.inSyncHello.sentMs = -Infinity;
    super.helloSoon();
  }

  override onOpen(): void {
    this.subscriptionActiveMs = -Infinity;
    this.askInfo();
    super.onOpen();
  }

  override onClose(): void {
    this.unsubscribe();
    super.onClose();
  }

  override onPong(code: string): void {
    if (code === "PONG") this.rebootedMs = undefined;
    if (code === "NOTINSYNC") this.group.alarm.soon();
    this.refusedMs = code === "NOTINSYNC" ? (this.refusedMs ?? this.group.alarm.nowMs) : undefined;
    const isStuck = code === "BUSY" && this.isDown;
    if (isStuck && !this.hasSentScriptKill) this.send("SCRIPT", ["KILL"]);
    this.hasSentScriptKill = isStuck;
    super.onPong(code);
  }

  override dismiss(): void {
    this.unsubscribe();
    super.dismiss();
  }

  /** It takes one on its first hello, and shows it once its data is loaded. */
  get lacksId(): boolean {
    const inSync = this.report?.inSync;
    return inSync?.isWilling === true && inSync.standing === undefined;
  }

  /** Whether its next report is likely to matter. Replicas tend to attach soon after a primary starts. */
  private get isChanging(): boolean {
    const { group, role, report } = this;
    if (role !== this.kind || this.lacksId) return true;
    if (role === "master" && !this.isServing) return true;
    if (role === "master") return group.alarm.nowMs < this.watch.openedMs + group.sentinel.timings["info-period"];
    return group.primary.isDown || group.failover !== undefined || !report?.isLinkUp || !this.followsPrimary;
  }

  /** For use in a review. Only a node that has said that it speaks the protocol gets these hellos. */
  private greet(): void {
    const { group, inSyncHello: last } = this;
    const text =
      this.isLinked && this.report?.inSync && this.watch.hasRoom ? group.voting.texts?.[this.kind] : undefined;
    if (text === undefined || (!group.alarm.isDue(last.sentMs, IN_SYNC_HELLO_MS) && text === last.text)) return;
    this.inSyncHello = { text, sentMs: group.alarm.nowMs };
    this.send("PUBLISH", [HELLO_CHANNEL, text], (reply) => {
      if (codeOf(reply) === "NOPERM") this.watch.complain("refuses our votes with NOPERM");
    });
    if (this.lacksId) this.askInfo();
  }

  private hearMessage(text: string): void {
    const request = unwrap(text);
    if (request === undefined) return this.group.sentinel.hear(text);
    // Through Redis, anybody could have published it.
    const answer = this.report?.inSync && this.group.voting.answer(request);
    if (answer !== undefined && this.watch.hasRoom) this.send("PUBLISH", [HELLO_CHANNEL, wrap(answer)]);
  }

  private hearInfo(info: LinkReply, askedMs: number): void {
    const { group, report: last } = this;
    const { names } = group.sentinel;
    const report = typeof info === "string" ? parseReport(info) : undefined;
    if (report === undefined) {
      if (codeOf(info) === "NOPERM") this.watch.complain("refuses INFO with NOPERM");
      return;
    }
    this.info = info as string;
    this.report = report;
    this.reportAskedMs = askedMs;
    this.priority = report.priority ?? this.priority;
    if (report.inSync !== undefined) group.voting.meet(report.inSync.group);
    if (last !== undefined && last.runId !== report.runId) this.noteReboot();
    if (report.role !== this.role) this.noteRole(report.role);
    if (report.following !== undefined) {
      this.isDeposed = false;
      if (!names.areSame(report.following, last?.following)) this.followingSinceMs = group.alarm.nowMs;
      names.learn(report.following, () => group.alarm.soon());
    }
    if (this.kind === "master") for (const address of report.replicas) group.discoverReplica(address);
    group.alarm.soon();
  }

  private noteReboot(): void {
    const { settings, alarm } = this.group;
    this.announce("+reboot");
    if (this.kind === "master" && settings["master-reboot-down-after-period"] > 0) this.rebootedMs = alarm.nowMs;
  }

  private noteRole(role: Role): void {
    this.role = role;
    this.roleSinceMs = this.group.alarm.nowMs;
    this.announce(role === this.kind ? "+role-change" : "-role-change", `new reported role is ${role}`);
  }

  private keepSubscription(): void {
    const { group, watch } = this;
    const { alarm, sentinel } = group;
    if (!watch.isOpen) return;
    // It carries our own hellos too, so a silent one is broken.
    const patienceMs = this.subscription ? 3 * sentinel.timings["publish-period"] : watch.pingPeriodMs / 4;
    if (!alarm.isDue(this.subscriptionActiveMs, patienceMs)) return;
    this.unsubscribe();
    this.subscriptionActiveMs = alarm.nowMs;
    let hasWorked = false;
    this.subscription = watch.dial("pubsub", {
      onFailure: () => {
        // One that has worked is replaced at once, since the node's requests for votes come this way.
        if (hasWorked) this.subscriptionActiveMs = -Infinity;
        this.onClose();
      },
      onMessage: (message) => {
        hasWorked = true;
        this.subscriptionActiveMs = alarm.nowMs;
        if (Array.isArray(message) && typeof message[2] === "string") this.hearMessage(message[2]);
      },
    });
    this.subscription?.send([group.commandFor("SUBSCRIBE"), HELLO_CHANNEL], (reply) => {
      if (codeOf(reply) === "NOPERM") watch.complain("refuses SUBSCRIBE with NOPERM");
      // Of two Sentinels that start together, each might otherwise speak before the other listens.
      else this.helloSoon();
    });
  }

  private unsubscribe(): void {
    this.subscription?.close();
    this.subscription = undefined;
  }
}
