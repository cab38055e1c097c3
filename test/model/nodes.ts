import type { State } from "./checker.ts";
import type { Rules } from "./rules.ts";
import { isMajority, NO_RECORD, OPEN, sizeOf, type Voters } from "./voters.ts";

export const [IDLE, CLAIMING, STORING, SERVING] = [0, 1, 2, 3];
/** What a node has lost. With its file it can prove that its first life is over; without, it is a stranger. */
export const [NOTHING, DATA, FOLDER] = [0, 1, 2];
export const MAX_WRITES = 4;

/** Beside the writes that a replica has acknowledged: it has shaken hands in this epoch. */
const LINKED = 0x80;

/**
 * The data nodes of one group. Each method is one atomic step of node `n`, or of the primary `p`. A log is a set of
 * writes, which are numbered in the order made. Node n has the ID n in its first life, and n + count in its second.
 */
export class Nodes {
  readonly count: number;
  readonly phase: Uint8Array;
  /** The record in its file, which it knows to be chosen. */
  readonly own: Uint8Array;
  readonly lost: Uint8Array;
  readonly log: Uint8Array;
  /** By write: the stamp of the newest record under which a client has been told of it. */
  readonly toldUnder: Uint8Array;
  private readonly disk: Uint8Array;
  /** The node that it replicates, plus 1. */
  private readonly link: Uint8Array;
  /** While CLAIMING: the epoch, and the newest record heard of. */
  private readonly epoch: Uint8Array;
  private readonly newest: Uint8Array;
  private readonly proposed: Uint8Array;
  /** What a replica needs in order to join: all that the primary won with, or has committed since. */
  private readonly base: Uint8Array;
  /** By primary, then ID. */
  private readonly acknowledged: Uint8Array[];
  private readonly voters: Voters;
  private readonly rules: Rules;

  constructor(state: State, rules: Rules, voters: Voters, count: number) {
    this.rules = rules;
    this.voters = voters;
    this.count = count;
    this.phase = state.bytes(count);
    this.own = state.bytes(count);
    this.lost = state.bytes(count);
    this.log = state.bytes(count);
    this.toldUnder = state.bytes(MAX_WRITES);
    this.disk = state.bytes(count);
    this.link = state.bytes(count);
    this.epoch = state.bytes(count);
    this.newest = state.bytes(count);
    this.proposed = state.bytes(count);
    this.base = state.bytes(count);
    this.acknowledged = Array.from({ length: count }, () => state.bytes(2 * count));
  }

  idOf(n: number): number {
    return this.lost[n] !== NOTHING && this.rules.newLife ? n + this.count : n;
  }

  /** The IDs of the first lives that ended with this loss. */
  endedBy(loss: number): number {
    let ids = 0;
    for (let n = 0; n < this.count; n++) if (this.lost[n] === loss) ids |= 1 << n;
    return ids;
  }

  /** Anybody may be told to become primary at any time: by an election, a stale Sentinel or an operator. */
  claim(n: number, epoch: number): boolean {
    const { rules } = this;
    if (epoch <= this.voters.epochOf(this.own[n]) || (this.phase[n] === SERVING && !rules.claimAgain)) return false;
    this.stop(n, rules.dropPrimary, rules.dropReplicas);
    this.phase[n] = CLAIMING;
    this.epoch[n] = epoch;
    this.newest[n] = this.own[n];
    if (this.own[n] === NO_RECORD) this.voters.askAllKnown(n);
    return true;
  }

  getPromise(n: number, v: number): boolean {
    const { voters } = this;
    if (this.phase[n] !== CLAIMING || !voters.promise(v, this.epoch[n])) return false;
    voters.agree(v, n);
    this.newest[n] = voters.newer(this.newest[n], voters.held[v]);
    return true;
  }

