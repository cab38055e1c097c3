import { accessing } from "../../engine/config/config-file.ts";
import { ConfigError } from "../../engine/config/option.ts";
import type { Engine } from "../../engine/engine.ts";
import { parseFields } from "./records.ts";

const FORMAT = 1;

/** A small JSON file that is replaced whole, and is on disk when `write` returns. */
export class StateFile<State extends object> {
  readonly path: string;
  /** Why the last write failed, if it did. */
  failure: string | undefined = undefined;
  private readonly engine: Engine;

  constructor(engine: Engine, path: string) {
    this.engine = engine;
    this.path = path;
  }

  /** Undefined if there is no such file. Throws a `ConfigError` if it cannot be understood. */
  read(isState: (value: unknown) => value is State): State | undefined {
    const { path } = this;
    const { files } = this.engine.platform;
    if (!files.exists(path)) return undefined;
    const { format, ...state } = parseFields(accessing(() => files.read(path).toString().trim()));
    if (format === FORMAT && isState(state)) return state;
    const fault = typeof format === "number" && format > FORMAT ? "is from a later version" : "is damaged";
    throw new ConfigError(`${path} ${fault}. Without it, this server would start as a stranger to its group`);
  }

  /** Returns whether it has worked. */
  write(state: State): boolean {
    const { platform, log } = this.engine;
    try {
      accessing(() =>
        platform.files.replace(this.path, Buffer.from(`${JSON.stringify({ format: FORMAT, ...state })}\n`)),
      );
      this.failure = undefined;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      if (this.failure === undefined) log.warning(`Could not save ${this.path}: ${error.message}`);
      this.failure = error.message;
    }
    return this.failure === undefined;
  }
}

export function randomId({ platform }: Engine): string {
  return platform.randomBytes(8).toString("hex");
}
