import { POSTPONED } from "../../engine/admission.ts";
import type { Call } from "../../engine/call.ts";
import type { Engine } from "../../engine/engine.ts";
import { NONE } from "../../memory/heap.ts";
import type { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import { Budget, type Job } from "../../structures/storage.ts";
import { LinkCache } from "./link-cache.ts";
import { Migration, type MigrationRequest, type Outcome } from "./migration.ts";

const ALREADY_MOVING = new CommandError("TRYAGAIN Another MIGRATE is moving one of the keys");
const NEEDS_COMMIT = new CommandError(
  "ERR MIGRATE out of this slot has to wait for the in-sync replicas, which a transaction cannot. Use it alone",
);
const TRANSACTION_SLICE_UNITS = 65_536;

interface Caller {
  readonly call: Call;
  readonly isMuted: boolean;
}

/** The MIGRATE commands that are under way. */
export class Migrations implements Job {
  private readonly links: LinkCache;
  /** Those that run beside other commands, with who waits for each. */
  private readonly running = new Map<Migration, Caller>();
  private inTransaction: Migration | undefined = undefined;
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
    this.links = new LinkCache(engine);
    engine.scheduler.addJob(this);
    engine.onStop(() => {
      for (const migration of [this.inTransaction, ...this.running.keys()]) migration?.close();
    });
  }

  get hasWork(): boolean {
    // The files may be closed by then, so a deletion would not last.
    if (this.engine.isStopped) return false;
    for (const migration of this.running.keys()) if (migration.hasWork) return true;
    return false;
  }

  isSending(key: Slice): boolean {
    for (const migration of this.running.keys()) if (migration.names(key)) return true;
    return false;
  }

  /** For a handler that has written no reply. All the keys exist, or are marked. */
  start(call: Call, request: MigrationRequest): void {
    const { engine } = this;
    const { db } = call;
    // Only a transaction that selects another database gets this far with such a key.
    const records = request.keys.map((key) => db.find(key)).filter((record) => record !== NONE);
    if (records.some((record) => db.keyspace.loans.of(record)?.isExclusive)) throw ALREADY_MOVING;
    const transit = engine.cluster?.transit;
    const isGuarded = !request.isCopy && transit?.isGuarded(request.keys[0]);
    if (isGuarded && !call.mayBlock) throw NEEDS_COMMIT;
    if (!call.mayBlock) return this.suspend(call, request);
    const shipment = isGuarded ? transit?.ship(request.keys[0], request.timeoutMs) : undefined;
    const migration = new Migration(engine, db, this.links, request, () => engine.scheduler.requestTurn(), shipment);
    this.running.set(migration, { call, isMuted: call.client.isMuted });
    call.client.io.hold();
    engine.scheduler.requestTurn();
  }

  step(budget: Budget): void {
    for (const [migration, caller] of [...this.running]) {
      if (budget.isSpent || !migration.hasWork) continue;
      const outcome = migration.step(budget);
      // It goes to the back, so that a huge key does not hold up the others.
      this.running.delete(migration);
      if (outcome === undefined) this.running.set(migration, caller);
      else this.answer(caller, outcome);
    }
  }

  /** A transaction stays one step for everybody else, so they wait, as they do in Redis. */
  private suspend(call: Call, request: MigrationRequest): void {
    const { suspension } = this.engine;
    const migration = new Migration(this.engine, call.db, this.links, request, () => suspension.wake());
    this.inTransaction = migration;
    call.continueLater({
      busyError: POSTPONED,
      resume: () => {
        const outcome = migration.step(new Budget(TRANSACTION_SLICE_UNITS));
        if (outcome === undefined) {
          if (!migration.hasWork) suspension.sleep();
          return false;
        }
        this.inTransaction = undefined;
        if (outcome instanceof CommandError) throw outcome;
        call.reply.status(outcome);
        return true;
      },
    });
  }

  private answer({ call, isMuted }: Caller, outcome: Outcome): void {
    const { gate, dispatcher, platform } = this.engine;
    const { client } = call;
    if (client.io.state !== "open") return;
    client.lastActiveMs = platform.clock.nowMs();
    client.io.release();
    if (outcome instanceof CommandError && client.lastCommand) client.lastCommand.stats.failed++;
    if (isMuted) client.mute();
    if (gate.isOn) gate.holdFrom(client.io);
    if (outcome instanceof CommandError) dispatcher.fail(call, outcome);
    else call.reply.status(outcome);
    client.finishCommand();
  }
}
