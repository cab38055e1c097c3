import type { Arguments } from "../engine/arguments.ts";
import type { Call } from "../engine/call.ts";
import type { Engine } from "../engine/engine.ts";
import type { LongTask } from "../engine/suspension.ts";
import { CommandError } from "../protocol/errors.ts";
import { textsOf } from "./byte-strings.ts";
import { CommandWords } from "./command-words.ts";
import { errorTable, isCounted } from "./error-tables.ts";
import { ServerField, sealedGlobals, strictTable } from "./globals.ts";
import { library } from "./library/library.ts";
import { standardGlobals } from "./library/standard.ts";
import { Linker } from "./linker.ts";
import { LuaReply } from "./lua-reply.ts";
import { type ApiHost, basicApi, EVAL_API, fullApi } from "./redis-api.ts";
import { ResultWriter } from "./result-writer.ts";
import { LuaError } from "./runtime/errors.ts";
import { HeapWatch } from "./runtime/heap-watch.ts";
import { Machine, VALUE_BYTES } from "./runtime/machine.ts";
import { toText } from "./runtime/numbers.ts";
import { Table } from "./runtime/table.ts";
import {
  beforeZeroByte,
  firstOf,
  type LuaFunction,
  NO_VALUES,
  type Results,
  SUSPENDED,
  typeName,
  type Value,
} from "./runtime/values.ts";
import type { Script } from "./script.ts";
import { ScriptRun } from "./script-run.ts";
import { ScriptShapes } from "./script-shapes.ts";

/** How long a script that has made the server busy runs between two turns of the event loop. */
const SLICE_MS = 2;
/** The words before the keys, as in "EVALSHA sha numkeys". */
const FIRST_KEY = 3;
const NOT_ENOUGH_MEMORY = new CommandError("ERR not enough memory");

export function killCommandOf(kind: Script["kind"]): string {
  return kind === "script" ? "SCRIPT KILL" : "FUNCTION KILL";
}

export function busyErrorOf(kind: Script["kind"]): CommandError {
  return new CommandError(
    `BUSY Redis is busy running a script. You can only call ${killCommandOf(kind)} or SHUTDOWN NOSAVE.`,
  );
}

/** A script that has passed `busy-reply-threshold`, as other clients can see it. */
export interface BusyScript {
  readonly run: ScriptRun;
  readonly command: Arguments;
  /** By `platform.clock`. */
  readonly startMs: number;
  isKilled: boolean;
}

/** An instance's Lua: one machine, with separate globals for scripts and for functions. */
export class Interpreter implements ApiHost {
  readonly engine: Engine;
  readonly machine: Machine;
  readonly reply: LuaReply;
  readonly commandWords: CommandWords;
  run: ScriptRun | undefined = undefined;
  busy: BusyScript | undefined = undefined;
  private readonly linker: Linker;
  private readonly shapes: ScriptShapes;
  private readonly scriptGlobals: Table;
  private readonly keys: ServerField;
  private readonly argv: ServerField;
  private readonly functionGlobals: Table;
  /** When the present stretch of work first asked for the time, which spares a short script the clock. */
  private startMs = Number.NaN;
  private allowedMs = Infinity;
  private thresholdMs = Infinity;

  constructor(engine: Engine) {
    this.engine = engine;
    this.machine = new Machine(new HeapWatch(engine.platform, () => engine.memory.headroomBytes), () =>
      this.isTimeUp(),
    );
    this.linker = new Linker(this.machine);
    this.shapes = new ScriptShapes(this.linker);
    this.reply = new LuaReply(this.machine);
    this.commandWords = new CommandWords(this.machine, engine.commands);
    const standard = standardGlobals(this.machine, this.linker, engine.platform.randomBytes(4).readInt32LE());
    const api = fullApi(this);
    this.scriptGlobals = sealedGlobals({
      KEYS: false,
      ARGV: false,
      redis: library({ ...api, ...EVAL_API }),
      ...standard,
    });
    this.keys = new ServerField(this.scriptGlobals, "KEYS");
    this.argv = new ServerField(this.scriptGlobals, "ARGV");
    this.functionGlobals = sealedGlobals({ redis: library(api), ...standard });
    engine.config.watch("busy-reply-threshold", (thresholdMs) => {
      this.thresholdMs = thresholdMs || Infinity;
    });
  }

  /** `isKept` says whether it will stay in the cache until that is flushed. */
  compileScript(text: string, isKept: boolean): LuaFunction {
    this.machine.heap.reset(isKept);
    const chunk = { text, source: "@user_script", standsAlone: true, fixedGlobals: this.scriptGlobals };
    const loader = isKept ? this.linker : this.shapes;
    return compiled(loader.load(chunk, this.scriptGlobals), "ERR Error compiling script (new function)");
  }

  /** Runs a library's code, which sees no global but a small `redis`, with `register` as `register_function`. */
  loadLibrary(text: string, register: LuaFunction, timeoutMs: number): void {
    const { functionGlobals } = this;
    this.machine.heap.reset(true);
    const chunk = { text, source: "@user_function", standsAlone: true, fixedGlobals: undefined };
    const main = compiled(this.linker.load(chunk, functionGlobals), "ERR Error compiling function");
    const failure = (reason: string) => new CommandError(`ERR Error registering functions: ${reason}`);
    const { entries } = functionGlobals;
    functionGlobals.entries = ["redis", strictTable({ register_function: register, ...basicApi(this) }).freeze()];
    this.allow(timeoutMs);
    try {
      if (this.machine.start(main, functionGlobals, NO_VALUES) !== SUSPENDED) return;
      this.machine.abandon();
      throw failure("ERR FUNCTION LOAD timeout");
    } catch (thrown) {
      throw thrown instanceof LuaError ? failure(messageOf(thrown.value)) : thrown;
    } finally {
      functionGlobals.entries = entries;
    }
  }

