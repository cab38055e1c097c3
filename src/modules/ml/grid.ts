import {
  type Arguments,
  type Block,
  CommandError,
  type DataType,
  defineType,
  type Memory,
  type ModuleCall,
  type Slice,
} from "../../module-api/index.ts";
import { toFinite } from "./common.ts";

/** Doubles, row after row: a matrix, the centres of clusters, or a regression's intercept and coefficients. */
export class Grid {
  readonly rows: number;
  readonly columns: number;
  private readonly block: Block;

  constructor(memory: Memory, rows: number, columns: number) {
    this.rows = rows;
    this.columns = columns;
    this.block = memory.allocate(rows * columns * Float64Array.BYTES_PER_ELEMENT);
  }

  /** Good until the command returns. */
  get cells(): Float64Array {
    return this.block.float64;
  }

  fill(next: () => number): this {
    const { cells } = this;
    for (let i = 0; i < cells.length; i++) cells[i] = next();
    return this;
  }
}

/** In Redis-ML's layout. */
export function defineGridType(name: string): DataType<Grid> {
  return defineType({
    name,
    version: 0,
    sizeOf: () => 0,
    save({ rows, columns, cells }, out) {
      out.unsigned(rows);
      out.unsigned(columns);
      for (let i = 0; i < cells.length; i++) out.double(cells[i]);
    },
    load(input, memory) {
      const [rows, columns] = [input.unsigned(), input.unsigned()];
      if (rows * columns !== input.remaining || input.remaining === 0) throw new Error("its size is wrong");
      return new Grid(memory, rows, columns).fill(() => input.double());
    },
  });
}

/** Stores the rest of the arguments at the key, and replies. */
export function setGrid(
  call: ModuleCall,
  key: Slice,
  type: DataType<Grid>,
  rows: number,
  columns: number,
  args: Arguments,
): void {
  if (rows * columns !== args.remaining)
    throw new CommandError(`ERR ${rows} times ${columns} numbers are needed, not ${args.remaining}`);
  call.create(key, type, (memory) => new Grid(memory, rows, columns).fill(() => toFinite(args.next())));
  call.reply.ok();
}
