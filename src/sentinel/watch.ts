import { ConfigError } from "../engine/config/option.ts";
import { OutgoingTls } from "../engine/tls.ts";
import { Alarm } from "../platform/alarm.ts";
import { hostOf } from "../platform/network.ts";
import { CommandError } from "../protocol/errors.ts";
import { Link, type LinkOwner, type LinkReply, type LinkWord } from "../protocol/link.ts";
import { shortIdOf } from "../replication/in-sync/sentinel-hello.ts";
import type { Address } from "./address.ts";
import type { Member } from "./member.ts";
import type { Sentinel } from "./sentinel.ts";

const FIRST_REDIAL_MS = 10;
const MIN_LINK_TIMEOUT_MS = 1000;
const MAX_PENDING_PER_MEMBER = 100;
/** A server that answers PING with one of these is alive. */
const SIGNS_OF_LIFE = ["PONG", "LOADING", "MASTERDOWN", "NOTINSYNC"];

/** A reply's first word. The rest of an error may repeat what was sent, which may be a secret. */
export function codeOf(reply: LinkReply): string {
  const text = reply instanceof CommandError ? reply.message : String(reply);
  return /^[A-Z]{1,20}\b/.exec(text)?.[0] ?? "something unexpected";
}

/** Keeps a connection to one server, and pings it. The groups that know the same Sentinel share one. */
export class Watch {
  readonly address: Address;
  readonly members: Member[] = [];
  /** Our end's address. Defined while the connection is open. */
  localIp: string | undefined = undefined;
  openedMs = -Infinity;
  /** Since when a sign of life is owed: from the first ping without one, or from the loss of the connection. */
  silentSinceMs: number | undefined;
  lastReplyMs: number;
  lastSignOfLifeMs: number;
  pendingCount = 0;
  /** Whether the last ping was refused for want of a login. A new connection is then no better until it is answered. */
  isLockedOut = false;
  /** For a Sentinel: its `Member.isWilling`. */
  isWilling: boolean | undefined = undefined;
  private link: Link | undefined = undefined;
  private dialedMs = -Infinity;
  private failureCount = 0;
  private pingSentMs = -Infinity;
  private isPinging = false;
  private lastComplaint = "";
  private readonly alarm: Alarm;
  private readonly sentinel: Sentinel;

  constructor(sentinel: Sentinel, address: Address) {
    this.sentinel = sentinel;
    this.address = address;
    this.alarm = new Alarm(sentinel.engine.platform, () => this.review());
    this.silentSinceMs = this.lastReplyMs = this.lastSignOfLifeMs = this.alarm.nowMs;
    sentinel.names.learn(address, () => this.alarm.soon());
  }

  get isOpen(): boolean {
    return this.localIp !== undefined;
  }

  /** Whether what is sent again and again may be sent now. */
  get hasRoom(): boolean {
    return this.isOpen && this.pendingCount < MAX_PENDING_PER_MEMBER * this.members.length;
  }

  /** Silence counts from a ping, so a frozen server is found out up to this much later than `down-after-milliseconds`. */
  get pingPeriodMs(): number {
    return Math.min(this.sentinel.timings["ping-period"], this.downAfterMs / 2);
  }

  private get downAfterMs(): number {
    return this.members.reduce((least, { group }) => Math.min(least, group.downAfterMs), Infinity);
  }

  join(member: Member): void {
    this.members.push(member);
    this.retime();
  }

  leave(member: Member): void {
    this.members.splice(this.members.indexOf(member), 1);
    if (this.members.length > 0) return;
    this.alarm.stop();
    this.link?.close();
  }

  /** Takes up a change of the periods. */
  retime(): void {
    this.alarm.soon();
  }

  /** Without an open connection, and if it fails meanwhile, there is no reply. */
  send(words: readonly LinkWord[], onReply?: (reply: LinkReply) => void): void {
    if (!this.isOpen) return;
    this.pendingCount++;
    this.link?.send(words, (reply) => {
      this.pendingCount--;
      onReply?.(reply);
    });
  }

