import { type Arguments, CommandError, parseDouble, parseInt64, type Slice } from "../../module-api/index.ts";

function badArguments(option: string, reason: string): CommandError {
  return new CommandError(`Bad arguments for ${option}: ${reason}`);
}

function converted(value: number, option: string, min: number, max = Infinity): number {
  if (Number.isNaN(value)) throw badArguments(option, "Could not convert argument to expected type");
  if (value < min || value > max) throw badArguments(option, "Value is outside acceptable bounds");
  return value;
}

/** These read the value of an option, and fail in RediSearch's words. */
function readSlice(args: Arguments, option: string): Slice {
  if (!args.hasNext) throw badArguments(option, "Expected an argument, but none provided");
  return args.next();
}

export function readText(args: Arguments, option: string): string {
  return readSlice(args, option).toString();
}

export function readInteger(args: Arguments, option: string, min = 0, max = Infinity): number {
  return converted(Number(parseInt64(readSlice(args, option))), option, min, max);
}

export function readDouble(args: Arguments, option: string, min = -Infinity): number {
  return converted(parseDouble(readSlice(args, option)), option, min);
}

export function readChoice<Choice extends string>(args: Arguments, option: string, choices: readonly Choice[]): Choice {
  const word = readSlice(args, option);
  const choice = choices.find((each) => word.is(each));
  if (choice === undefined) throw badArguments(option, "Unknown argument");
  return choice;
}

/** A count, and that many words. */
export function readSlices(args: Arguments, option: string): Slice[] {
  const count = readInteger(args, option);
  if (count > args.remaining) throw badArguments(option, "Expected an argument, but none provided");
  return args.take(count);
}

export function readList(args: Arguments, option: string): string[] {
  return readSlices(args, option).map(String);
}

export function unknownArgument(args: Arguments): CommandError {
  return new CommandError(`Unknown argument \`${args.text()}\``);
}

/** The words that are still to be read. */
export function remainingWords(args: Arguments): string[] {
  return Array.from({ length: args.remaining }, (_, i) => args.at(args.position + i).toString());
}
