import { Alarm } from "../platform/alarm.ts";
import type { Address } from "./address.ts";
import { correctReplicas, reinstatePrimary } from "./corrections.ts";
import { DataNode } from "./data-node.ts";
import { Candidacy, mayVote, type Vote, votesNeeded } from "./election.ts";
import { bestReplica, Failover } from "./failover.ts";
import type { Member } from "./member.ts";
import type { GroupSettings } from "./options.ts";
import { Peer } from "./peer.ts";
import { Repointing } from "./repointing.ts";
import type { Sentinel } from "./sentinel.ts";
import type { StoredGroup } from "./state/stored.ts";
import { Voting } from "./voting.ts";

const MAX_REPLICAS = 1024;

/** One monitored primary with its replicas and its other Sentinels. Every decision about them is made in `review`. */
export class Group {
  readonly sentinel: Sentinel;
  readonly name: string;
  readonly settings: GroupSettings;
  /** From a command's name in upper case to what the group's servers call it. */
  readonly renames: Map<string, string>;
  readonly alarm: Alarm;
  readonly voting: Voting;
  primary: DataNode;
  replicas: DataNode[];
  peers: Peer[];
  /** The epoch of the failover that chose the primary. */
  configEpoch: number;
  /** When this process learned who the primary is. */
  switchedMs: number;
  /** Our last. */
  vote: Vote;
  /** Defined while the primary is objectively down: that is, in the view of a quorum. */
  downSinceMs: number | undefined = undefined;
  failover: Failover | undefined = undefined;
  repointing: Repointing | undefined = undefined;
  private candidacy = new Candidacy();

  constructor(sentinel: Sentinel, stored: StoredGroup) {
    this.sentinel = sentinel;
    this.name = stored.name;
    this.settings = stored.settings;
    this.renames = stored.renames;
    this.configEpoch = stored.configEpoch;
    this.vote = { epoch: stored.voteEpoch, leader: undefined };
    this.alarm = new Alarm(sentinel.engine.platform, () => this.review());
    this.switchedMs = this.alarm.nowMs;
    this.voting = new Voting(this);
    this.primary = new DataNode(this, stored.primary, "master");
    this.replicas = stored.replicas.map((address) => new DataNode(this, address, "slave"));
    this.peers = stored.peers.map(({ id, address }) => new Peer(this, id, address));
  }

  get members(): Member[] {
    return [this.primary, ...this.replicas, ...this.peers];
  }

  get downAfterMs(): number {
    return this.settings["down-after-milliseconds"];
  }

  commandFor(name: string): string {
    return this.renames.get(name) ?? name;
  }

  announce(event: string, message: string): void {
    this.sentinel.announce(event, message, this);
  }

  /** Takes up a change of the periods. */
  retime(): void {
    this.alarm.soon();
    for (const { watch } of this.members) watch.retime();
  }

  discoverReplica(address: Address): void {
    const { sentinel, primary } = this;
    sentinel.names.learn(address, () => {
      const isStale = this.primary !== primary || sentinel.groups.get(this.name) !== this;
      if (isStale || !sentinel.names.allows(address) || this.replicas.length >= MAX_REPLICAS) return;
      if (primary.isAt(address) || this.replicas.some((replica) => replica.isAt(address))) return;
      const replica = new DataNode(this, address, "slave");
      this.replicas.push(replica);
      replica.announce("+slave");
      sentinel.stateFile.saveSoon();
    });
  }

  /** Answers a request for our vote with the last that is on disk. A leader at work helps nobody to overtake it. */
  considerVote(candidate: string, epoch: number): Vote {
    const { sentinel } = this;
    sentinel.raiseEpoch(epoch, this);
    const isFree = !this.failover?.isLeading && mayVote(this.vote, this.configEpoch, epoch);
    if (isFree && this.castVote(candidate, epoch)) this.giveWay();
    return this.vote;
  }

  /** Returns false, and has logged why, if our own vote cannot be stored. */
  startFailover(isForced: boolean): boolean {
    const { sentinel } = this;
    const epoch = sentinel.epoch + 1;
    if (!Number.isSafeInteger(epoch)) {
      sentinel.engine.log.warning(`No failover can begin: epoch ${sentinel.epoch} is the last`);
      return false;
    }
    sentinel.raiseEpoch(epoch, this);
    this.primary.announce("+try-failover");
    if (!this.castVote(sentinel.id, epoch)) return false;
    this.repointing = undefined;
    this.failover = new Failover(this, epoch, isForced);
    this.alarm.soon();
    return true;
  }

  abandonFailover(reason: "not-elected" | "no-good-slave" | "slave-timeout" | "master-is-back"): void {
    this.failover = undefined;
    this.primary.announce(`-failover-abort-${reason}`);
    this.candidacy.noteFailure(this.alarm.nowMs, this.settings["failover-timeout"], this.sentinel.chance());
    this.alarm.soon();
  }

  /** Leaves the failover to another Sentinel. */
  giveWay(): void {
    if (this.failover !== undefined) this.abandonFailover("not-elected");
    this.candidacy.giveWay(this.alarm.nowMs, this.settings["failover-timeout"], this.sentinel.chance());
  }

