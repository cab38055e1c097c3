import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { REDSHANK } from "./server-process.ts";

export function importModel(file: string, key: string, port: number) {
  return promisify(execFile)(REDSHANK[0], [REDSHANK[1], "ml", "import", file, key, "-p", `${port}`]);
}

/** For a model that test/fixtures/ml/train.py has written: a command for each row, and what scikit-learn says of it. */
export function questionsOf(folder: string, name: string) {
  const { model, classes } = JSON.parse(readFileSync(`${folder}/${name}.json`, "utf8"));
  const { rows, ...expected } = JSON.parse(readFileSync(`${folder}/${name}.expected.json`, "utf8"));
  const verb = { linear: "LINREG", logistic: "LOGREG", kmeans: "KMEANS" }[model];
  const commands: string[][] = rows.map((row) =>
    verb
      ? [`ML.${verb}.PREDICT`, name, ...row.map(String)]
      : [
          "ML.FOREST.RUN",
          name,
          row.map((value, i) => `${i}:${value}`).join(),
          classes ? "CLASSIFICATION" : "REGRESSION",
        ],
  );
  // BLAS sums a regression's terms in another order.
  const tolerance = model === "linear" || model === "logistic" ? 1e-12 : 0;
  const agrees = (reply, row: number) =>
    Math.abs(Number(reply) - expected.predictions[row]) <= tolerance * Math.abs(expected.predictions[row]);
  return { commands, agrees, secondsPerRow: expected.secondsPerRow };
}
