/**
 * Snapshots hold what defines the indexes, which are built again from the keys.
 *
 *   version 1  | indexCount | index ... |
 *   index      | name | words: list | aliases: list | groupCount | group | synonyms: list | ... |
 *   list       | count | string ... |
 *
 * `words` are the arguments of FT.CREATE after the name, and then the fields of each FT.ALTER: see `asFurtherFields`.
 */
import {
  Arguments,
  CommandError,
  type Loader,
  type ModuleHost,
  type SavedData,
  type Saver,
  Slice,
} from "../../module-api/index.ts";
import { Catalog } from "./catalog.ts";
import type { Definition } from "./schema/definition.ts";
import { parseDefinition } from "./schema/parse-definition.ts";

export interface SavedIndex {
  readonly name: string;
  readonly definition: Definition;
  readonly aliases: readonly string[];
  readonly synonyms: readonly (readonly [group: string, words: readonly string[]])[];
}

function saveList(out: Saver, words: readonly string[]): void {
  out.unsigned(words.length);
  for (const word of words) out.bytes(word);
}

/** A count, and that many items. */
export function loadList<Item>(input: Loader, loadItem: () => Item): Item[] {
  const items: Item[] = [];
  for (let left = input.unsigned(); left > 0; left--) items.push(loadItem());
  return items;
}

export function definitionFrom(name: string, words: readonly string[]): Definition {
  try {
    return parseDefinition(new Arguments([name, ...words].map((word) => Slice.from(word))));
  } catch (error) {
    throw error instanceof CommandError ? new Error(`the search index ${name}: ${error.message}`) : error;
  }
}

export function restoreIndexes(host: ModuleHost, indexes: readonly SavedIndex[]): void {
  const catalog = host.state(Catalog);
  for (const { name, definition, aliases, synonyms } of indexes) {
    if (catalog.indexes.has(name)) continue;
    const index = catalog.create(name, definition);
    for (const alias of aliases) catalog.aliases.set(alias, index);
    for (const [group, words] of synonyms) for (const word of words) index.synonyms.add(group, word);
    index.build();
  }
}

export const SAVED_INDEXES: SavedData<SavedIndex[]> = {
  name: "rsk-index",
  version: 1,

  save(host, out) {
    const catalog = host.state(Catalog);
    if (catalog.indexes.size === 0) return;
    out.unsigned(catalog.indexes.size);
    for (const index of catalog.indexes.values()) {
      out.bytes(index.name);
      saveList(out, index.definition.words);
      saveList(out, catalog.aliasesOf(index));
      out.unsigned(index.synonyms.wordsByGroup.size);
      for (const [group, words] of index.synonyms.wordsByGroup) {
        out.bytes(group);
        saveList(out, [...words]);
      }
    }
  },

  load(input) {
    const text = (): string => input.bytes().toString();
    return loadList(input, () => {
      const name = text();
      return {
        name,
        definition: definitionFrom(name, loadList(input, text)),
        aliases: loadList(input, text),
        synonyms: loadList(input, () => [text(), loadList(input, text)] as const),
      };
    });
  },

  apply(host, indexes) {
    host.state(Catalog).clear();
    restoreIndexes(host, indexes ?? []);
  },
};
