import { defineCommand, defineType, type ModuleCommand } from "../../module-api/index.ts";
import { checkResult, expectFeatures, READS, readModel, toFinite, WRITES } from "./common.ts";
import { Grid, setGrid } from "./grid.ts";

/** One row: the intercept, then the coefficients. Redis-ML's layout has one coefficient too many, which means nothing. */
export const regressionType = defineType<Grid>({
  name: "RLML_RGRS",
  version: 0,
  sizeOf: () => 0,
  save({ cells }, out) {
    out.double(cells[0]);
    out.unsigned(cells.length);
    for (let i = 1; i < cells.length; i++) out.double(cells[i]);
    out.double(0);
  },
  load(input, memory) {
    const intercept = input.double();
    const length = input.unsigned();
    if (length !== input.remaining || length < 2) throw new Error("its size is wrong");
    const model = new Grid(memory, 1, length).fill(() => input.double());
    model.cells.copyWithin(1, 0)[0] = intercept;
    return model;
  },
});

function commandsOf(prefix: string, kind: string, result: string, link: (margin: number) => number): ModuleCommand[] {
  const set = defineCommand({
    name: `${prefix}.SET`,
    summary: `Stores a ${kind} regression.`,
    syntax: "key intercept:float coefficient:float...",
    arity: -4,
    ...WRITES,
    run: (call, args) => setGrid(call, args.next(), regressionType, 1, args.remaining, args),
  });
  const predict = defineCommand({
    name: `${prefix}.PREDICT`,
    summary: `Replies with ${result} that a ${kind} regression gives for the features.`,
    syntax: "key feature:float...",
    arity: -3,
    ...READS,
    run(call, args) {
      const { cells } = readModel(call, args, regressionType);
      expectFeatures(args, cells.length - 1);
      let sum = 0;
      for (let i = 1; i < cells.length; i++) sum += toFinite(args.next()) * cells[i];
      call.reply.double(link(checkResult(sum + cells[0])));
    },
  });
  return [set, predict];
}

export const regressionCommands = [
  ...commandsOf("ML.LINREG", "linear", "the value", (margin) => margin),
  ...commandsOf("ML.LOGREG", "logistic", "the probability", (margin) => 1 / (1 + Math.exp(-margin))),
];
