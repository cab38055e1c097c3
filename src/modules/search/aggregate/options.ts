import { bytesOption, integerOption } from "../../../module-api/index.ts";

export const AGGREGATE_OPTIONS = {
  maxaggregateresults: integerOption({
    summary: "The most rows that FT.AGGREGATE may return. A query with more fails. -1 is no limit.",
    initial: -1,
    min: -1,
  }),
  aggregate_max_memory: bytesOption({
    summary: "The most that one FT.AGGREGATE may hold in groups and rows. A query that needs more fails.",
    initial: 2 ** 28,
    min: 1024,
    max: 2 ** 30,
  }),
  cursor_max_idle: integerOption({
    summary: "The milliseconds after which a cursor that is not read is deleted.",
    initial: 300_000,
    min: 1,
  }),
  cursor_max_memory: bytesOption({ summary: "The most that all cursors together may hold.", initial: 2 ** 28 }),
  index_cursor_limit: integerOption({ summary: "The most cursors that one index may have.", initial: 128 }),
};
