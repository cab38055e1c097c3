import {
  type Arguments,
  CommandError,
  type DataType,
  type KeySpec,
  type ModuleCall,
  type ModuleCommand,
  type Slice,
  toDouble,
  WRONG_TYPE,
} from "../../module-api/index.ts";

const NOT_FINITE = new CommandError("ERR value is not a finite number");
export const OVERFLOW = new CommandError("ERR the result would not be a finite number");

export const readsKey = (index: number): KeySpec => ({ index, flags: ["ro", "access"] });
export const READS: Pick<ModuleCommand, "flags" | "keys"> = { flags: ["readonly"], keys: [readsKey(1)] };
export const WRITES: Pick<ModuleCommand, "flags" | "keys"> = {
  flags: ["write", "denyoom"],
  keys: [{ index: 1, flags: ["rw", "update"] }],
};

export function toFinite(text: Slice): number {
  const value = toDouble(text, NOT_FINITE);
  if (!Number.isFinite(value)) throw NOT_FINITE;
  return value;
}

export function checkResult(value: number): number {
  if (!Number.isFinite(value)) throw OVERFLOW;
  return value;
}

/** The model at the next argument. As in Redis-ML, a missing key is of the wrong type. */
export function readModel<Model>(call: ModuleCall, args: Arguments, type: DataType<Model>): Model {
  const model = call.read(args.next(), type);
  if (model === undefined) throw WRONG_TYPE;
  return model;
}

export function expectFeatures(args: Arguments, count: number): void {
  if (args.remaining !== count) throw new CommandError(`ERR the model takes ${count} features, not ${args.remaining}`);
}
