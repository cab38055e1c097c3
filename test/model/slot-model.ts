import { type Model, State } from "./checker.ts";
import type { Rules } from "./rules.ts";
import { Budget, range } from "./steps.ts";

/** Failovers, claims heard by gossip, timeouts and the tool's repeats have no bound. */
export interface SlotBounds {
  writes: number;
  migrates: number;
  /** How many entries of each shard's log may be uncommitted at once. */
  depth: number;
}

const [FOREIGN, OWNED, MIGRATING, IMPORTING] = [0, 1, 2, 3];
/** What the resharding tool does next, in the order of `redis-cli --cluster reshard`. */
const [SET_IMPORTING, SET_MIGRATING, MOVE_KEYS, SET_TARGET, SET_SOURCE, DONE] = [0, 1, 2, 3, 4, 5];
/** Output that waits for an entry: its kind, plus the number of the write, the tool's step or the MIGRATE. */
const [TO_WRITER, TO_TOOL, ASK, COPY, COPIED] = [0x10, 0x20, 0x30, 0x40, 0x50];
const ABSENT = 0;

/**
 * A shard as the group model shows it to be: what is committed stays, and a failover keeps any prefix of the rest and
 * sends none of its output. Entry 0 is the committed state of one slot with one key; later ones are uncommitted.
 */
class Shard {
  readonly slot: Uint8Array;
  readonly value: Uint8Array;
  /** On the source, whether the key is marked. On the target, the highest stamp taken. */
  readonly transit: Uint8Array;
  private readonly output: Uint8Array;
  private readonly last: Uint8Array;

  constructor(state: State, depth: number) {
    this.slot = state.bytes(depth + 1);
    this.value = state.bytes(depth + 1);
    this.transit = state.bytes(depth + 1);
    this.output = state.bytes(depth + 1);
    this.last = state.bytes(1);
  }

  get tip(): number {
    return this.last[0];
  }

  get isFull(): boolean {
    return this.tip === this.slot.length - 1;
  }

  append(output: number, slot = this.slot[this.tip], value = this.value[this.tip], transit = this.transit[this.tip]) {
    if (this.isFull) return false;
    this.set(++this.last[0], output, slot, value, transit);
    return true;
  }

  /** Commits the oldest entry, and returns its output. */
  commit(): number {
    const output = this.output[1];
    for (let i = 0; i < this.tip; i++)
      this.set(i, i && this.output[i + 1], this.slot[i + 1], this.value[i + 1], this.transit[i + 1]);
    this.set(this.last[0]--, 0, 0, 0, 0);
    return output;
  }

  /** The new primary commits the entries that it has before it serves. */
  failOver(kept: number, keepsMoves: boolean): boolean {
    if (kept > this.tip) return false;
    while (this.tip > kept) this.set(this.last[0]--, 0, 0, 0, 0);
    while (this.tip > 0) this.commit();
    if (!keepsMoves && this.slot[0] === MIGRATING) this.slot[0] = OWNED;
    if (!keepsMoves && this.slot[0] === IMPORTING) this.slot[0] = FOREIGN;
    return true;
  }

  private set(entry: number, output: number, slot: number, value: number, transit: number): void {
    this.output[entry] = output;
    this.slot[entry] = slot;
    this.value[entry] = value;
    this.transit[entry] = transit;
  }
}

/** One slot on its way from a source shard to a target shard, while clients set and delete its key. */
class Migration {
  readonly source: Shard;
  readonly target: Shard;
  /** By write, from write 0, which made the key. */
  private readonly written: Uint8Array;
  private readonly lastAcknowledged: Uint8Array;
  /** Whether some client has been sent ASK. It may act on that at any later time. */
  private readonly wasAsked: Uint8Array;
  private readonly tool: Uint8Array;
  /** By MIGRATE: the value sent plus 1. It may arrive at any later time, also from a primary deposed since. */
  private readonly sent: Uint8Array;
  /** The MIGRATE that the source's primary is running, and whether the target has answered it. */
  private readonly running: Uint8Array;
  private readonly isCopied: Uint8Array;
  private readonly rules: Rules;

