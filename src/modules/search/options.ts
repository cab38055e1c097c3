import { choiceOption, integerOption } from "../../module-api/index.ts";
import { AGGREGATE_OPTIONS } from "./aggregate/options.ts";

export const MAX_DIALECT = 4;

/** FT.CONFIG knows each by its name in upper case. */
export const OPTIONS = {
  default_dialect: integerOption({
    summary: "The query dialect of a request that names none.",
    initial: 1,
    min: 1,
    max: MAX_DIALECT,
  }),
  timeout: integerOption({ summary: "The milliseconds after which a query fails. 0 is never.", initial: 500 }),
  on_timeout: choiceOption({
    summary: "A query that takes too long always fails, and never returns a part of its answer.",
    initial: "fail",
    choices: ["fail"],
  }),
  minprefix: integerOption({ summary: "The fewest bytes in a prefix, suffix or infix.", initial: 2, min: 1 }),
  minstemlen: integerOption({
    summary: "The fewest bytes in a word that is indexed with its stem.",
    initial: 4,
    min: 2,
  }),
  maxprefixexpansions: integerOption({
    summary: "The most terms that a pattern may match. A query with more fails.",
    initial: 10_000,
    min: 1,
  }),
  maxsearchresults: integerOption({
    summary: "The most results that FT.SEARCH may page through. -1 is no limit.",
    initial: 1_000_000,
    min: -1,
  }),
  multi_text_slop: integerOption({
    summary: "The distance in words between two texts of a JSON array.",
    initial: 100,
    min: 0,
    max: 10_000,
  }),
  ...AGGREGATE_OPTIONS,
};
