/** A command's arguments as COMMAND DOCS gives them, and what is left of them after some have been typed. */

export interface Argument {
  readonly name: string;
  /** Such as "key", "pure-token", "oneof" or "block". */
  readonly type: string;
  /** The keyword that comes first, in upper case. */
  readonly token: string | undefined;
  readonly isOptional: boolean;
  readonly isMultiple: boolean;
  readonly repeatsToken: boolean;
  readonly parts: readonly Argument[];
  /** It stands for the further occurrences of one that has been typed. */
  readonly isRepeat?: boolean;
}

export function describe(args: readonly Argument[]): string {
  return args.map(describeOne).join(" ");
}

function describeOne(arg: Argument): string {
  const { name, type, token, parts } = arg;
  const value = parts.length > 0 ? parts.map(describeOne).join(type === "oneof" ? "|" : " ") : name;
  const once = [token, type === "pure-token" ? undefined : value].filter(Boolean).join(" ");
  if (arg.isRepeat) return `[${once} ...]`;
  const all = arg.isMultiple ? `${once} ${describeOne(repeatOf(arg))}` : once;
  return arg.isOptional ? `[${all}]` : all;
}

function repeatOf(arg: Argument): Argument {
  return { ...arg, token: arg.repeatsToken ? arg.token : undefined, isOptional: true, isRepeat: true };
}

/** Those that may come next: the optional ones, in any order, and the first that is required. */
function candidatesOf(args: readonly Argument[]): readonly Argument[] {
  const required = args.findIndex((arg) => !arg.isOptional);
  return required < 0 ? args : args.slice(0, required + 1);
}

/** The keywords that it can start with, and undefined if it can start with a value. */
function openersOf({ token, type, parts }: Argument): (string | undefined)[] {
  if (token !== undefined || parts.length === 0) return [token];
  return (type === "oneof" ? parts : candidatesOf(parts)).flatMap(openersOf);
}

/** A keyword wins over a value that is spelled like it. */
function choose(args: readonly Argument[], word: string): Argument | undefined {
  const openedBy = (opener?: string): Argument | undefined => args.find((arg) => openersOf(arg).includes(opener));
  return openedBy(word.toUpperCase()) ?? openedBy(undefined);
}

/** What is left of one occurrence after its first word. */
function restOf(arg: Argument, word: string): readonly Argument[] {
  const { token, type, parts } = arg;
  if (token !== undefined) {
    const value = { ...arg, token: undefined, isOptional: false, isMultiple: false, isRepeat: false };
    return type === "pure-token" ? [] : [value];
  }
  if (parts.length === 0) return [];
  return advance(type === "oneof" ? [choose(parts, word) as Argument] : parts, word);
}

function advance(args: readonly Argument[], word: string): readonly Argument[] {
  const chosen = choose(candidatesOf(args), word);
  if (chosen === undefined) return [];
  const index = args.indexOf(chosen);
  const skipped = chosen.isOptional ? args.slice(0, index).filter((arg) => !openersOf(arg).includes(undefined)) : [];
  const repeat = chosen.isMultiple ? [repeatOf(chosen)] : [];
  return [...restOf(chosen, word), ...repeat, ...skipped, ...args.slice(index + 1)];
}

/** Nothing, if the words do not fit. */
export function remainingAfter(args: readonly Argument[], words: readonly string[]): readonly Argument[] {
  return words.reduce(advance, args);
}

export function nextKeywords(args: readonly Argument[]): string[] {
  return candidatesOf(args)
    .flatMap(openersOf)
    .filter((opener) => opener !== undefined);
}