  constructor(state: State, rules: Rules, bounds: SlotBounds) {
    this.rules = rules;
    this.source = new Shard(state, bounds.depth);
    this.target = new Shard(state, bounds.depth);
    this.written = state.bytes(bounds.writes + 2);
    this.lastAcknowledged = state.bytes(1);
    this.wasAsked = state.bytes(1);
    this.tool = state.bytes(1);
    this.sent = state.bytes(bounds.migrates + 2);
    this.running = state.bytes(1);
    this.isCopied = state.bytes(1);
    this.source.slot[0] = OWNED;
    this.source.value[0] = this.written[0] = 1;
  }

  write(shard: Shard, write: number, value: number): boolean {
    const slot = shard.slot[shard.tip];
    const isServed =
      shard === this.source
        ? this.sourceServes(shard.tip) && (this.running[0] === 0 || !this.rules.lend)
        : slot === OWNED || (slot === IMPORTING && this.wasAsked[0] === 1);
    if (!isServed || !shard.append(TO_WRITER + write, slot, value)) return false;
    this.written[write] = value;
    return true;
  }

  redirect(): boolean {
    const { source } = this;
    if (source.slot[source.tip] !== MIGRATING || this.sourceHolds(source.tip)) return false;
    return source.append(this.heldIf(this.rules.holdAsk, ASK, source));
  }

  /** The tool sends its next command, or the same again after a lost reply. */
  runTool(): boolean {
    const { source, target } = this;
    const step = this.tool[0];
    const reply = TO_TOOL + step;
    if (step === SET_IMPORTING) return target.append(reply, IMPORTING);
    if (step === SET_MIGRATING) return source.append(reply, source.slot[source.tip] === FOREIGN ? FOREIGN : MIGRATING);
    if (step === SET_TARGET) return target.append(reply, OWNED);
    if (step === DONE || this.sourceHolds(source.tip)) return false;
    if (step === SET_SOURCE) return source.append(reply, FOREIGN);
    return source.append(this.heldIf(this.rules.holdCount, reply, source));
  }

  /** The number stands for the stamp, since epochs and offsets only rise. */
  startMigrate(number: number): boolean {
    const { source, rules } = this;
    const { tip } = source;
    if (this.tool[0] !== MOVE_KEYS || this.running[0] !== 0 || !this.sourceHolds(tip) || source.isFull) return false;
    this.running[0] = number;
    const copy = this.heldIf(rules.markFirst, COPY + number, source);
    return source.append(copy, source.slot[tip], source.value[tip], rules.mark ? 1 : 0);
  }

  restore(number: number): boolean {
    const { target, rules } = this;
    if (this.sent[number] === 0 || target.slot[target.tip] !== IMPORTING) return false;
    if (rules.stamp && number <= target.transit[target.tip]) return false;
    const value = this.sent[number] - 1;
    if (!target.append(this.heldIf(rules.holdRestore, COPIED + number, target), IMPORTING, value, number)) return false;
    this.sent[number] = 0;
    return true;
  }

  finishMigrate(): boolean {
    const { source } = this;
    return this.isCopied[0] === 1 && source.append(0, source.slot[source.tip], ABSENT, 0) && this.endMigrate();
  }

  endMigrate(): boolean {
    this.running[0] = this.isCopied[0] = 0;
    return true;
  }

  /** Config epochs rise without consensus, so any claim, however stale, can come with the highest. Its shard must vouch. */
  hearClaim(shard: Shard): boolean {
    const slot = shard.slot[shard.tip];
    if (slot === FOREIGN || slot === IMPORTING) return false;
    const isVouched = (shard === this.source ? this.target : this.source).slot[0] === OWNED;
    return (isVouched || !this.rules.keepKeys) && shard.append(0, FOREIGN, ABSENT, 0);
  }

  commit(shard: Shard): boolean {
    if (shard.tip === 0) return false;
    const value = shard.value[1];
    this.send(shard.commit(), value);
    return true;
  }

  failOver(shard: Shard, kept: number): boolean {
    return shard.failOver(kept, this.rules.logSlots) && (shard === this.target || this.endMigrate());
  }

  /** Whichever entries survive, a client must find the last acknowledged write or a later one. */
  loss(writeCount: number): string | undefined {
    const { source, target } = this;
    for (let s = 0; s <= source.tip; s++) {
      const isAtSource = this.sourceServes(s);
      if (isAtSource && this.isStale(source.value[s], writeCount)) return this.lossAt("source");
      for (let t = 0; t <= target.tip; t++)
        if ((!isAtSource || target.slot[t] === OWNED) && this.isStale(target.value[t], writeCount))
          return this.lossAt("target");
    }
    return undefined;
  }

