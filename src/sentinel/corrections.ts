/** Between failovers, every Sentinel brings stray replicas into line, once it is sure that its own view is not the stale one. */
import type { DataNode } from "./data-node.ts";
import { majorityOf } from "./election.ts";
import type { Group } from "./group.ts";

/** In `publish-period`s: the time in which news of a failover would have arrived. */
const NEWS_DELAY = 4;

function isPrimarySound({ primary, alarm, sentinel, switchedMs }: Group): boolean {
  const recentMs = Math.max(switchedMs, alarm.nowMs - 2 * sentinel.timings["info-period"]);
  return primary.isReachable && primary.isServing && primary.reportAskedMs >= recentMs;
}

/** Whether a majority has lately announced our configuration, and we know of no election since. */
function isConfirmed({ peers, configEpoch, vote, alarm, sentinel }: Group): boolean {
  const recentMs = alarm.nowMs - 2 * sentinel.timings["publish-period"];
  const agreeing = peers.filter((peer) => peer.configEpoch === configEpoch && peer.helloHeardMs >= recentMs);
  return vote.epoch <= configEpoch && agreeing.length + 1 >= majorityOf(peers.length + 1);
}

/** From when a report that shows the replica astray is acted on. */
function correctedFromMs(replica: DataNode): number {
  const { group } = replica;
  const { switchedMs, settings, sentinel } = group;
  // A leader may still be moving replicas a few at a time.
  if (replica.role === "slave") return Math.max(replica.followingSinceMs, switchedMs) + settings["failover-timeout"];
  // Whatever the old primary still accepts is lost, so it is not left waiting without need.
  if (replica.isDeposed && isConfirmed(group)) return switchedMs;
  const sinceMs = Math.max(replica.roleSinceMs, replica.watch.openedMs, switchedMs);
  return sinceMs + NEWS_DELAY * sentinel.timings["publish-period"];
}

/** For use in a review. A primary that is a replica again, as after a restart, gets its role back if no other may have it. */
export function reinstatePrimary(group: Group): void {
  const { primary, replicas, voting, alarm, sentinel } = group;
  if (!voting.isManaged || primary.role !== "slave" || !primary.isLinked) return;
  if (!primary.isDown && (primary.report?.isLinkUp || !isConfirmed(group))) return;
  const hasHeir = replicas.some((replica) => replica.isReachable && replica.priority > 0 && voting.couldWin(replica));
  if (hasHeir || !voting.couldWin(primary) || !alarm.isDue(primary.orderedMs, sentinel.timings["ping-period"])) return;
  primary.orderClaim();
  primary.announce("+reinstate-master");
}

/** For use in a review. A stray replica is asked for reports often, and each brings a review. */
export function correctReplicas(group: Group): void {
  const { primary, alarm, sentinel } = group;
  const periodMs = sentinel.timings["ping-period"];
  for (const replica of group.replicas) {
    if (replica.followsPrimary || !replica.isReachable || !isPrimarySound(group)) continue;
    // It may be the primary itself, under another address.
    if (replica.report?.runId === primary.report?.runId || group.repointing?.states.has(replica)) continue;
    const freshMs = Math.max(correctedFromMs(replica), replica.orderedMs + periodMs, alarm.nowMs - periodMs);
    if (replica.reportAskedMs < freshMs) continue;
    replica.order(primary);
    replica.announce(replica.role === "master" ? "+convert-to-slave" : "+fix-slave-config");
  }
}
