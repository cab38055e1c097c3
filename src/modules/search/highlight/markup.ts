import { type Arguments, CommandError } from "../../../module-api/index.ts";

export interface Tags {
  readonly open: string;
  readonly close: string;
}

export interface Summary {
  readonly fragmentCount: number;
  readonly contextWords: number;
  readonly separator: string;
}

/** Settings for some fields by name, and under `undefined` for all others. */
type ByField<Settings> = Map<string | undefined, Settings>;

/** What HIGHLIGHT and SUMMARIZE ask for. Each may be given several times, for different fields. */
export class Markup {
  readonly tags: ByField<Tags> = new Map();
  readonly summaries: ByField<Summary> = new Map();

  get isEmpty(): boolean {
    return this.tags.size + this.summaries.size === 0;
  }

  /** Reads the next option if it is one of the two. */
  accept(args: Arguments): boolean {
    const keyword = args.acceptOneOf(["HIGHLIGHT", "SUMMARIZE"]);
    if (keyword === undefined) return false;
    try {
      const fields = args.accept("FIELDS") ? args.take(args.nonNegative()).map(String) : [];
      if (keyword === "HIGHLIGHT") assign(this.tags, fields, readTags(args));
      else assign(this.summaries, fields, readSummary(args));
    } catch (error) {
      throw error instanceof CommandError ? new CommandError(`Bad arguments for ${keyword}`) : error;
    }
    return true;
  }
}

function assign<Settings>(byField: ByField<Settings>, fields: readonly string[], settings: Settings): void {
  for (const field of fields.length === 0 ? [undefined] : fields) byField.set(field, settings);
}

/** A field may be named as the reply or as the schema calls it. */
export function settingsOf<Settings>(byField: ByField<Settings>, names: readonly string[]): Settings | undefined {
  return byField.get(names.find((name) => byField.has(name)));
}

function readTags(args: Arguments): Tags {
  return args.accept("TAGS") ? { open: args.text(), close: args.text() } : { open: "<b>", close: "</b>" };
}

function readSummary(args: Arguments): Summary {
  const summary = { fragmentCount: 3, contextWords: 20, separator: "... " };
  for (;;) {
    if (args.accept("FRAGS")) summary.fragmentCount = args.nonNegative();
    else if (args.accept("LEN")) summary.contextWords = args.nonNegative();
    else if (args.accept("SEPARATOR")) summary.separator = args.text();
    else return summary;
  }
}