  /** Opens another connection to the server, and logs in. Undefined if there is no way to yet. */
  dial(purpose: "cmd" | "pubsub", owner: LinkOwner): Link | undefined {
    const { engine, names, id } = this.sentinel;
    const { group, credentials } = this.members[0];
    const host = names.ipOf(this.address);
    // The server may have come back at another IP address, which the next attempt will then have.
    names.learn(this.address, () => {});
    if (host === undefined) return undefined;
    try {
      const tls = engine.config.values["tls-replication"] ? engine.feature(OutgoingTls).context : undefined;
      const endpoint = { host, port: this.address.port };
      const localAddress = engine.config.values["bind-source-addr"] || undefined;
      const timeoutMs = this.linkTimeoutMs;
      const link = new Link(engine.platform, engine.pool, { endpoint, tls, localAddress, timeoutMs, owner });
      if (credentials.length > 0) link.send([group.commandFor("AUTH"), ...credentials], () => {});
      link.send([group.commandFor("CLIENT"), "SETNAME", `sentinel-${shortIdOf(id)}-${purpose}`], () => {});
      return link;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      this.complain(`cannot be reached: ${error.message}`);
      return undefined;
    }
  }

  /** Closes the connection. Another follows. */
  hangUp(): void {
    const wasOpen = this.isOpen;
    this.link?.close();
    this.link = this.localIp = this.isWilling = undefined;
    this.pendingCount = 0;
    this.isPinging = false;
    this.silentSinceMs ??= this.alarm.nowMs;
    this.alarm.soon();
    if (wasOpen) for (const member of this.members) member.onClose();
  }

  /** Logs what is wrong with the server, unless that was the last thing logged. */
  complain(complaint: string): void {
    const { host, port } = this.address;
    if (complaint !== this.lastComplaint) this.sentinel.engine.log.warning(`${host} port ${port} ${complaint}`);
    this.lastComplaint = complaint;
  }

  private get linkTimeoutMs(): number {
    return Math.max(this.downAfterMs, MIN_LINK_TIMEOUT_MS);
  }

  private review(): void {
    const { alarm, link, pingPeriodMs } = this;
    if (link === undefined) {
      const delayMs = Math.min(FIRST_REDIAL_MS * 2 ** this.failureCount, pingPeriodMs);
      if (alarm.isDue(this.dialedMs, delayMs)) this.connect();
      return;
    }
    link.timeoutMs = this.linkTimeoutMs;
    if (!this.isOpen || !alarm.isDue(this.pingSentMs, pingPeriodMs)) return;
    if (!this.isPinging) return this.ping();
    // Only the connection may be dead, and a new one can show that before the server counts as down.
    const agedMs = this.openedMs + this.sentinel.timings["min-link-reconnect-period"];
    if (alarm.hasPassed(Math.max(agedMs, this.pingSentMs + this.downAfterMs / 2))) this.hangUp();
  }

  private connect(): void {
    this.dialedMs = this.alarm.nowMs;
    this.failureCount++;
    this.link = this.dial("cmd", {
      onConnect: ({ localAddress }) => {
        this.localIp = hostOf(localAddress);
        this.openedMs = this.alarm.nowMs;
        for (const member of this.members) member.onOpen();
        this.ping();
        this.alarm.soon();
      },
      onFailure: ({ reason }) => {
        this.sentinel.engine.log.debug(`No connection to ${this.address.host} port ${this.address.port}: ${reason}`);
        this.hangUp();
      },
    });
  }

  private ping(): void {
    this.isPinging = true;
    this.pingSentMs = this.alarm.nowMs;
    this.silentSinceMs ??= this.pingSentMs;
    this.send([this.members[0].group.commandFor("PING")], (reply) => this.hearPong(codeOf(reply)));
  }

  private hearPong(code: string): void {
    const { nowMs } = this.alarm;
    this.isPinging = false;
    this.lastReplyMs = nowMs;
    this.isLockedOut = code === "NOAUTH";
    if (SIGNS_OF_LIFE.includes(code)) {
      // It has recovered, so the same trouble would be news again.
      if (this.silentSinceMs !== this.pingSentMs) this.lastComplaint = "";
      this.lastSignOfLifeMs = nowMs;
      this.silentSinceMs = undefined;
      this.failureCount = 0;
    } else {
      this.complain(`answers PING with ${code}`);
    }
    for (const member of this.members) member.onPong(code);
    // Our password may become right, and is sent only on a new connection.
    if (this.isLockedOut) this.hangUp();
    else if (nowMs >= this.pingSentMs + this.pingPeriodMs) this.alarm.soon();
  }
}
