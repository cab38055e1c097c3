import { clusterFamily } from "../cluster/commands/index.ts";
import { CORE_FAMILIES } from "../commands/index.ts";
import type { CommandFamily } from "../engine/command.ts";
import { moduleFamily } from "../module-host/commands.ts";
import { familiesOf } from "../module-host/families.ts";
import { BUILT_IN_MODULES } from "../modules/index.ts";
import { DUMP_FAMILIES } from "../persistence/commands/dump-families.ts";
import { REPLICATION_FAMILIES } from "../replication/commands/index.ts";
import { familiesOfSentinel } from "../sentinel/commands/index.ts";

/** Every command that an instance has, and so every one that a log may hold. */
export const FAMILIES: readonly CommandFamily[] = [
  ...CORE_FAMILIES,
  ...DUMP_FAMILIES,
  ...REPLICATION_FAMILIES,
  clusterFamily,
  moduleFamily,
  ...BUILT_IN_MODULES.flatMap(({ module }) => familiesOf(module)),
];

export const SENTINEL_FAMILIES = familiesOfSentinel(FAMILIES);