  /** Runs a script or function for a command such as EVALSHA, and replies, now or later. */
  execute(call: Call, args: Arguments, script: Script, keyCount: number, isReadOnlyCommand: boolean): void {
    const run = new ScriptRun(script, call, args, isReadOnlyCommand, this.reply);
    // The commands that it calls are logged in its place.
    call.hasPropagated = true;
    this.machine.heap.reset(script.kind === "function");
    if (!this.machine.tryToAllocate(args.byteLength + args.count * VALUE_BYTES)) throw NOT_ENOUGH_MEMORY;
    const keys = textsOf(args, FIRST_KEY, FIRST_KEY + keyCount);
    const argv = textsOf(args, FIRST_KEY + keyCount, args.count);
    if (keyCount > 0) this.commandWords.expect(keys[0], args.at(FIRST_KEY));
    this.run = run;
    this.reply.protocol = 2;
    this.allow(this.thresholdMs);
    let outcome: Results | LuaError;
    try {
      outcome = this.start(script, new Table(keys), new Table(argv));
    } catch (thrown) {
      outcome = this.failure(thrown);
    }
    if (outcome === SUSPENDED) call.continueLater(this.becomeBusy(run, args.copy()));
    else this.finish(run, args, outcome);
  }

  private start({ kind, main }: Script, keys: Table, argv: Table): Results {
    if (kind === "function") return this.machine.start(main, this.functionGlobals, [keys, argv]);
    this.keys.set(keys);
    this.argv.set(argv);
    return this.machine.start(main, this.scriptGlobals, NO_VALUES);
  }

  private allow(durationMs: number): void {
    this.startMs = Number.NaN;
    // What is replayed has run before, and must end the same way however slow this machine is.
    this.allowedMs = this.engine.keyspace.isReplaying ? Infinity : durationMs;
  }

  private isTimeUp(): boolean {
    const nowMs = this.engine.platform.clock.nowMs();
    if (Number.isNaN(this.startMs)) this.startMs = nowMs;
    return nowMs - this.startMs >= this.allowedMs;
  }

  private becomeBusy(run: ScriptRun, command: Arguments): LongTask {
    const { kind, name } = run.script;
    const { startMs } = this;
    const elapsedMs = Math.round(this.engine.platform.clock.nowMs() - startMs);
    this.engine.log.warning(
      `Slow script ${name} is still running after ${elapsedMs} ms. ${killCommandOf(kind)} may stop it.`,
    );
    const busy = { run, command, startMs, isKilled: false };
    this.busy = busy;
    return { busyError: busyErrorOf(kind), resume: () => this.resume(busy) };
  }

  private resume({ run, command, isKilled }: BusyScript): boolean {
    const { machine } = this;
    let outcome: Results | LuaError;
    if (isKilled) {
      machine.abandon();
      this.engine.log.notice(`Script ${run.script.name} was killed`);
      outcome = new LuaError(errorTable("ERR Script killed by user with SCRIPT KILL..."), machine.site);
    } else {
      this.allow(SLICE_MS);
      try {
        outcome = machine.proceed();
      } catch (thrown) {
        outcome = this.failure(thrown);
      }
    }
    if (outcome === SUSPENDED) return false;
    this.finish(run, command, outcome);
    return true;
  }

  /** Anything but a Lua error is a bug, and is thrown on. */
  private failure(thrown: unknown): LuaError {
    if (thrown instanceof LuaError) return thrown;
    this.release();
    throw thrown;
  }

  private release(): void {
    this.run = undefined;
    this.busy = undefined;
    this.keys.set(false);
    this.argv.set(false);
    this.commandWords.forget();
  }

  private finish({ script, caller }: ScriptRun, args: Arguments, outcome: Results | LuaError): void {
    this.release();
    const writer = new ResultWriter(caller, this.reply.protocol);
    const value = outcome instanceof LuaError ? outcome.value : firstOf(outcome);
    if (outcome instanceof LuaError) {
      const { source, line } = outcome.site;
      const message = `${messageOf(value)} script: ${script.name}, on ${source}:${line}.`;
      writer.error(message, value instanceof Table && isCounted(value));
    } else {
      writer.write(value);
      if (!(value instanceof Table) || typeof value.get("err") !== "string") return;
    }
    const command = this.engine.commands.resolveAll(args);
    if (command !== undefined) command.stats.failed++;
  }
}

function compiled(main: LuaFunction | string, complaint: string): LuaFunction {
  if (typeof main === "string") throw new CommandError(`${complaint}: ${main}`);
  return main;
}

/** With its error code. */
function messageOf(error: Value): string {
  const text = error instanceof Table ? toText(error.get("err")) : undefined;
  if (error instanceof Table) return beforeZeroByte(text ?? "ERR unknown error");
  return beforeZeroByte(`ERR ${toText(error) ?? (typeof error === "boolean" ? error : typeName(error))}`);
}
