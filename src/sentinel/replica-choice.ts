/** Which replica a failover promotes. Nothing here knows a socket or a clock. */
import type { Report } from "./report.ts";

/** A replica that is up, with a recent report. */
export interface Contender {
  readonly report: Report;
  /** The last that it reported, since a node that is acting as a primary reports none. */
  readonly priority: number;
  readonly followsPrimary: boolean;
  /** In a managed group: whether the Sentinel's record would let it win its claim. */
  readonly isMember?: boolean;
}

export interface Situation {
  /** The primary's last report, if it gave any to this process. */
  readonly primary: Report | undefined;
  /** A replica that has been cut off for longer is too far behind. */
  readonly maxLinkDownMs: number;
  /** An operator has asked for it, and is given even a replica that has never had the data. */
  readonly isForced: boolean;
}

function isEligible({ report, priority }: Contender, { primary, maxLinkDownMs, isForced }: Situation): boolean {
  // Once promoted, it would empty the old primary too. Redis gives 1 as the offset of a replica that has none.
  const isEmpty = report.linkDownMs < 0 && report.offset <= 1;
  const isPrimaryItself = report.runId === primary?.runId;
  return priority > 0 && report.linkDownMs <= maxLinkDownMs && !isPrimaryItself && (isForced || !isEmpty);
}

/**
 * Members of the in-sync set come first. Offsets compare only within one history, so those that have the primary's come
 * next. That includes one that an earlier leader promoted but could not announce. Then, as in Redis: the lowest priority,
 * the most data, the first ID.
 */
export function chooseReplica<C extends Contender>(contenders: readonly C[], situation: Situation): C | undefined {
  const followers = contenders.filter(({ followsPrimary }) => followsPrimary);
  const histories = [situation.primary, ...followers.map(({ report }) => report)].map((report) => report?.historyId);
  const ranked = contenders
    .filter((contender) => isEligible(contender, situation))
    .map((contender) => {
      const { report, priority, followsPrimary } = contender;
      const isPromoted = report.role === "master" && histories.includes(report.formerHistoryId);
      const offset = isPromoted ? report.formerOffset : report.offset;
      return { contender, isInLine: followsPrimary || isPromoted, priority, offset, isPromoted, id: report.runId };
    });
  ranked.sort(
    (a, b) =>
      Number(b.contender.isMember ?? false) - Number(a.contender.isMember ?? false) ||
      Number(b.isInLine) - Number(a.isInLine) ||
      a.priority - b.priority ||
      b.offset - a.offset ||
      Number(b.isPromoted) - Number(a.isPromoted) ||
      (a.id < b.id ? -1 : 1),
  );
  return ranked[0]?.contender;
}
