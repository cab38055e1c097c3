import { CommandError, defineCommand, type Memory, type ModuleCommand, WRONG_TYPE } from "../../module-api/index.ts";
import { checkResult, READS, readModel, readsKey, toFinite, WRITES } from "./common.ts";
import { defineGridType, Grid, setGrid } from "./grid.ts";

/** The spelling is Redis-ML's. */
const NOT_POSITIVE = new CommandError("ERR Matrix dimentions should be positive");
const CANNOT_ADD = new CommandError("ERR Added matrices dimentions should be equal");
const CANNOT_MULTIPLY = new CommandError("ERR Wrong matrix dimentions b:rows should equal a:cols");
/** A few seconds, during which nothing else runs. */
const MAX_MULTIPLICATIONS = 2 ** 32;
const TOO_MUCH_WORK = new CommandError(`ERR the product needs more than ${MAX_MULTIPLICATIONS} multiplications`);

export const matrixType = defineGridType("RLML_MTRX");

function add(memory: Memory, a: Grid, b: Grid): Grid {
  if (a.rows !== b.rows || a.columns !== b.columns) throw CANNOT_ADD;
  const sum = new Grid(memory, a.rows, a.columns);
  const [left, right, out] = [a.cells, b.cells, sum.cells];
  for (let i = 0; i < out.length; i++) out[i] = checkResult(left[i] + right[i]);
  return sum;
}

function multiply(memory: Memory, a: Grid, b: Grid): Grid {
  if (a.columns !== b.rows) throw CANNOT_MULTIPLY;
  if (a.rows * a.columns * b.columns > MAX_MULTIPLICATIONS) throw TOO_MUCH_WORK;
  const product = new Grid(memory, a.rows, b.columns);
  const [left, right, out] = [a.cells, b.cells, product.cells];
  const width = b.columns;
  // In this order, the innermost loop reads and writes memory that lies together.
  for (let row = 0; row < a.rows; row++) {
    const outStart = row * width;
    for (let k = 0; k < a.columns; k++) {
      const factor = left[row * a.columns + k];
      const rightStart = k * width;
      for (let column = 0; column < width; column++) out[outStart + column] += factor * right[rightStart + column];
    }
  }
  for (let i = 0; i < out.length; i++) checkResult(out[i]);
  return product;
}

function combining(name: string, result: string, combine: typeof add): ModuleCommand {
  return defineCommand({
    name,
    summary: `Stores the ${result} of two matrices.`,
    syntax: `matrix1:key matrix2:key ${result}:key`,
    arity: 4,
    flags: WRITES.flags,
    keys: [readsKey(1), readsKey(2), { index: 3, flags: ["ow", "update"] }],
    run(call, args) {
      const a = readModel(call, args, matrixType);
      const b = readModel(call, args, matrixType);
      call.create(args.next(), matrixType, (memory) => combine(memory, a, b));
      call.reply.ok();
    },
  });
}

const set = defineCommand({
  name: "ML.MATRIX.SET",
  summary: "Stores a matrix, given row after row.",
  syntax: "key rows:int columns:int entry:float...",
  arity: -5,
  ...WRITES,
  run(call, args) {
    const key = args.next();
    const rows = args.integerIn(1, Infinity, NOT_POSITIVE);
    setGrid(call, key, matrixType, rows, args.integerIn(1, Infinity, NOT_POSITIVE), args);
  },
});

const get = defineCommand({
  name: "ML.MATRIX.GET",
  summary: "Replies with a matrix's number of rows, its number of columns, and its entries.",
  syntax: "key",
  arity: 2,
  ...READS,
  run(call, args) {
    const { reply } = call;
    const { rows, columns, cells } = readModel(call, args, matrixType);
    reply.array(2 + cells.length);
    reply.integer(rows);
    reply.integer(columns);
    for (let i = 0; i < cells.length; i++) reply.double(cells[i]);
  },
});

const scale = defineCommand({
  name: "ML.MATRIX.SCALE",
  summary: "Multiplies each entry of a matrix by a number.",
  syntax: "key scalar:float",
  arity: 3,
  ...WRITES,
  run(call, args) {
    const cells = call.edit(args.next(), matrixType)?.cells;
    if (cells === undefined) throw WRONG_TYPE;
    const factor = toFinite(args.next());
    for (let i = 0; i < cells.length; i++) checkResult(cells[i] * factor);
    for (let i = 0; i < cells.length; i++) cells[i] *= factor;
    call.reply.ok();
  },
});

export const matrixCommands = [
  set,
  get,
  scale,
  combining("ML.MATRIX.ADD", "sum", add),
  combining("ML.MATRIX.MULTIPLY", "product", multiply),
];
