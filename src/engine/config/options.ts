import { CLUSTER_OPTIONS } from "./cluster-options.ts";
import { ENCODING_OPTIONS } from "./encoding-options.ts";
import { FREEING_OPTIONS } from "./freeing-options.ts";
import { INERT_OPTIONS } from "./inert-options.ts";
import { NETWORK_OPTIONS, TLS_OPTIONS } from "./network-options.ts";
import type { Option } from "./option.ts";
import { PERSISTENCE_OPTIONS } from "./persistence-options.ts";
import { PROCESS_OPTIONS } from "./process-options.ts";
import { RDB_OPTIONS } from "./rdb-options.ts";
import { REPLICATION_OPTIONS } from "./replication-options.ts";
import { RESTRICTED_OPTIONS } from "./restricted-options.ts";
import { RUNTIME_OPTIONS } from "./runtime-options.ts";
import { SECURITY_OPTIONS } from "./security-options.ts";

export const OPTIONS = {
  ...NETWORK_OPTIONS,
  ...TLS_OPTIONS,
  ...PROCESS_OPTIONS,
  ...SECURITY_OPTIONS,
  ...RUNTIME_OPTIONS,
  ...ENCODING_OPTIONS,
  ...FREEING_OPTIONS,
  ...RDB_OPTIONS,
  ...PERSISTENCE_OPTIONS,
  ...REPLICATION_OPTIONS,
  ...CLUSTER_OPTIONS,
  ...RESTRICTED_OPTIONS,
  ...INERT_OPTIONS,
};

export type OptionName = keyof typeof OPTIONS;
/** As in "search.timeout". */
export type ModuleOptionName = `${string}.${string}`;
export type AnyOptionName = OptionName | ModuleOptionName;
export type Settings = { [Name in OptionName]: (typeof OPTIONS)[Name]["initial"] };

/** Every name that an option answers to, in lower case. */
export const OPTION_NAMES: ReadonlyMap<string, OptionName> = new Map(
  (Object.keys(OPTIONS) as OptionName[]).flatMap((name) =>
    [name, ...(optionOf(name).aliases ?? [])].map((each) => [each, name] as const),
  ),
);

export function optionOf(name: OptionName): Option<unknown> {
  return OPTIONS[name];
}
