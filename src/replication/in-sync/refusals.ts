import type { Engine } from "../../engine/engine.ts";
import type { Restriction } from "../../engine/restrictions.ts";
import { CommandError } from "../../protocol/errors.ts";

function allButStale(message: string): Restriction {
  return { error: new CommandError(message), refusesWrites: true, alsoRefuses: (command) => !command.has("stale") };
}

const WAITING = {
  claiming: allButStale("MASTERDOWN This primary waits for a majority of its voters. See in_sync_reason in INFO."),
  refused: allButStale("MASTERDOWN This node may lack acknowledged writes, and cannot be the primary."),
};
/** Sentinels take MASTERDOWN for a sign of life. */
const UNFIT: Restriction = {
  error: new CommandError("NOTINSYNC This node may lack acknowledged writes, and cannot be the primary."),
  refusesWrites: false,
  alsoRefuses: (command) => command.name === "ping",
};
const UNSAVED: Restriction = {
  error: new CommandError("MISCONF in-sync.json cannot be written. See the server's log."),
  refusesWrites: true,
};

/** What a node refuses while it may not serve. */
export class Refusals {
  private waiting: keyof typeof WAITING | undefined = undefined;
  private isUnsaved = false;
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
  }

  get isAny(): boolean {
    return this.waiting !== undefined || this.isUnsaved;
  }

  set(waiting: keyof typeof WAITING | undefined, isUnsaved: boolean): void {
    const { restrictions, keyspace } = this.engine;
    if (waiting === this.waiting && isUnsaved === this.isUnsaved) return;
    // With its data as it was, it can follow the next primary without a full sync.
    keyspace.expiryPauses += Number(waiting !== undefined) - Number(this.waiting !== undefined);
    this.waiting = waiting;
    this.isUnsaved = isUnsaved;
    restrictions.set(WAITING, waiting && WAITING[waiting]);
    restrictions.set(UNFIT, waiting === "refused" ? UNFIT : undefined);
    restrictions.set(UNSAVED, isUnsaved ? UNSAVED : undefined);
  }
}
