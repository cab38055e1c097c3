import { CommandError, defineCommand } from "../../module-api/index.ts";
import { checkResult, expectFeatures, READS, readModel, toFinite, WRITES } from "./common.ts";
import { defineGridType, setGrid } from "./grid.ts";

const NOT_POSITIVE = new CommandError("ERR k and dimensions must be positive integers");

/** A row for each centre. */
export const kMeansType = defineGridType("RLML_KMNS");

const set = defineCommand({
  name: "ML.KMEANS.SET",
  summary: "Stores the centres of k clusters, given one after another.",
  syntax: "key k:int dimensions:int coordinate:float...",
  arity: -5,
  ...WRITES,
  run(call, args) {
    const key = args.next();
    const k = args.integerIn(1, Infinity, NOT_POSITIVE);
    setGrid(call, key, kMeansType, k, args.integerIn(1, Infinity, NOT_POSITIVE), args);
  },
});

const predict = defineCommand({
  name: "ML.KMEANS.PREDICT",
  summary: "Replies with the number, from 0, of the cluster whose centre is nearest.",
  syntax: "key feature:float...",
  arity: -3,
  ...READS,
  run(call, args) {
    const { rows, columns, cells } = readModel(call, args, kMeansType);
    expectFeatures(args, columns);
    const features = args.take().map(toFinite);
    let nearest = 0;
    let least = Infinity;
    for (let row = 0; row < rows; row++) {
      let squaredDistance = 0;
      for (let i = 0; i < columns; i++) {
        const difference = features[i] - cells[row * columns + i];
        squaredDistance += difference * difference;
      }
      if (squaredDistance < least) {
        nearest = row;
        least = squaredDistance;
      }
    }
    checkResult(least);
    call.reply.integer(nearest);
  },
});

export const kMeansCommands = [set, predict];