  /**
   * Proposes the first record of its epoch. `toggled` are the voters that it adds or removes, against the rule.
   * After an open record, any `replicas` may be members, whatever they have.
   */
  decide(n: number, isMixed: boolean, toggled = 0, replicas = 0): boolean {
    if (this.phase[n] !== CLAIMING) return false;
    const { voters, rules } = this;
    const newest = this.newest[n];
    const founders = rules.fixFounders ? voters.asked(n) : voters.known();
    const listed = newest === NO_RECORD ? founders : voters.of(newest);
    const agreeing = voters.agreeing(n);
    if (rules.majority ? !isMajority(agreeing, listed) : agreeing === 0) return false;
    if (newest === NO_RECORD && rules.foundWithAll && (listed & ~agreeing) !== 0) return false;
    if (isMixed && voters.members[newest] !== OPEN) return false;
    const self = 1 << this.idOf(n);
    let members = voters.members[newest];
    if (voters.isOpen(newest)) members = isMixed ? OPEN : self | replicas;
    else if (rules.resume && (members & ~this.endedBy(DATA)) === 0) members = self;
    else if (rules.membersOnly && !(members & self)) return false;
    this.proposed[n] = voters.proposeFirst(this.epoch[n], members, listed ^ toggled);
    this.phase[n] = STORING;
    this.epoch[n] = this.newest[n] = 0;
    voters.forgetAnswers(n);
    return true;
  }

  /** The voter gets a request to store the record, and its proposer, if that still waits, the answer. */
  deliver(record: number, v: number): boolean {
    if (!this.voters.store(v, record)) return false;
    for (let n = 0; n < this.count; n++) if (this.proposed[n] === record) this.voters.agree(v, n);
    return true;
  }

  /** Acts on its proposal's being chosen. */
  adopt(n: number): boolean {
    const { voters, rules } = this;
    const record = this.proposed[n];
    if (record === NO_RECORD) return false;
    const isHasty = voters.isOpen(record) ? !rules.openFirst : this.phase[n] === STORING && !rules.storeFirst;
    if (!isHasty && !isMajority(voters.agreeing(n), voters.of(record))) return false;
    if (this.phase[n] === STORING) this.base[n] = this.log[n];
    this.phase[n] = SERVING;
    this.own[n] = record;
    this.proposed[n] = NO_RECORD;
    voters.forgetAnswers(n);
    if (voters.isOpen(record)) this.stop(n);
    return true;
  }

  changeMembers(p: number, members: number): boolean {
    if (!this.mayPropose(p)) return false;
    const { voters } = this;
    const last = this.proposed[p] || this.own[p];
    if (members === voters.members[last] || (members !== OPEN && !(members & (1 << this.idOf(p))))) return false;
    const needed = LINKED | (this.rules.caughtUp ? this.base[p] : 0);
    const joiners = members & ~voters.members[last];
    for (let id = 0; id < 2 * this.count; id++)
      if (joiners & (1 << id) && (needed & ~this.acknowledged[p][id]) !== 0) return false;
    return this.propose(p, last, members, voters.of(last));
  }

  changeVoters(p: number, toggled: number): boolean {
    if (!this.mayPropose(p)) return false;
    const last = this.proposed[p] || this.own[p];
    const listed = this.voters.of(last) ^ toggled;
    return listed !== 0 && this.propose(p, last, this.voters.members[last], listed);
  }

  /** A primary that claims again goes on taking writes, and holds their replies. */
  write(p: number, write: number): boolean {
    if (this.phase[p] === IDLE) return false;
    this.log[p] |= 1 << write;
    return true;
  }

  /** Lets out the replies, to writes and to reads, that reveal what every awaited replica has acknowledged. */
  commit(p: number): boolean {
    if (this.phase[p] !== SERVING) return false;
    const { voters, rules } = this;
    const chosen = voters.members[this.own[p]];
    const next = voters.isOpen(this.proposed[p]) ? chosen : voters.members[this.proposed[p]];
    const awaited = (chosen & next) | (rules.waitForLeaver ? chosen : 0) | (rules.waitForJoiner ? next : 0);
    let writes = this.log[p];
    for (let id = 0; rules.hold && id < 2 * this.count; id++)
      if (awaited & (1 << id) && id !== this.idOf(p)) writes &= this.acknowledged[p][id];
    if (writes === 0) return false;
    if (rules.syncFirst) this.disk[p] = this.log[p];
    this.base[p] |= writes;
    for (let write = 0; write < MAX_WRITES; write++)
      if (writes & (1 << write)) this.toldUnder[write] = Math.max(this.toldUnder[write], voters.stamp[this.own[p]]);
    return true;
  }

