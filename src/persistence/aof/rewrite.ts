import type { Engine } from "../../engine/engine.ts";
import type { OpenFile } from "../../platform/files.ts";
import { removeGarbage, replaceFile, temporaryPath } from "../replace-file.ts";
import type { Conditions, Steps } from "../steps.ts";
import type { LogFolder } from "./log-folder.ts";
import { LogWriter, type WriterOwner } from "./log-writer.ts";
import type { Part, Partner } from "./manifest.ts";

/** The data as it is at one instant, from which a log starts. */
export type Base = { readonly format: "rdb" | "aof" } & (
  | {
      /** Calls `onInstant` at that instant, between commands. */
      write(file: OpenFile, onInstant: () => void): Steps;
    }
  /** A synced file in the log's folder that has the data as it is now. */
  | { readonly path: string }
);

export interface RewriteOwner extends WriterOwner {
  readonly conditions: Conditions;
  readonly partner: Partner;
}

/**
 * Builds a new log beside the old one: a base and, if `records`, an increment with all that follows it. The old log
 * goes on meanwhile, so a failure costs nothing and the manifest never names a file that is not whole. Before the
 * manifest changes, the new increment catches up and becomes live: a write then has to be safe in both.
 */
export class Rewrite {
  readonly startedMs: number;
  readonly records: boolean;
  writer: LogWriter | undefined = undefined;
  /** From "live" on, it must not be cancelled while the old log goes on. Once "named", a crash may leave either manifest. */
  phase: "building" | "live" | "named" = "building";
  /** The keyspace's `changeCount` at the base's instant. */
  changeCount = Infinity;
  baseBytes = 0;
  private readonly engine: Engine;
  private readonly folder: LogFolder;
  private readonly owner: RewriteOwner;

  constructor(engine: Engine, folder: LogFolder, records: boolean, owner: RewriteOwner) {
    this.engine = engine;
    this.folder = folder;
    this.records = records;
    this.owner = owner;
    this.startedMs = engine.platform.clock.nowMs();
  }

  /** Without a base, the data must be empty. Afterwards the writer, if there is one, is the caller's to close. */
  *run(base: Base | undefined): Steps {
    const { engine, folder, owner } = this;
    const { platform } = engine;
    const former = folder.readManifest();
    if (former === undefined) yield* folder.writeManifest({ parts: [], partner: owner.partner });
    const basePart = base && folder.nextPart("base", base.format);
    const increment = this.records ? folder.nextPart("incr", "aof") : undefined;
    const parts = [basePart, increment].filter((part) => part !== undefined);
    const temporary = increment && temporaryPath(platform, folder.pathOf(increment.name));
    const file = temporary === undefined ? undefined : platform.files.open(temporary, "create");
    const begin = (): void => {
      this.changeCount = engine.keyspace.changeCount;
      this.writer = file && new LogWriter(engine, file, 0, owner);
    };
    try {
      if (base === undefined) begin();
      else yield* this.writeBase(base, basePart as Part, begin);
      if (increment !== undefined) platform.files.rename(temporary as string, folder.pathOf(increment.name));
      yield* this.catchUp();
      yield* folder.writeManifest({ parts, partner: owner.partner }, () => {
        this.phase = "named";
      });
    } finally {
      if (this.writer === undefined) file?.close();
      if (temporary !== undefined) removeGarbage(platform.files, temporary);
      if (this.phase !== "named") for (const { name } of parts) removeGarbage(platform.files, folder.pathOf(name));
    }
    if (!engine.config.values["aof-disable-auto-gc"]) folder.collect(former?.parts ?? []);
  }

  private *writeBase(base: Base, { name }: Part, onInstant: () => void): Steps {
    const { platform } = this.engine;
    if ("path" in base) {
      platform.files.rename(base.path, this.folder.pathOf(name));
      onInstant();
    } else {
      yield* replaceFile(platform, this.folder.pathOf(name), (file) => base.write(file, onInstant));
    }
    this.baseBytes = this.folder.sizeOf(name);
  }

  private *catchUp(): Steps {
    const { writer, engine, owner } = this;
    if (writer === undefined) return;
    // The first round syncs the bulk, while no reply waits for it.
    for (const phase of ["building", "live"] as const) {
      const { offset } = engine.effects;
      this.phase = phase;
      writer.hurry(offset);
      yield owner.conditions.until(() => writer.syncedOffset >= offset || writer.failure !== undefined);
      if (writer.failure !== undefined) throw writer.failure;
    }
  }
}
