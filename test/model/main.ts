/** Searches the models of docs/failover.md. Usage: npm run model -- [--without RULE] [SCENARIO ...] */
import { parseArgs } from "node:util";
import { RULES, type Rule } from "./rules.ts";
import { check, LONG, QUICK, type Scenario } from "./scenarios.ts";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { without: { type: "string" } } });
const scenarios = [...QUICK, ...LONG];
const without = values.without === undefined ? undefined : pick(values.without, RULES, String);
const chosen =
  positionals.length > 0
    ? positionals.map((name) => pick(name, scenarios, (each) => each.name))
    : scenarios.filter((each) => without === undefined || each.needs.includes(without));

for (const scenario of chosen) {
  report(scenario, without);
  if (without === undefined) for (const rule of scenario.needs) report(scenario, rule);
}

function pick<T>(name: string, choices: readonly T[], nameOf: (choice: T) => string): T {
  const choice = choices.find((each) => nameOf(each) === name);
  if (choice !== undefined) return choice;
  console.error(`"${name}" is not one of: ${choices.map(nameOf).join(", ")}`);
  process.exit(2);
}

function report(scenario: Scenario, off?: Rule): void {
  const { states, failure } = check(scenario, off);
  const title = off === undefined ? scenario.name : `${scenario.name} without ${off}`;
  const verdict = failure ? `${failure.reason}, at step ${failure.trace.length}` : "no failure";
  console.log(`${title.padEnd(42)}${states.toLocaleString("en").padStart(11)} states: ${verdict}`);
  if (off === without) for (const step of failure?.trace ?? []) console.log(`    ${step}`);
  if ((failure === undefined) !== (off === undefined)) process.exitCode = 1;
}
