import type { Database } from "../keyspace/database.ts";
import type { Keyspace } from "../keyspace/keyspace.ts";
import type { ModuleBox, StoredType } from "../keyspace/module-formats.ts";
import { NO_EXPIRY, type Records } from "../keyspace/records.ts";
import { ValueType } from "../keyspace/values.ts";
import { type Handle, NONE } from "../memory/heap.ts";
import type { Int64 } from "../memory/int64.ts";
import { Slice } from "../memory/slice.ts";
import type { DataType } from "../module-api/data-type.ts";
import type { Memory } from "../module-api/memory.ts";
import type { FieldList } from "../structures/field-list.ts";
import type { Budget } from "../structures/storage.ts";
import { type Allowance, Blocks } from "./blocks.ts";
import { FieldLoader, FieldSaver } from "./fields.ts";

/** An estimate saves the whole value, so a large one is measured only after so many bytes' worth of edits. */
const MEASURED_BYTES_PER_EDIT = 256;
/** JavaScript takes about twice what the saved fields do. */
const ESTIMATE_FACTOR = 2;

/** A module's object in the keyspace. */
export class Box implements ModuleBox {
  readonly encoding = "raw";
  readonly type: HostedType;
  readonly value: unknown;
  private readonly blocks: Blocks | undefined;
  private externalBytes = 0;
  private editsUntilEstimate = 0;

  constructor(type: HostedType, value: unknown, blocks: Blocks | undefined) {
    this.type = type;
    this.value = value;
    this.blocks = blocks;
    this.measure();
  }

  get bytes(): number {
    return this.externalBytes + (this.blocks?.bytes ?? 0);
  }

  /** To be called after each change. */
  measure(): void {
    const { declared } = this.type;
    if (declared.sizeOf !== undefined) return this.report(declared.sizeOf(this.value));
    if (this.editsUntilEstimate-- > 0) return;
    const { byteLength } = this.type.fieldsOf(this.value);
    this.editsUntilEstimate = Math.floor(byteLength / MEASURED_BYTES_PER_EDIT);
    this.report(Math.max(0, byteLength - (this.blocks?.bytes ?? 0)) * ESTIMATE_FACTOR);
  }

  copy(): Box {
    const { type } = this;
    const copy = type.load(type.fieldsOf(this.value), type.version);
    // A value that has shrunk may load as plain bytes.
    return copy instanceof Box ? copy : new Box(type, copy.copy(), undefined);
  }

  relocate(cursor: number, budget: Budget): number {
    return this.blocks?.relocate(cursor, budget) ?? 0;
  }

  release(budget?: Budget): boolean {
    this.report(0);
    return this.blocks?.release(budget) ?? true;
  }

  private report(bytes: number): void {
    if (bytes === this.externalBytes) return;
    if (!(bytes >= 0 && bytes < Infinity)) throw new RangeError(`sizeOf gave ${bytes}`);
    this.type.allowance.heap.externalBytes += Math.ceil(bytes) - this.externalBytes;
    this.externalBytes = Math.ceil(bytes);
  }
}

/** One of a module's types in one instance. It puts values into records, and takes them out. */
export class HostedType implements StoredType {
  readonly name: string;
  readonly version: number;
  readonly declared: DataType<unknown>;
  readonly allowance: Allowance;
  private readonly index: number;
  private readonly records: Records;

  constructor(declared: DataType<unknown>, keyspace: Keyspace, allowance: Allowance) {
    this.name = declared.name;
    this.version = declared.version;
    this.declared = declared;
    this.allowance = allowance;
    this.index = keyspace.modules.types.push(this) - 1;
    this.records = keyspace.records;
  }

  saverOf(record: Handle): () => FieldList {
    const value = valueIn(this.records, record);
    return () => this.fieldsOf(value);
  }

  fieldsOf(value: unknown): FieldList {
    const saver = new FieldSaver();
    this.declared.save(value, saver);
    return saver.fields;
  }

  toRecord(fields: FieldList, version: number, key: Slice, expiry: Int64): Handle {
    const { records } = this;
    const loaded = this.load(fields, version);
    if (loaded instanceof Box) return records.createBoxed(key, ValueType.Module, loaded, expiry);
    return this.fill(records.format(NONE, key, ValueType.Module, 1 + loaded.length, expiry), loaded);
  }

  load(fields: FieldList, version: number): Box | Slice {
    const loader = new FieldLoader(fields, version);
    return this.build((memory) => {
      const value = this.declared.load(loader, memory);
      loader.end();
      return value;
    });
  }

  build(make: (memory: Memory) => unknown): Box | Slice {
    const blocks = new Blocks(this.allowance);
    let box: Box | undefined;
    try {
      const value = make(blocks);
      if (value instanceof Slice) return blocks.bytes > 0 ? value.copy() : value;
      box = new Box(this, value, blocks);
      return box;
    } finally {
      if (box === undefined) blocks.release();
    }
  }

  /** `old` is what `edit` returned for the key. */
  store(db: Database, key: Slice, old: Handle, value: Box | Slice): Handle {
    const { records } = this;
    const expiry = old === NONE ? NO_EXPIRY : records.exactExpiry(old);
    if (value instanceof Box) return db.createBoxed(key, old, ValueType.Module, value, expiry);
    // Bytes on the heap may be those of the value that is about to be freed.
    const bytes = old !== NONE && value.region.buffer instanceof SharedArrayBuffer ? value.copy() : value;
    return this.fill(db.create(key, old, ValueType.Module, 1 + bytes.length, expiry), bytes);
  }

  private fill(record: Handle, bytes: Slice): Handle {
    const { region, start } = this.records.value(record);
    region.view.setUint8(start, this.index);
    bytes.copyTo(region, start + 1);
    return record;
  }
}

/** The record is of the type Module. */
function valueIn(records: Records, record: Handle): unknown {
  if (records.isBoxed(record)) return (records.boxed(record) as Box).value;
  const bytes = records.value(record);
  bytes.start++;
  return bytes;
}

/** Undefined if the record has any other type. */
export function typedValue<Value>(
  { records, modules }: Keyspace,
  record: Handle,
  type: DataType<Value>,
): Value | undefined {
  if (records.type(record) !== ValueType.Module) return undefined;
  if (records.isBoxed(record)) {
    const box = records.boxed(record) as Box;
    return box.type.declared === type ? (box.value as Value) : undefined;
  }
  const bytes = records.value(record);
  const index = bytes.region.view.getUint8(bytes.start++);
  return (modules.types[index] as HostedType).declared === type ? (bytes as Value) : undefined;
}
