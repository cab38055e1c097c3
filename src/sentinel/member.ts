import type { LinkReply, LinkWord } from "../protocol/link.ts";
import type { Address } from "./address.ts";
import type { Group } from "./group.ts";
import { formatHello, HELLO_CHANNEL } from "./hello.ts";
import type { Watch } from "./watch.ts";

/** A primary, a replica or another Sentinel, as one group sees it. */
export abstract class Member {
  readonly group: Group;
  readonly watch: Watch;
  /** Defined while it is subjectively down: that is, in this Sentinel's own view. */
  downSinceMs: number | undefined = undefined;
  /** Silence before this is not held against it. */
  protected judgedFromMs: number;
  private helloSentMs = -Infinity;

  constructor(group: Group, watch: Watch) {
    this.group = group;
    this.watch = watch;
    this.judgedFromMs = group.alarm.nowMs;
    watch.join(this);
    group.alarm.soon();
  }

  abstract get kind(): "master" | "slave" | "sentinel";
  abstract get name(): string;
  /** The arguments of AUTH, if it needs any. */
  abstract get credentials(): string[];
  /** Whether it takes part in failover without lost writes. Undefined until it has said so on this connection. */
  abstract get isWilling(): boolean | undefined;

  get address(): Address {
    return this.watch.address;
  }

  /** As it is announced. */
  get host(): string {
    return this.group.sentinel.names.announced(this.address);
  }

  get isDown(): boolean {
    return this.downSinceMs !== undefined;
  }

  get isReachable(): boolean {
    return this.watch.isOpen && !this.isDown;
  }

  /** When it counts as down although it answers. */
  protected get unfitAtMs(): number {
    return Infinity;
  }

  isAt(address: Address | undefined): boolean {
    return this.group.sentinel.names.areSame(this.address, address);
  }

  /** As events name it. */
  describe(): string {
    const { primary, name } = this.group;
    const own = `${this.kind} ${this.name} ${this.host} ${this.address.port}`;
    return this.kind === "master" ? own : `${own} @ ${name} ${primary.host} ${primary.address.port}`;
  }

  announce(event: string, details?: string): void {
    this.group.announce(event, details === undefined ? this.describe() : `${this.describe()} ${details}`);
  }

  send(command: string, args: readonly LinkWord[], onReply?: (reply: LinkReply) => void): void {
    this.watch.send([this.group.commandFor(command), ...args], onReply);
  }

  helloSoon(): void {
    this.helloSentMs = -Infinity;
    this.group.alarm.soon();
  }

  /** The part of a review that only informs and asks, and so goes on in TILT. */
  attend(): void {
    const { group, watch } = this;
    const { sentinel, alarm, primary, configEpoch } = group;
    const { id, epoch, settings } = sentinel;
    if (watch.localIp === undefined || !alarm.isDue(this.helloSentMs, sentinel.timings["publish-period"])) return;
    if (!watch.hasRoom || sentinel.stateFile.savedEpoch < epoch) return;
    this.helloSentMs = alarm.nowMs;
    const hello = formatHello({
      sender: { host: settings["announce-ip"] || watch.localIp, port: sentinel.announcedPort },
      id,
      epoch,
      groupName: group.name,
      primary: { host: primary.host, port: primary.address.port },
      configEpoch,
    });
    this.send("PUBLISH", [HELLO_CHANNEL, hello]);
  }

  judge(): void {
    const { alarm, downAfterMs } = this.group;
    const silentSinceMs = Math.max(this.watch.silentSinceMs ?? alarm.nowMs, this.judgedFromMs);
    const isDown = alarm.hasPassed(Math.min(silentSinceMs + downAfterMs, this.unfitAtMs));
    if (isDown === this.isDown) return;
    this.downSinceMs = isDown ? alarm.nowMs : undefined;
    this.announce(isDown ? "+sdown" : "-sdown");
  }

  onOpen(): void {
    this.helloSoon();
  }

  onClose(): void {
    this.group.alarm.soon();
  }

  onPong(_code: string): void {
    if (this.isDown) this.group.alarm.soon();
  }

  dismiss(): void {
    this.watch.leave(this);
  }
}
