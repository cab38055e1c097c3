import type { Config } from "./config.ts";
import { ConfigError } from "./option.ts";
import { OPTION_NAMES, type OptionName, optionOf } from "./options.ts";

/** In UTF-8. Text copied from a web page has it where a space was meant. */
export const NO_BREAK_SPACE = "\xc2\xa0";

/** One setting from a config file or the command line. `words` are byte strings, the option's name first. */
export interface Directive {
  readonly words: readonly string[];
  /** A file's path, or a phrase such as "command line". */
  readonly origin: string;
  /** Counted from 1, if the origin has lines. */
  readonly line?: number;
}

export function keywordOf({ words }: Directive): string {
  return words[0].toLowerCase();
}

/** Where a user would look for it, such as "redis.conf, line 12". */
export function placeOf({ origin, line }: Omit<Directive, "words">): string {
  return line === undefined ? origin : `${origin}, line ${line}`;
}

/** Does something about a directive, so that a `ConfigError` says which it was. Values may be passwords, and stay out. */
export function blaming<T>(directive: Directive, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const [first, ...values] = directive.words;
    const name = /^[\w.-]{0,64}/.exec(first)?.[0] ?? "";
    // A lone word that is no option may be a password that has slipped onto the next line.
    const isSafe = name !== "" && (values.length > 0 || OPTION_NAMES.has(name.toLowerCase()));
    const hint = directive.words.some((word) => word.includes(NO_BREAK_SPACE))
      ? " (the line has a no-break space)"
      : "";
    throw new ConfigError(`${placeOf(directive)}: ${isSafe ? `"${name}": ` : ""}${error.message}${hint}`);
  }
}

/** Later directives win. A bad one, or a winning one that cannot be honoured, throws a `ConfigError` that names it. */
export function applyDirectives(config: Config, directives: readonly Directive[]): void {
  for (const [name, directive] of readDirectives(config, directives)) {
    const objection = optionOf(name).objection?.(config.values[name]);
    if (objection === undefined) continue;
    blaming(directive, () => {
      throw new ConfigError(objection);
    });
  }
}

/** Like `applyDirectives`, but takes any well-formed value. Returns the directive that won for each option. */
export function readDirectives(config: Config, directives: readonly Directive[]): Map<OptionName, Directive> {
  const winners = new Map<OptionName, Directive>();
  for (const directive of directives) {
    const name = OPTION_NAMES.get(keywordOf(directive));
    blaming(directive, () =>
      name ? readOption(config, name, directive, winners.has(name)) : readStatement(config, directive),
    );
    if (name !== undefined) winners.set(name, directive);
  }
  return winners;
}

export function wrongArgumentCount({ words }: Directive): ConfigError {
  const hint = words.slice(2).some((word) => word.startsWith("#"))
    ? "; a comment needs a line of its own"
    : words[1] === "="
      ? '; write "name value", without "="'
      : "";
  return new ConfigError(`wrong number of arguments${hint}`);
}

function readOption(config: Config, name: OptionName, directive: Directive, isRepeated: boolean): void {
  const option = optionOf(name);
  const values = directive.words.slice(1);
  if (!option.isList && values.length !== 1) throw wrongArgumentCount(directive);
  if (option.addsUp && isRepeated && values.join("") !== "") values.unshift(config.format(name));
  config.update({ [name]: option.parse(values.join(" "), config.values[name]) });
}

function readStatement(config: Config, directive: Directive): void {
  const { length } = directive.words;
  switch (keywordOf(directive)) {
    case "user":
      if (length < 2) throw wrongArgumentCount(directive);
      config.users.push(directive);
      break;
    case "rename-command":
      if (length !== 3) throw wrongArgumentCount(directive);
      config.renames.push(directive);
      break;
    case "loadmodule":
      if (config.mode === "sentinel") throw new ConfigError("a Sentinel has no modules");
      if (length < 2) throw wrongArgumentCount(directive);
      config.moduleLines.push(directive);
      break;
    case "sentinel":
      if (config.mode !== "sentinel") throw new ConfigError("this line is for a Sentinel. To run one, add --sentinel");
      if (length > 1) config.sentinelLines.push(directive);
      break;
    default:
      if (config.mode !== "sentinel" && /^[\w-]+\.[\w-]+$/.test(directive.words[0]))
        return void config.moduleSettings.push(directive);
      throw new ConfigError(`unknown option${/[=:]/.test(directive.words[0]) ? '; write "name value"' : ""}`);
  }
}
