import {
  type Arguments,
  defineCommand,
  type Memory,
  type ModuleHost,
  type SavedData,
} from "../../../module-api/index.ts";
import { Spelling } from "../suggest/entries.ts";
import { loadEntries, loadTerminated, saveEntries } from "../suggest/format.ts";
import { NO_PAYLOAD, WordTree } from "../suggest/word-tree.ts";

export const GROUP = "Spelling";

/** The word lists of FT.SPELLCHECK. Each lasts while it holds a word, or until database 0 is flushed, as indexes do. */
export class Dictionaries {
  readonly byName = new Map<string, { readonly words: WordTree; readonly memory: Memory }>();
  private readonly host: ModuleHost;
  private stopListening: (() => void) | undefined = undefined;

  constructor(host: ModuleHost) {
    this.host = host;
  }

  get(name: string): WordTree | undefined {
    return this.byName.get(name)?.words;
  }

  /** Returns how many were new. */
  add(name: string, spellings: readonly Spelling[]): number {
    if (spellings.length === 0) return 0;
    const words = this.get(name) ?? this.create(name);
    const before = words.size;
    for (const spelling of spellings) words.put(spelling, 1, NO_PAYLOAD);
    return words.size - before;
  }

  /** Returns how many were there. */
  delete(name: string, spellings: readonly Spelling[]): number {
    const words = this.get(name);
    const count = spellings.filter((spelling) => words?.delete(spelling)).length;
    if (words?.size === 0) this.drop(name);
    return count;
  }

  clear(): void {
    for (const name of this.byName.keys()) this.drop(name);
  }

  private drop(name: string): void {
    this.byName.get(name)?.memory.release();
    this.byName.delete(name);
    if (this.byName.size > 0) return;
    this.stopListening?.();
    this.stopListening = undefined;
  }

  private create(name: string): WordTree {
    const memory = this.host.newMemory();
    const words = new WordTree(memory);
    this.byName.set(name, { words, memory });
    this.stopListening ??= this.host.listen({
      keyChanged() {},
      databaseReplaced: (db, cause) => {
        if (db.index === 0 && cause === "flush") this.clear();
      },
    });
    return words;
  }
}

/** In RediSearch's layout. */
export const savedDictionaries: SavedData<Map<string, Spelling[]>> = {
  name: "scdtype00",
  version: 1,
  save(host, out) {
    const { byName } = host.state(Dictionaries);
    if (byName.size > 0) out.unsigned(byName.size);
    for (const [name, { words }] of byName) {
      out.bytes(`${name}\0`);
      saveEntries(words, out, false);
    }
  },
  load(input) {
    const loaded = new Map<string, Spelling[]>();
    // RediSearch also writes a part with no fields, ahead of the keys.
    for (let left = input.remaining > 0 ? input.unsigned() : 0; left > 0; left--) {
      const spellings: Spelling[] = [];
      loaded.set(loadTerminated(input).toString(), spellings);
      loadEntries(input, false, (spelling) => spellings.push(spelling));
    }
    return loaded;
  },
  apply(host, loaded) {
    const dictionaries = host.state(Dictionaries);
    dictionaries.clear();
    for (const [name, spellings] of loaded ?? []) dictionaries.add(name, spellings);
  },
};

function takeSpellings(args: Arguments): Spelling[] {
  return args.take().flatMap((word) => Spelling.ofEntry(word) ?? []);
}

function defineChange(name: string, summary: string, change: "add" | "delete") {
  return defineCommand({
    name,
    summary,
    syntax: "dictionary term [term ...]",
    group: GROUP,
    since: "1.4.0",
    arity: -3,
    flags: change === "add" ? ["write", "denyoom"] : ["write"],
    run(call, args) {
      const count = call.host.state(Dictionaries)[change](args.text(), takeSpellings(args));
      if (count > 0) call.changedSavedData();
      call.reply.integer(count);
    },
  });
}

const dictdump = defineCommand({
  name: "FT.DICTDUMP",
  summary: "Lists the words of a spelling dictionary.",
  syntax: "dictionary",
  group: GROUP,
  since: "1.4.0",
  arity: 2,
  flags: ["readonly"],
  run({ host, reply }, args) {
    const words = host.state(Dictionaries).get(args.text());
    reply.set(words?.size ?? 0);
    words?.each((entry) => reply.bulkText(entry.text));
  },
});

export const DICTIONARY_COMMANDS = [
  defineChange("FT.DICTADD", "Adds words to a spelling dictionary.", "add"),
  defineChange("FT.DICTDEL", "Removes words from a spelling dictionary.", "delete"),
  dictdump,
];
