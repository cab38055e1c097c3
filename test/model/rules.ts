/** The rules of docs/failover.md, by the names that it gives them. */
export const RULES = [
  "hold",
  "waitForLeaver",
  "waitForJoiner",
  "caughtUp",
  "oneChange",
  "freshEpoch",
  "promise",
  "newerOnly",
  "voterDisk",
  "majority",
  "membersOnly",
  "storeFirst",
  "dropPrimary",
  "dropReplicas",
  "claimOnRestart",
  "claimAgain",
  "resume",
  "fence",
  "winnerOnly",
  "history",
  "syncFirst",
  "newLife",
  "oneVoter",
  "keepVoters",
  "newVoter",
  "foundWithAll",
  "fixFounders",
  "openFirst",
  "logSlots",
  "keepKeys",
  "holdAsk",
  "holdCount",
  "mark",
  "markFirst",
  "lend",
  "stamp",
  "holdRestore",
] as const;

export type Rule = (typeof RULES)[number];
export type Rules = Record<Rule, boolean>;

export function rulesWithout(off?: Rule): Rules {
  return Object.fromEntries(RULES.map((rule) => [rule, rule !== off])) as Rules;
}