  /** Anybody may be told to replicate anybody at any time. */
  follow(n: number, p: number): boolean {
    const { voters, own } = this;
    const isOpen = voters.isOpen(own[p]);
    if (!isOpen && !this.offersData(p)) return false;
    if (this.rules.fence && voters.epochOf(own[p]) < voters.epochOf(own[n])) return false;
    this.stop(n);
    own[n] = voters.newer(own[n], own[p]);
    if (isOpen) return true;
    this.link[n] = p + 1;
    this.acknowledged[p][this.idOf(n)] |= LINKED;
    return true;
  }

  /** Gets its primary's log, by the stream or a full sync, and acknowledges it. */
  receive(n: number): boolean {
    const p = this.link[n] - 1;
    if (p < 0 || !this.offersData(p)) return false;
    const { log } = this;
    if (this.rules.history || sizeOf(log[n]) !== sizeOf(log[p])) log[n] = log[p];
    if (this.rules.syncFirst) this.disk[n] = log[n];
    this.acknowledged[p][this.idOf(n)] = LINKED | log[p];
    return true;
  }

  /** A node that is not managed does as Redis does, and can end up with any data. */
  beOverwritten(n: number): boolean {
    if (!this.voters.isOpen(this.own[n])) return false;
    this.log[n] = this.disk[n] = 0;
    return true;
  }

  /** A crash with the log synced before each acknowledgement. */
  restart(n: number): boolean {
    const wasServing = this.phase[n] === SERVING;
    this.stepDown(n);
    this.log[n] = this.disk[n];
    if (!wasServing || this.rules.claimOnRestart) return true;
    this.phase[n] = SERVING;
    this.base[n] = this.log[n];
    return true;
  }

  /** A crash without such a log, a move to another group or, for FOLDER, a new disk. */
  lose(n: number, loss: number): boolean {
    if (this.lost[n] !== NOTHING) return false;
    this.stop(n);
    this.lost[n] = loss;
    this.log[n] = this.disk[n] = 0;
    if (loss === FOLDER) this.own[n] = NO_RECORD;
    return true;
  }

  /** Gives up its claim or its place as primary. A replica keeps its link, which it could make again at once. */
  stepDown(n: number): boolean {
    this.stop(n, false);
    return true;
  }

  /** With no faults: every voter gets the proposal, and the node adopts it. */
  finishProposal(n: number): boolean {
    for (let v = 0; v < this.voters.count; v++) this.deliver(this.proposed[n], v);
    return this.adopt(n);
  }

  /** What the node has acknowledged can still reach its primary. */
  private stop(n: number, dropsPrimary = true, dropsReplicas = true): void {
    this.phase[n] = IDLE;
    this.epoch[n] = this.newest[n] = this.proposed[n] = this.base[n] = 0;
    for (let id = 0; id < 2 * this.count; id++) this.acknowledged[n][id] = 0;
    this.voters.forgetAnswers(n);
    if (dropsPrimary) this.link[n] = 0;
    for (let other = 0; dropsReplicas && other < this.count; other++)
      if (this.link[other] === n + 1) this.link[other] = 0;
  }

  private offersData(p: number): boolean {
    return this.phase[p] === SERVING || !this.rules.winnerOnly;
  }

  private mayPropose(p: number): boolean {
    return this.phase[p] === SERVING && (this.proposed[p] === NO_RECORD || !this.rules.oneChange);
  }

  private propose(p: number, last: number, members: number, listed: number): boolean {
    this.proposed[p] = this.voters.proposeAfter(last, members, listed);
    this.voters.forgetAnswers(p);
    return true;
  }
}
