import {
  type Arguments,
  CommandError,
  defineCommand,
  type ModuleCall,
  type ModuleCommand,
} from "../../../module-api/index.ts";
import { checkAccess, complete, findIndex, UNKNOWN_INDEX } from "../access.ts";
import { remainingWords, unknownArgument } from "../arguments.ts";
import { Catalog } from "../catalog.ts";
import { parseDefinition } from "../schema/parse-definition.ts";
import { parseFields } from "../schema/parse-fields.ts";
import type { SearchIndex } from "../search-index.ts";

const create = defineCommand({
  name: "FT.CREATE",
  summary: "Creates an index over hashes or JSON documents.",
  syntax: "index [ON HASH | JSON] [PREFIX count prefix ...] [option ...] SCHEMA field [AS name] type [option ...] ...",
  since: "1.0.0",
  arity: -5,
  flags: ["write", "denyoom"],
  run(call, args) {
    if (call.db.index !== 0) throw new CommandError("Cannot create index on db != 0");
    const catalog = call.host.state(Catalog);
    const name = args.text();
    if (catalog.indexes.has(name)) throw new CommandError("Index already exists");
    const definition = parseDefinition(args);
    checkAccess(call, definition, "read");
    if (definition.idleLimitMs < Infinity) checkAccess(call, definition, "write");
    const index = catalog.create(name, definition);
    if (!definition.skipsInitialScan && call.db.size > 0) index.build();
    call.changedSavedData();
    call.reply.ok();
  },
});

const alter = defineCommand({
  name: "FT.ALTER",
  summary: "Adds fields to an index.",
  syntax: "index [SKIPINITIALSCAN] SCHEMA ADD field [AS name] type [option ...] ...",
  since: "1.0.0",
  arity: -5,
  flags: ["write", "denyoom"],
  run(call, args) {
    const index = findIndex(call, args.text());
    const skipsScan = args.accept("SKIPINITIALSCAN");
    if (!args.accept("SCHEMA")) throw new CommandError("ALTER must be followed by SCHEMA");
    if (!args.accept("ADD")) throw new CommandError("Unknown action passed to ALTER SCHEMA");
    if (!args.hasNext) throw new CommandError("No fields provided");
    const words = remainingWords(args);
    index.addFields(parseFields(args, index.definition.source, index.definition.fields), words);
    if (!skipsScan) index.build();
    call.changedSavedData();
    call.reply.ok();
  },
});

/** Each deletion is logged, since another server's index may not hold the same keys. */
function deleteDocuments(call: ModuleCall, index: SearchIndex): void {
  checkAccess(call, index.definition, "write");
  complete(index);
  const { documents } = index.contents;
  const keys = [];
  for (let id = 1; id <= documents.lastId; id++) if (documents.has(id)) keys.push(documents.keyOf(id).copy());
  call.host.state(Catalog).drop(index);
  call.setEvent("del");
  for (const key of keys) if (call.delete(key, index.db)) call.propagate(["DEL", key]);
}

function drop(call: ModuleCall, index: SearchIndex, withDocuments: boolean): void {
  if (withDocuments && call.db.index !== 0)
    throw new CommandError("Cannot delete the documents of an index on db != 0");
  if (withDocuments) deleteDocuments(call, index);
  else call.host.state(Catalog).drop(index);
  call.changedSavedData();
  call.propagate(["FT.DROPINDEX", index.name]);
  call.reply.ok();
}

/** Some clients send an empty word in place of the keyword. */
function acceptLast(args: Arguments, keyword: string): boolean {
  const isGiven = args.accept(keyword);
  if (args.hasNext && args.at(args.position).length > 0) throw unknownArgument(args);
  return isGiven;
}

const dropIndex = defineCommand({
  name: "FT.DROPINDEX",
  summary: "Deletes an index, and with DD its documents.",
  syntax: "index [DD]",
  since: "2.0.0",
  arity: -2,
  flags: ["write"],
  run(call, args) {
    const index = findIndex(call, args.text(), UNKNOWN_INDEX);
    // RediSearch's log says so, since the deletions stand there too.
    drop(call, index, !args.accept("_FORCEKEEPDOCS") && acceptLast(args, "DD"));
  },
});

const dropWithDocuments = defineCommand({
  name: "FT.DROP",
  summary: "Deletes an index and, without KEEPDOCS, its documents. Older clients send it for FT.DROPINDEX.",
  syntax: "index [KEEPDOCS]",
  since: "1.0.0",
  arity: -2,
  flags: ["write"],
  run: (call, args) => drop(call, findIndex(call, args.text(), UNKNOWN_INDEX), !acceptLast(args, "KEEPDOCS")),
});

const list = defineCommand({
  name: "FT._LIST",
  summary: "Lists the indexes.",
  since: "2.0.0",
  arity: 1,
  flags: ["readonly"],
  run(call) {
    const { indexes } = call.host.state(Catalog);
    call.reply.set(indexes.size);
    for (const name of indexes.keys()) call.reply.status(name);
  },
});

function aliasCommand(name: string, summary: string, mayReplace: boolean): ModuleCommand {
  return defineCommand({
    name,
    summary,
    syntax: "alias index",
    since: "1.0.0",
    arity: 3,
    flags: ["write", "denyoom"],
    run(call, args) {
      const { indexes, aliases } = call.host.state(Catalog);
      const alias = args.text();
      const target = args.text();
      if (!indexes.has(target)) throw new CommandError("Unknown index name (or name is an alias itself)");
      if (indexes.has(alias)) throw new CommandError("Alias conflicts with an existing index name");
      if (aliases.has(alias) && !mayReplace) throw new CommandError("Alias already exists");
      if (aliases.has(alias)) findIndex(call, alias);
      aliases.set(alias, findIndex(call, target));
      call.changedSavedData();
      call.reply.ok();
    },
  });
}

const deleteAlias = defineCommand({
  name: "FT.ALIASDEL",
  summary: "Removes an alias.",
  syntax: "alias",
  since: "1.0.0",
  arity: 2,
  flags: ["write"],
  run(call, args) {
    const { aliases } = call.host.state(Catalog);
    const alias = args.text();
    const index = aliases.get(alias);
    if (index === undefined) throw new CommandError("Alias does not exist");
    checkAccess(call, index.definition, "read");
    aliases.delete(alias);
    call.changedSavedData();
    call.reply.ok();
  },
});

export const INDEX_COMMANDS = [
  create,
  alter,
  dropIndex,
  dropWithDocuments,
  list,
  aliasCommand("FT.ALIASADD", "Gives an index another name.", false),
  aliasCommand("FT.ALIASUPDATE", "Points an alias, new or not, at an index.", true),
  deleteAlias,
];
