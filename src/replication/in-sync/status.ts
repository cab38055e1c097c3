/** What INFO says of the guarantee. Sentinels read these lines too. */
import type { Engine } from "../../engine/engine.ts";
import type { InSync } from "./in-sync.ts";
import { isMajority } from "./records.ts";

function reasonOf(inSync: InSync): string | undefined {
  const { state, setback, objection, hasManager, view, record } = inSync;
  if (state === "following") return setback?.reason;
  if (state === "serving")
    return isMajority(view.connected, record?.voters ?? []) ? undefined : "no majority of voters";
  if (state === "off" && (objection ?? view.mixed) !== undefined) return objection ?? view.mixed;
  if (setback !== undefined) return setback.reason;
  if (!hasManager) return state === "off" ? "no failover manager" : "no voter has been in touch";
  if (!view.isPrimary) return "its failover manager does not name it as the primary";
  return state === "off" && !view.isComplete ? "not every voter has been in touch" : "it waits for its voters";
}

export function inSyncFields(engine: Engine, inSync: InSync): Record<string, string | number> {
  const { state, standing, record, term, isWilling } = inSync;
  const reason = reasonOf(inSync);
  const voters = term?.record.voters ?? [];
  const { connected } = inSync.view;
  return {
    failover_guarantee: inSync.isGuaranteed ? "in-sync" : "async",
    in_sync_failover: isWilling ? engine.config.values["in-sync-failover"] : "no",
    in_sync_state: state,
    ...(reason && { in_sync_reason: reason }),
    ...(standing && { in_sync_id: standing.id, in_sync_standing: `${standing.epoch}/${standing.offset}` }),
    ...(record && { in_sync_group: record.group, in_sync_epoch: record.epoch }),
    ...(term && {
      in_sync_members: term.members.join(" "),
      in_sync_voters: `${voters.filter((id) => connected.has(id)).length}/${voters.length}`,
    }),
  };
}
