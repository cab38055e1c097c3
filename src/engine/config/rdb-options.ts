import { booleanOption, INT_MAX, integerOption } from "./option.ts";

function keyDelay(work: string) {
  const summary = `For tests: the microseconds by which each key slows down ${work}.`;
  return integerOption({ summary, initial: 0, max: INT_MAX, isHidden: true });
}

/** How values are encoded in snapshots and by DUMP. */
export const RDB_OPTIONS = {
  rdbcompression: booleanOption({ summary: "Whether snapshots and DUMP compress strings.", initial: true }),
  rdbchecksum: booleanOption({
    summary: "Whether snapshots end with a checksum, and whether it is compared on loading.",
    initial: true,
    scope: "start",
  }),
  "rdb-key-save-delay": keyDelay("a snapshot in the background"),
  "key-load-delay": keyDelay("the loading of a snapshot or a log"),
};