  /** The tool is run again to the end. Service is back once the target alone owns the slot, and takes a write. */
  recover(write: number, migrate: number): boolean {
    const { source, target } = this;
    this.endMigrate();
    for (let round = SET_IMPORTING; round < DONE; round++) {
      this.commitAll();
      if (this.startMigrate(migrate) && this.commitAll() && this.restore(migrate) && this.commitAll())
        this.finishMigrate();
      this.commitAll();
      this.runTool();
    }
    this.commitAll();
    if (source.slot[0] !== FOREIGN || target.slot[0] !== OWNED) return false;
    return this.write(target, write, write + 1) && this.commitAll() && this.lastAcknowledged[0] === write;
  }

  private commitAll(): boolean {
    while (this.commit(this.source) || this.commit(this.target));
    return true;
  }

  private sourceHolds(entry: number): boolean {
    return this.source.value[entry] !== ABSENT || this.source.transit[entry] === 1;
  }

  private sourceServes(entry: number): boolean {
    const slot = this.source.slot[entry];
    return slot === OWNED || (slot === MIGRATING && this.sourceHolds(entry));
  }

  private isStale(value: number, writeCount: number): boolean {
    for (let write = this.lastAcknowledged[0]; write <= writeCount; write++)
      if (this.written[write] === value) return false;
    return true;
  }

  private lossAt(shard: string): string {
    return `the ${shard} may serve the key without write ${this.lastAcknowledged[0]}`;
  }

  /** Returns the output for the shard's next entry to hold or, with the rule off, sends it now. */
  private heldIf(isHeld: boolean, output: number, shard: Shard): number {
    if (isHeld || shard.isFull) return output;
    this.send(output, shard.value[shard.tip]);
    return 0;
  }

  private send(output: number, value: number): void {
    const number = output & 0xf;
    const kind = output - number;
    if (kind === TO_WRITER) this.lastAcknowledged[0] = Math.max(this.lastAcknowledged[0], number);
    else if (kind === TO_TOOL && this.tool[0] === number) this.tool[0]++;
    else if (kind === ASK) this.wasAsked[0] = 1;
    else if (kind === COPY) this.sent[number] = value + 1;
    else if (kind === COPIED && this.running[0] === number) this.isCopied[0] = 1;
  }
}

export function slotModel(bounds: SlotBounds, rules: Rules): Model {
  const state = new State();
  const migration = new Migration(state, rules, bounds);
  const writes = new Budget(state, bounds.writes);
  const migrates = new Budget(state, bounds.migrates);
  const stepsOf = (name: string, shard: Shard) => [
    ...writes.step(`the ${name} takes SET`, () => migration.write(shard, writes.used + 1, writes.used + 2)),
    ...writes.step(`the ${name} takes DEL`, () => migration.write(shard, writes.used + 1, ABSENT)),
    { name: `the ${name} commits an entry`, run: () => migration.commit(shard) },
    { name: `the ${name} hears a higher claim to the slot`, run: () => migration.hearClaim(shard) },
    ...range(bounds.depth + 1).map((kept) => ({
      name: `the ${name} fails over, keeping ${kept} uncommitted entries`,
      run: () => migration.failOver(shard, kept),
    })),
  ];
  const steps = [
    ...stepsOf("source", migration.source),
    ...stepsOf("target", migration.target),
    { name: "the tool sends its next command", run: () => migration.runTool() },
    { name: "the source answers ASK", run: () => migration.redirect() },
    ...migrates.step("MIGRATE starts", () => migration.startMigrate(migrates.used + 1)),
    ...range(bounds.migrates).map((i) => ({ name: `copy ${i + 1} arrives`, run: () => migration.restore(i + 1) })),
    { name: "MIGRATE deletes the key", run: () => migration.finishMigrate() },
    { name: "MIGRATE times out", run: () => migration.endMigrate() },
  ];
  return {
    state,
    steps,
    loss: () => migration.loss(writes.used),
    recovers: () => migration.recover(writes.used + 1, migrates.used + 1),
  };
}