  /** Our failover has made a primary. Clients hear of it now, and need not wait for the other replicas. */
  promote(replica: DataNode, epoch: number): void {
    replica.announce("+promoted-slave");
    this.primary.announce("+failover-state-reconf-slaves");
    this.switchTo(replica, epoch, "leader");
    this.sentinel.crashIfAsked("crash-after-promotion");
    this.repointing = new Repointing(this);
  }

  /** Takes up another Sentinel's configuration. */
  adopt(address: Address, configEpoch: number, from: Peer): void {
    if (this.primary.isAt(address)) {
      this.configEpoch = configEpoch;
      if (this.failover !== undefined && this.failover.epoch <= configEpoch) this.abandonFailover("not-elected");
      return this.sentinel.stateFile.saveSoon();
    }
    from.announce("+config-update-from");
    const known = this.replicas.find((replica) => replica.isAt(address));
    this.switchTo(known ?? new DataNode(this, address, "master"), configEpoch, "observer");
  }

  /** Forgets the replicas and the other Sentinels, and any failover. Votes and epochs stay. */
  reset(): void {
    for (const member of this.members) member.dismiss();
    this.primary = new DataNode(this, this.primary.address, "master");
    this.replicas = [];
    this.peers = [];
    this.beginAnew();
    this.primary.announce("+reset-master");
  }

  stop(): void {
    this.alarm.stop();
    for (const member of this.members) member.dismiss();
  }

  private review(): void {
    const { members, sentinel } = this;
    this.voting.review();
    for (const member of members) member.attend();
    if (sentinel.tilt.check()) return;
    for (const member of members) member.judge();
    this.judgeObjectively();
    if (this.failover === undefined) this.considerStanding();
    const { failover, primary } = this;
    const epoch = failover?.isLeading === false ? failover.epoch : undefined;
    for (const peer of this.peers) {
      if (primary.isDown || epoch !== undefined) peer.inquire(epoch);
      else peer.endInquiry();
    }
    if (failover !== undefined) return failover.review();
    if (this.repointing?.review()) this.repointing = undefined;
    reinstatePrimary(this);
    correctReplicas(this);
  }

  private judgeObjectively(): void {
    const { primary, alarm, settings } = this;
    if (!primary.isDown) this.candidacy.noteRecovery();
    const count = primary.isDown ? 1 + this.peers.filter((peer) => !alarm.hasPassed(peer.agreesUntilMs)).length : 0;
    const isDown = count >= settings.quorum;
    if (isDown === (this.downSinceMs !== undefined)) return;
    this.downSinceMs = isDown ? alarm.nowMs : undefined;
    if (isDown) primary.announce("+odown", `#quorum ${count}/${settings.quorum}`);
    else primary.announce("-odown");
  }

  private considerStanding(): void {
    const { downSinceMs, peers, sentinel, settings } = this;
    if (downSinceMs === undefined) return;
    const voters = peers.filter(({ isReachable }) => isReachable);
    const rank = voters.filter(({ id }) => id < sentinel.id).length;
    const hasVoters = voters.length + 1 >= votesNeeded(settings.quorum, peers.length + 1);
    const best = bestReplica(this, -Infinity, false);
    const isHopeful = hasVoters && best !== undefined && (!this.voting.isManaged || this.voting.couldWin(best));
    if (!this.alarm.hasPassed(this.candidacy.standsAtMs(downSinceMs, rank, isHopeful))) return;
    if (!this.startFailover(false)) this.abandonFailover("not-elected");
  }

  /** A vote that does not reach the disk is not cast. If it has after all, it only keeps us from voting. */
  private castVote(leader: string, epoch: number): boolean {
    const last = this.vote;
    this.vote = { epoch, leader };
    const isCast = this.sentinel.stateFile.save();
    if (isCast) this.announce("+vote-for-leader", `${leader} ${epoch}`);
    else this.vote = last;
    return isCast;
  }

  private switchTo(primary: DataNode, configEpoch: number, role: "leader" | "observer"): void {
    const { sentinel, name, primary: old } = this;
    this.primary = primary;
    this.configEpoch = configEpoch;
    this.replicas = [...this.replicas.filter((replica) => replica !== primary), old];
    this.beginAnew();
    for (const node of [primary, old]) node.noteNewKind();
    sentinel.stateFile.save();
    const addresses = [old, primary].flatMap(({ host, address }) => [host, `${address.port}`]);
    this.announce("+switch-master", [name, ...addresses].join(" "));
    for (const replica of this.replicas) replica.announce("+slave");
    sentinel.scripts.add(this.settings["client-reconfig-script"], [name, role, "start", ...addresses]);
    for (const node of [primary, old]) node.askInfo();
    for (const member of this.members) member.helloSoon();
  }

  private beginAnew(): void {
    this.switchedMs = this.alarm.nowMs;
    this.downSinceMs = this.failover = this.repointing = undefined;
    this.candidacy = new Candidacy();
    for (const peer of this.peers) peer.endInquiry();
  }
}
