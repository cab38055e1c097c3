import { defineModule } from "../../module-api/index.ts";
import { forestCommands, forestType } from "./forest-commands.ts";
import { kMeansCommands, kMeansType } from "./k-means.ts";
import { matrixCommands, matrixType } from "./matrix.ts";
import { regressionCommands, regressionType } from "./regression.ts";

export const ml = defineModule({
  name: "redis-ml",
  version: 9902,
  commands: [...forestCommands, ...regressionCommands, ...kMeansCommands, ...matrixCommands].map((command) => ({
    ...command,
    group: "ml",
  })),
  types: [forestType, regressionType, kMeansType, matrixType],
});
