import type { Scenario } from "../world/world.ts";
import { largeCluster, resharding } from "./cluster.ts";
import { durability } from "./durability.ts";
import { inSyncCluster } from "./in-sync-cluster.ts";
import { inSyncSentinel } from "./in-sync-sentinel.ts";
import { replication } from "./replication.ts";
import { sentinel } from "./sentinel.ts";

/** By the names that `npm run simulate` takes. The test suite runs the first `quickSeeds` of each. */
export const SCENARIOS: Record<string, { run: Scenario; quickSeeds: number }> = {
  cluster: { run: resharding, quickSeeds: 10 },
  "in-sync-cluster": { run: inSyncCluster, quickSeeds: 10 },
  /** The same checker, on Redis's guarantee. It is meant to fail. */
  "async-cluster": { run: (world) => inSyncCluster(world, "no"), quickSeeds: 0 },
  "large-cluster": { run: largeCluster, quickSeeds: 1 },
  durability: { run: durability, quickSeeds: 20 },
  replication: { run: replication, quickSeeds: 10 },
  "in-sync-sentinel": { run: inSyncSentinel, quickSeeds: 20 },
  /** The same checker, on Redis's guarantee. It is meant to fail. */
  "async-sentinel": { run: (world) => inSyncSentinel(world, "no"), quickSeeds: 0 },
  sentinel: { run: sentinel, quickSeeds: 40 },
};
