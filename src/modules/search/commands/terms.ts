import { CommandError, defineCommand, type Reply } from "../../../module-api/index.ts";
import { findIndex, readingIndex, UNKNOWN_INDEX } from "../access.ts";
import { TagField } from "../fields/tag.ts";
import type { SearchIndex } from "../search-index.ts";
import { foldCase, withFinalSigmas } from "../text/letter-case.ts";

export function tagsOf({ contents }: SearchIndex, name: string): string[] {
  const field = contents.field(name);
  if (field === undefined) throw new CommandError("No such field");
  if (field.spec.type.name !== "TAG") throw new CommandError("Not a tag field");
  const tags: string[] = [];
  const dictionary = field.index instanceof TagField ? field.index.dictionary : undefined;
  dictionary?.lexicon.scan("", (tag) => contents.isInUse(dictionary.listOf(tag)) && tags.push(tag.toString()));
  return field.spec.flags.has("CASESENSITIVE") ? tags : tags.map(withFinalSigmas);
}

export function writeTags(reply: Reply, tags: string[]): void {
  reply.set(tags.length);
  for (const tag of tags.sort()) reply.bulkText(tag);
}

const tagValues = defineCommand({
  name: "FT.TAGVALS",
  summary: "Lists the tags that a field's documents have.",
  syntax: "index field",
  since: "1.0.0",
  arity: 3,
  flags: ["readonly"],
  run: readingIndex(({ reply }, args, index) => writeTags(reply, tagsOf(index, args.text())), UNKNOWN_INDEX),
});

const updateSynonyms = defineCommand({
  name: "FT.SYNUPDATE",
  summary: "Adds words to a group of synonyms.",
  syntax: "index group [SKIPINITIALSCAN] word [word ...]",
  since: "1.2.0",
  arity: -4,
  flags: ["write", "denyoom"],
  run(call, args) {
    const { synonyms } = findIndex(call, args.text());
    const group = args.text();
    args.accept("SKIPINITIALSCAN");
    while (args.hasNext) synonyms.add(group, foldCase(args.text()));
    call.changedSavedData();
    call.reply.ok();
  },
});

const dumpSynonyms = defineCommand({
  name: "FT.SYNDUMP",
  summary: "Lists each synonym with its groups.",
  syntax: "index",
  since: "1.2.0",
  arity: 2,
  flags: ["readonly"],
  run(call, args) {
    const { reply } = call;
    const { groupsByWord } = findIndex(call, args.text()).synonyms;
    reply.map(groupsByWord.size);
    for (const [word, groups] of groupsByWord) {
      reply.bulkText(word);
      reply.array(groups.size);
      for (const group of groups) reply.bulkText(group);
    }
  },
});

export const TERM_COMMANDS = [tagValues, updateSynonyms, dumpSynonyms];
