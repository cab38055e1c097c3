import { COMMAND_FLAGS, type Command } from "../../engine/command.ts";
import type { KeyFlag, KeySpec } from "../../engine/key-specs.ts";
import { type ArgumentDoc, parseSyntax } from "../../engine/syntax.ts";
import { StatusText, type Tree } from "../replies.ts";

/** Flags that steer the server and that Redis does not show. */
const HIDDEN_FLAGS = ["may_replicate", "protected"];

function statusSet(texts: readonly string[]): Set<Tree> {
  return new Set(texts.map((text) => new StatusText(text)));
}

export function describeKeyFlags(flags: readonly KeyFlag[]): Tree {
  return statusSet(flags.map((flag) => (flag.length === 2 ? flag.toUpperCase() : flag)));
}

function describeKeySpec(spec: KeySpec): Tree {
  const { index, keyword, from = 1, last = 0, step = 1, limit = 0 } = spec;
  const flags = describeKeyFlags(spec.flags);
  const unknown = { type: "unknown", spec: {} };
  if (index === undefined && keyword === undefined) return { flags, begin_search: unknown, find_keys: unknown };
  return {
    flags,
    begin_search: keyword
      ? { type: "keyword", spec: { keyword, startfrom: from } }
      : { type: "index", spec: { index } },
    find_keys: spec.counted
      ? { type: "keynum", spec: { keynumidx: 0, firstkey: 1, keystep: step } }
      : { type: "range", spec: { lastkey: last, keystep: step, limit } },
  };
}

/** The first key, last key and step that clients used before key specs, and whether those miss any keys. */
function legacyKeyRange(specs: readonly KeySpec[]): { range: number[]; isPartial: boolean } {
  let range = [0, 0, 0];
  let isPartial = specs.some((spec) => spec.flags.includes("incomplete"));
  for (const { index, counted, last = 0, step = 1 } of specs) {
    const continues = range[0] === 0 || (index === range[1] + 1 && step === 1);
    if (index === undefined || counted || !continues) isPartial = true;
    else range = [range[0] || index, last < 0 ? last : index + last, step];
  }
  return { range, isPartial };
}

/** An entry of COMMAND INFO. */
export function describeCommand(command: Command): Tree {
  const { keys = [], tips = [] } = command.spec;
  const { range, isPartial } = legacyKeyRange(keys);
  const flags = COMMAND_FLAGS.filter((flag) => command.has(flag) && !HIDDEN_FLAGS.includes(flag));
  const subcommands = command.subcommands?.values.map(describeCommand);
  return [
    command.name,
    command.arity,
    statusSet(isPartial ? [...flags, "movablekeys"] : flags),
    ...range,
    statusSet(command.categories().map((category) => `@${category}`)),
    new Set(tips),
    new Set(keys.map(describeKeySpec)),
    subcommands ?? new Set(),
  ];
}

/** `keySpecs` counts the key arguments seen so far; the last spec serves for any beyond the others. */
function describeArgument(argument: ArgumentDoc, keySpecs: { seen: number; count: number }): Tree {
  const { name, type, token, children } = argument;
  const flags = [
    argument.optional && "optional",
    argument.multiple && "multiple",
    argument.multipleToken && "multiple_token",
  ];
  const givenFlags = flags.filter((flag) => typeof flag === "string");
  return {
    name,
    type,
    display_text: children === undefined ? name : undefined,
    key_spec_index: type === "key" ? Math.min(keySpecs.seen++, keySpecs.count - 1) : undefined,
    token,
    flags: givenFlags.length > 0 ? statusSet(givenFlags) : undefined,
    arguments: children?.map((child) => describeArgument(child, keySpecs)),
  };
}

/** The reply of COMMAND DOCS for these commands. */
export function documentCommands(commands: readonly Command[]): Tree {
  return Object.fromEntries(commands.map((command) => [command.name, documentCommand(command)]));
}

function documentCommand({ spec, group, subcommands }: Command): Tree {
  const { summary, since, deprecated, syntax } = spec;
  const keySpecs = { seen: 0, count: spec.keys?.length ?? 0 };
  return {
    summary,
    since,
    group,
    module: spec.module,
    doc_flags: deprecated && statusSet(["deprecated"]),
    deprecated_since: deprecated?.since,
    replaced_by: deprecated?.use,
    arguments: syntax === undefined ? undefined : parseSyntax(syntax).map((each) => describeArgument(each, keySpecs)),
    subcommands: subcommands && documentCommands(subcommands.values),
  };
}
