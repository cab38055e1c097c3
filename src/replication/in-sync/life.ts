import { relative } from "node:path";
import type { Engine } from "../../engine/engine.ts";
import type { HistoryPoint } from "../../engine/replication.ts";
import type { DataFiles } from "../../persistence/data-files.ts";
import type { History } from "../history.ts";
import type { NodeFile } from "./node-file.ts";
import { nameOf, type Standing } from "./records.ts";

/**
 * A node's ID stands for data that has all that the node has acknowledged, so it starts a new life whenever some of
 * that may be gone (rule 17). A life outlasts a restart only if the loaded data is what the file's `proof` names:
 *
 *   log <manifest>        the log, for as long as nothing is acknowledged before it is synced there
 *   point <id>:<offset>   the data as it was at a clean shutdown, until the next start
 */
export class Life {
  private isLoaded = false;
  /** What the data was before it was loaded again within this run. */
  private unloaded: string | undefined = undefined;
  /** The effect log's offset since which all acknowledgements have waited for the disk, if they do. */
  private syncedFrom: number | undefined = undefined;
  private readonly engine: Engine;
  private readonly files: DataFiles;
  private readonly file: NodeFile;

  constructor(engine: Engine, files: DataFiles, file: NodeFile) {
    this.engine = engine;
    this.files = files;
    this.file = file;
    files.log.mustSync = () => file.isStale;
    for (const name of ["appendonly", "appendfsync", "no-appendfsync-on-rewrite"] as const)
      engine.config.watch(name, () => this.review());
  }

  /** Undefined while there is no file, or it is not known yet whether the data is whole. */
  get id(): string | undefined {
    const { state, isStale } = this.file;
    return state === undefined || isStale || !this.isLoaded ? undefined : `${state.name}.${state.life}`;
  }

  /** Whether it acknowledges only what is synced (rule 16). A file that could not be changed may still promise that. */
  get syncsFirst(): boolean {
    return this.syncsAlways || this.file.isStale;
  }

  private get syncsAlways(): boolean {
    const { appendonly, appendfsync, "no-appendfsync-on-rewrite": pausesSyncs } = this.engine.config.values;
    return appendonly && appendfsync === "always" && !pausesSyncs;
  }

  private get logProof(): string {
    return `log ${relative(this.engine.config.values.dir, this.files.log.folder.manifestPath)}`;
  }

  standingAt(history: History): Standing | undefined {
    const { id } = this;
    const record = this.file.state?.record;
    if (id === undefined) return undefined;
    if (history.backlog !== undefined) return { id, epoch: record?.epoch ?? 0, offset: history.offset };
    if (this.engine.keyspace.keyCount === 0) return { id, epoch: 0, offset: 0 };
    // A primary counts no offsets while it has no replica, and then has more than any.
    const wasMember = record?.members?.some((member) => nameOf(member) === nameOf(id));
    return { id, epoch: record?.epoch ?? 0, offset: wasMember ? Number.MAX_SAFE_INTEGER : 0 };
  }

  onLoaded(point: HistoryPoint | undefined): void {
    const proof = this.file.state?.proof;
    const isSamePoint = point !== undefined && [proof, this.unloaded].includes(pointProof(point));
    const isWhole = isSamePoint || (proof === this.logProof && this.files.loading?.isWholeLog);
    this.isLoaded = true;
    if (!isWhole) this.renew();
    else if (proof !== this.logProof) this.file.impose({ proof: undefined });
    this.review();
  }

  /** The data is about to be loaded again, or the process ends. */
  onUnloading(point: HistoryPoint | undefined): void {
    this.unloaded = this.isLoaded && point !== undefined ? pointProof(point) : undefined;
    if (this.unloaded !== undefined && this.file.state?.proof === undefined) this.file.update({ proof: this.unloaded });
    this.isLoaded = false;
  }

  renew(): void {
    const { state } = this.file;
    if (state !== undefined) this.file.impose({ life: state.life + 1, proof: undefined });
  }

  /** To be called now and then, since the log takes time to catch up. */
  review(): void {
    const { file, files, engine } = this;
    this.syncedFrom = this.syncsAlways ? (this.syncedFrom ?? engine.effects.offset) : undefined;
    if (file.state === undefined || !this.isLoaded) return;
    if (this.syncedFrom === undefined) {
      if (file.state.proof !== undefined) file.impose({ proof: undefined });
    } else if (file.state.proof === undefined && files.isIdle && files.hasSynced(this.syncedFrom)) {
      file.update({ proof: this.logProof });
    }
  }
}

function pointProof({ id, offset }: HistoryPoint): string {
  return `point ${id}:${offset}`;
}
