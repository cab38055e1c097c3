import { basename, join } from "node:path";
import type { Engine } from "../../engine/engine.ts";
import { fieldsOf, type GroupRecord, isCount, isId, isRecordOrNone } from "./records.ts";
import { randomId, StateFile } from "./state-file.ts";
import { isVoterState, type VoterState } from "./voter.ts";

const NAME = "in-sync.json";

export interface NodeState {
  readonly name: string;
  readonly life: number;
  /** The newest chosen record that it has seen. */
  readonly record?: GroupRecord;
  /** It has heard of a newer record that is not open. */
  readonly isManaged: boolean;
  /** Which data has all that it has acknowledged in this life, if any on disk has. See `Life`. */
  readonly proof?: string;
  readonly voter: VoterState;
  /** These tell apart servers that share a folder. */
  readonly port: number;
  readonly dbfilename: string;
}

function isNodeState(value: unknown): value is NodeState {
  const { name, life, record, isManaged, voter } = fieldsOf(value);
  return isId(name) && isCount(life) && isRecordOrNone(record) && typeof isManaged === "boolean" && isVoterState(voter);
}

/**
 * A node's `in-sync.json`, which is made only when a manager or a managed primary first needs it. Of the servers that
 * share a folder, all but the first have their port in its name.
 */
export class NodeFile {
  /** Undefined until there is a file. */
  state: NodeState | undefined = undefined;
  /** Whether `state` says more than the file does. */
  isStale = false;
  private file: StateFile<NodeState> | undefined = undefined;
  private unlock: (() => void) | undefined = undefined;
  private readonly engine: Engine;
  private readonly hasFolder: boolean;
  private readonly onStale: () => void;

  constructor(engine: Engine, hasFolder: boolean, onStale: () => void) {
    this.onStale = onStale;
    this.engine = engine;
    this.hasFolder = hasFolder;
  }

  /** Why there can be no file, if that is known. */
  get obstacle(): string | undefined {
    if (!this.hasFolder) return "this server has no dir";
    return this.state === undefined && this.file?.failure ? `${NAME} cannot be written` : undefined;
  }

  /** Throws a `ConfigError`. */
  open(): void {
    if (!this.hasFolder) return;
    const { config } = this.engine;
    const { port, dbfilename } = this.owner;
    for (const name of [this.nameWithPort, NAME]) {
      const file = this.fileNamed(name);
      const state = file.read(isNodeState);
      if (state === undefined || (state.port !== port && state.dbfilename !== dbfilename) || !this.take(file)) continue;
      this.state = state;
      break;
    }
    for (const name of ["dir", "dbfilename"] as const) config.watch(name, () => this.follow());
  }

  /** Returns whether there is a file now. */
  create(): boolean {
    if (this.state !== undefined || this.obstacle !== undefined) return this.state !== undefined;
    const { engine } = this;
    const plain = this.fileNamed(NAME);
    if (engine.platform.files.exists(plain.path) || !this.take(plain)) this.file = this.fileNamed(this.nameWithPort);
    const voter = { id: randomId(engine), registers: {} };
    return this.write({ name: randomId(engine), life: 1, isManaged: false, voter, ...this.owner });
  }

  /** For what lets the node do more: it takes effect only if it reaches the disk, which is what is returned. */
  update(changes: Partial<NodeState>): boolean {
    return this.state !== undefined && this.write({ ...this.state, ...changes, ...this.owner });
  }

  /** For what lets it do less: it takes effect in any case, and `isStale` says if it is not on disk. */
  impose(changes: Partial<NodeState>): void {
    if (this.state === undefined || this.update(changes)) return;
    this.state = { ...this.state, ...changes };
    this.isStale = true;
    this.onStale();
  }

  close(): void {
    this.unlock?.();
    this.unlock = undefined;
  }

  private get owner(): Pick<NodeState, "port" | "dbfilename"> {
    const { port, "tls-port": tlsPort, dbfilename } = this.engine.config.values;
    return { port: port || tlsPort, dbfilename };
  }

  private get nameWithPort(): string {
    return `in-sync-${this.owner.port}.json`;
  }

  private fileNamed(name: string): StateFile<NodeState> {
    return new StateFile(this.engine, join(this.engine.config.values.dir, name));
  }

  private take(file: StateFile<NodeState>): boolean {
    const unlock = this.engine.platform.files.lock(`${file.path}.lock`);
    if (unlock === undefined) return false;
    this.close();
    this.unlock = unlock;
    this.file = file;
    return true;
  }

  private write(state: NodeState): boolean {
    if (!this.file?.write(state)) return false;
    this.state = state;
    this.isStale = false;
    return true;
  }

  /** The next start must find it under the new settings. */
  private follow(): void {
    if (this.state === undefined || this.file === undefined) return;
    const file = this.fileNamed(basename(this.file.path));
    if (file.path === this.file.path && this.state.dbfilename === this.owner.dbfilename) return;
    if (file.path !== this.file.path && !this.take(file)) this.file = this.fileNamed(this.nameWithPort);
    this.impose({});
  }
}
