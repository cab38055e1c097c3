/**
 * Every shard has all definitions: indexes, aliases, synonyms and dictionaries. A shard that has never had any takes
 * those of the others when it is first needed. One that has lost them does not, since a query could then undo a
 * FT.DROPINDEX or FLUSHALL that is on its way round the shards.
 */
import { createHash } from "node:crypto";
import type { ModuleCall, ModuleHost } from "../../../module-api/index.ts";
import type { Then } from "../aggregate/answering.ts";
import { Catalog } from "../catalog.ts";
import type { Definition } from "../schema/definition.ts";
import { Dictionaries } from "../spelling/dictionaries.ts";
import { counted, decodeAll, PATIENCE_MS, SHARD_COMMAND } from "./wire.ts";

export type Words = readonly string[];

/** What one shard has, in short. */
export type Survey = readonly [
  isNew: number,
  indexes: readonly (readonly [name: string, words: Words])[],
  aliases: readonly (readonly [alias: string, index: string])[],
];

export function isNew(host: ModuleHost): boolean {
  return !host.state(Catalog).hasBeenUsed && host.state(Dictionaries).byName.size === 0;
}

/** Without SKIPINITIALSCAN, since a shard that is added must index the keys that it has been given. */
export function lastingWords({ words, skipsInitialScan }: Definition): Words {
  const at = skipsInitialScan ? words.findIndex((word) => word.toUpperCase() === "SKIPINITIALSCAN") : -1;
  return at < 0 ? words : words.toSpliced(at, 1);
}

export class Fingerprints {
  private readonly byDefinition = new WeakMap<Definition, string>();

  of(definition: Definition): string {
    const known = this.byDefinition.get(definition);
    if (known !== undefined) return known;
    const hash = createHash("sha256").update(JSON.stringify(lastingWords(definition)));
    this.byDefinition.set(definition, hash.digest("base64"));
    return this.of(definition);
  }
}

export function surveyOf(host: ModuleHost): Survey {
  const { indexes, aliases } = host.state(Catalog);
  return [
    Number(isNew(host)),
    [...indexes].map(([name, { definition }]) => [name, lastingWords(definition)]),
    [...aliases].map(([alias, { name }]) => [alias, name]),
  ];
}

/** The commands that would give another shard this one's definitions. */
export function exportDefinitions(host: ModuleHost): Words[] {
  const { indexes, aliases } = host.state(Catalog);
  const commands: Words[] = [];
  for (const [name, { definition, synonyms }] of indexes) {
    commands.push(["FT.CREATE", name, ...lastingWords(definition)]);
    for (const [group, words] of synonyms.wordsByGroup) {
      commands.push(["FT.SYNUPDATE", name, group, "SKIPINITIALSCAN", ...words]);
    }
  }
  for (const [alias, { name }] of aliases) commands.push(["FT.ALIASADD", alias, name]);
  for (const [name, { words }] of host.state(Dictionaries).byName) {
    const command = ["FT.DICTADD", name];
    words.each((entry) => command.push(entry.text));
    commands.push(command);
  }
  return commands;
}

export function survey(call: ModuleCall, then: Then<Survey[]>): void {
  call.askShards([SHARD_COMMAND, "SURVEY"], PATIENCE_MS, (resumed, replies) => then(resumed, decodeAll(replies)));
}

/** Gives the new shards the definitions of the shard that has the most. Afterwards none is new. */
export function initiateNewShards(call: ModuleCall, then: (call: ModuleCall) => void): void {
  call.askShards([SHARD_COMMAND, "EXPORT"], PATIENCE_MS, (resumed, replies) => {
    const commands = decodeAll<Words[]>(replies).reduce((most, each) => (each.length > most.length ? each : most));
    resumed.askShards([SHARD_COMMAND, "ADOPT", ...commands.flatMap(counted)], PATIENCE_MS, (last, outcomes) => {
      decodeAll(outcomes);
      then(last);
    });
  });
}

/** The same for a command that only reads, and so leaves a cluster alone in which all shards are new. */
export function shareDefinitions(call: ModuleCall, then: (call: ModuleCall) => void): void {
  survey(call, (resumed, surveys) => {
    const newCount = surveys.filter(([isNew]) => isNew).length;
    if (newCount > 0 && newCount < surveys.length) initiateNewShards(resumed, then);
    else then(resumed);
  });
}
