import { type Arguments, CommandError, type ModuleHost } from "../../../module-api/index.ts";
import { readList, readText } from "../arguments.ts";
import { Markup } from "../highlight/markup.ts";
import { OPTIONS } from "../options.ts";
import { QueryOptions } from "../query/query.ts";

const FLAGS = [
  "NOCONTENT",
  "WITHSCORES",
  "EXPLAINSCORE",
  "WITHPAYLOADS",
  "WITHSORTKEYS",
  "WITHCOUNT",
  "WITHOUTCOUNT",
] as const;
const BAD_LIMIT = new CommandError("LIMIT needs two numeric arguments");

export interface Returned {
  /** A field of the schema, or else a path. */
  readonly source: string;
  readonly name: string;
}

/** The arguments of FT.SEARCH after the index. It needs no index, so a node can read it to merge its shards' results. */
export class SearchRequest {
  readonly text: string;
  readonly options: QueryOptions;
  readonly flags = new Set<(typeof FLAGS)[number]>();
  /** Undefined for all of a document. */
  returned: readonly Returned[] | undefined = undefined;
  /** Undefined for the best score first. */
  sortBy: string | undefined = undefined;
  isDescending = false;
  readonly markup = new Markup();
  offset = 0;
  count = 10;

  constructor(host: ModuleHost, args: Arguments) {
    if (!args.hasNext) throw new CommandError("No query string provided");
    this.text = args.text();
    this.options = new QueryOptions(host);
    const first = args.position;
    while (args.hasNext) {
      const flag = args.acceptOneOf(FLAGS);
      if (flag !== undefined) this.flags.add(flag);
      else if (args.accept("LIMIT")) Object.assign(this, readPage(args, host.setting(OPTIONS.maxsearchresults)));
      else if (args.accept("RETURN")) this.readReturned(readList(args, "RETURN"));
      else if (args.accept("SORTBY")) this.readSort(args);
      else if (args.accept("FORMAT")) readFormat(args);
      else if (!this.options.accept(args) && !this.options.acceptFilter(args) && !this.markup.accept(args)) {
        const position = args.position - first + 1;
        throw new CommandError(`Unknown argument \`${args.text()}\` at position ${position} for <main>`);
      }
    }
    if (this.flags.has("EXPLAINSCORE") && !this.flags.has("WITHSCORES")) {
      throw new CommandError("EXPLAINSCORE must be accompanied with WITHSCORES");
    }
  }

  private readSort(args: Arguments): void {
    if (this.sortBy !== undefined) throw new CommandError("Multiple SORTBY steps are not allowed");
    this.sortBy = readText(args, "SORTBY").replace(/^@/, "");
    this.isDescending = args.acceptOneOf(["ASC", "DESC"]) === "DESC";
  }

  private readReturned(words: readonly string[]): void {
    const returned = new Map<string, Returned>();
    for (let i = 0; i < words.length; i++) {
      const source = words[i];
      if (words[i + 1]?.toUpperCase() === "AS") i += 2;
      if (i >= words.length) throw new CommandError("RETURN path AS name - must be accompanied with NAME");
      if (!returned.has(words[i])) returned.set(words[i], { source, name: words[i] });
    }
    this.returned = [...returned.values()];
    if (words.length === 0) this.flags.add("NOCONTENT");
  }
}

/** The values of LIMIT. A `max` of -1 is none. */
export function readPage(args: Arguments, max: number): { offset: number; count: number } {
  if (args.remaining < 2) throw new CommandError("LIMIT requires two arguments");
  const offset = args.nonNegative(BAD_LIMIT);
  const count = args.nonNegative(BAD_LIMIT);
  if (max >= 0 && count > max) throw new CommandError(`LIMIT exceeds maximum of ${max}`);
  if (max >= 0 && offset > max) throw new CommandError(`OFFSET exceeds maximum of ${max}`);
  return { offset, count };
}

export function readFormat(args: Arguments): void {
  if (!args.accept("STRING")) throw new CommandError(`FORMAT ${readText(args, "FORMAT")} is not supported`);
}
