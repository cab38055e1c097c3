/** A module may be plain JavaScript, so nothing about it can be taken on trust from its types. */
import { COMMAND_FLAGS } from "../engine/command.ts";
import { ConfigError } from "../engine/config/option.ts";
import type { Engine } from "../engine/engine.ts";
import { parseSyntax } from "../engine/syntax.ts";
import type { Format } from "../keyspace/module-formats.ts";
import { isOfAnotherCopy, type Module, type ModuleCommand } from "../module-api/module.ts";

const MAX_TYPES = 256;

function check(isRight: boolean, fault: string): void {
  if (!isRight) throw new ConfigError(fault);
}

function checkCommand(command: ModuleCommand, all: readonly ModuleCommand[], { commands }: Engine): void {
  const { name, arity, flags = [], keys = [], syntax = "", run } = command;
  check(typeof name === "string" && /^[\w.:-]+( [\w.:-]+)?$/.test(name), `${JSON.stringify(name)} is no command name`);
  const [first, second] = name.toUpperCase().split(" ");
  const named = (wanted: string) => all.filter((each) => String(each.name).toUpperCase() === wanted);
  check(!commands.has(first) && named(name.toUpperCase()).length === 1, `the command ${name} exists already`);
  check(Number.isInteger(arity) && arity !== 0, `${name} needs an arity: its number of words, or minus the least`);
  const holdsOthers = all.some((each) => String(each.name).toUpperCase().startsWith(`${name.toUpperCase()} `));
  check(
    holdsOthers ? arity === -2 : typeof run === "function",
    `${name} needs run(), or subcommands and an arity of -2`,
  );
  check(second === undefined || named(first).length === 1, `${name} needs a command ${first} to hold it`);
  for (const flag of flags) check(COMMAND_FLAGS.includes(flag), `${name} has the unknown flag "${flag}"`);
  for (const key of keys) {
    check(Array.isArray(key.flags), `a key of ${name} has no flags`);
    // The look-ahead and routing take a command's first key without a check.
    check(key !== keys[0] || (key.index ?? 0) < Math.abs(arity), `the first key of ${name} lies beyond its arity`);
  }
  try {
    parseSyntax(syntax);
  } catch {
    throw new ConfigError(`the syntax of ${name} is malformed`);
  }
}

function checkFormats(formats: readonly Format[], existing: readonly Format[], methods: readonly string[]): void {
  for (const format of formats) {
    const { name, version } = format;
    check(/^[\w-]{9}$/.test(name), `the name of the type "${name}" must be nine letters, digits, - or _`);
    check(Number.isInteger(version) && version >= 0 && version < 1024, `${name} needs a version from 0 to 1023`);
    check(
      [...existing, ...formats].filter((each) => each.name === name).length === 1,
      `the type ${name} exists already`,
    );
    for (const method of methods) check(typeof Reflect.get(format, method) === "function", `${name} needs ${method}()`);
  }
}

/** Throws a `ConfigError` unless the instance can take the module. */
export function validate(module: Module, engine: Engine): void {
  const { name, version, commands, types = [], savedData = [], options = {} } = Object(module) as Module;
  check(typeof name === "string" && Array.isArray(commands), "it is no module: export default defineModule({ ... })");
  check(!isOfAnotherCopy(module), 'it imports "redshank/module" from another copy of Redshank than the one that runs');
  check(/^[\w-]+$/.test(name), "a module's name has only letters, digits, - and _");
  check(Number.isSafeInteger(version), "a module's version is an integer");
  const isTaken = engine.modules?.loaded.some((each) => each.name.toLowerCase() === name.toLowerCase());
  check(!isTaken, `a module named ${name} is loaded already`);
  for (const command of commands) checkCommand(command, commands, engine);
  const formats = engine.keyspace.modules;
  checkFormats(types, formats.types, ["save", "load"]);
  checkFormats(savedData, formats.keyless, ["load", "apply"]);
  check(formats.types.length + types.length <= MAX_TYPES, `a server has at most ${MAX_TYPES} module types`);
  for (const option of Object.keys(options)) check(/^[\w-]+$/.test(option), `"${option}" is no option name`);
}
