import { elementsOf, pairsOf, type Reply, textOf } from "./reply.ts";
import { type Argument, describe, nextKeywords, remainingAfter } from "./syntax.ts";

interface Entry {
  /** In upper case, as "CLIENT KILL" for a subcommand. */
  readonly name: string;
  readonly summary: string;
  readonly since: string;
  readonly group: string;
  readonly args: readonly Argument[];
  /** Their last words. */
  readonly subcommands: readonly string[];
}

function fieldsOf(reply: Reply): Map<string, Reply> {
  return new Map(pairsOf(reply).map(([name, value]) => [textOf(name), value]));
}

/** Hints and completions go to the terminal without passing `print`. */
function printable(reply: Reply | undefined): string {
  return textOf(reply).replace(/[^ -~]/g, "?");
}

function toArgument(reply: Reply): Argument {
  const fields = fieldsOf(reply);
  const flags = elementsOf(fields.get("flags")).map(textOf);
  return {
    name: printable(fields.get("display_text") ?? fields.get("name")),
    type: textOf(fields.get("type")),
    token: fields.has("token") ? printable(fields.get("token")).toUpperCase() || '""' : undefined,
    isOptional: flags.includes("optional"),
    isMultiple: flags.includes("multiple"),
    repeatsToken: flags.includes("multiple_token"),
    parts: elementsOf(fields.get("arguments")).map(toArgument),
  };
}

/** The commands that a server has, for completion, hints and help. */
export class Catalog {
  private readonly entries = new Map<string, Entry>();
  private readonly names: readonly string[];

  /** Takes the reply to COMMAND DOCS. */
  constructor(docs?: Reply) {
    this.names = this.add(docs);
  }

  get isEmpty(): boolean {
    return this.names.length === 0;
  }

  /** Whether the words start with a whole command's name. */
  has(words: readonly string[]): boolean {
    return this.find(words)?.subcommands.length === 0;
  }

  /** The arguments that may follow these words. */
  hintAfter(words: readonly string[]): string {
    return describe(this.remaining(words));
  }

  /** The commands, subcommands or keywords that may follow these words, in upper case. */
  wordsAfter(words: readonly string[]): readonly string[] {
    if (words.length === 0) return this.names;
    const subcommands = this.entries.get(words.join(" ").toUpperCase())?.subcommands ?? [];
    return subcommands.length > 0 ? subcommands : nextKeywords(this.remaining(words));
  }

  get groups(): string[] {
    return [...new Set(Array.from(this.entries.values(), ({ group }) => `@${group}`))].sort();
  }

  /** About a command with its subcommands, or about an `@group`. Empty if there is no such thing. */
  help(topic: string): string {
    const wanted = topic.toUpperCase();
    return [...this.entries.values()]
      .filter(({ name, group }) => `${name} `.startsWith(`${wanted} `) || `@${group.toUpperCase()}` === wanted)
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .map(({ name, args, summary, since, group }) => {
        const lines = [`${name} ${describe(args)}`.trim(), `summary: ${summary}`, `since: ${since}`, `group: ${group}`];
        return `\n  ${lines.join("\n  ")}\n`;
      })
      .join("");
  }

  private find(words: readonly string[]): Entry | undefined {
    const [subcommand, command] = [2, 1].map((count) => words.slice(0, count).join(" ").toUpperCase());
    return this.entries.get(subcommand) ?? this.entries.get(command);
  }

  private remaining(words: readonly string[]): readonly Argument[] {
    const entry = this.find(words);
    return entry === undefined ? [] : remainingAfter(entry.args, words.slice(entry.name.split(" ").length));
  }

  /** Returns the last word of each name. */
  private add(docs: Reply | undefined): string[] {
    const lastWords = pairsOf(docs).map(([key, doc]) => {
      const fields = fieldsOf(doc);
      const words = printable(key).toUpperCase().split("|");
      const name = words.join(" ");
      const [summary, since, group] = ["summary", "since", "group"].map((field) => textOf(fields.get(field)));
      const args = elementsOf(fields.get("arguments")).map(toArgument);
      this.entries.set(name, { name, summary, since, group, args, subcommands: this.add(fields.get("subcommands")) });
      return words[words.length - 1];
    });
    return lastWords.sort();
  }
}
