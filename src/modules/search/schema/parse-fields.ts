import { type Arguments, CommandError } from "../../../module-api/index.ts";
import { readText } from "../arguments.ts";
import type { Source } from "../documents/document.ts";
import type { FieldFlag, FieldSpec, FieldType } from "../fields/field.ts";
import { GEO_TYPE } from "../fields/geo.ts";
import { numericType } from "../fields/numeric.ts";
import { parseTag } from "../fields/tag.ts";
import { parseText } from "../fields/text.ts";
import { MAX_TEXT_FIELDS } from "../matches/occurrences.ts";
import { parseVector } from "../vector/vector-field.ts";

const MAX_FIELDS = 1024;

/** Reads what follows the name of a type. `acceptCommon` reads one of the options that all types have. */
type TypeParser = (args: Arguments, flags: Set<FieldFlag>, acceptCommon: () => boolean, source: Source) => FieldType;

const TYPES: Readonly<Record<string, TypeParser>> = {
  TEXT: parseText,
  TAG: parseTag,
  NUMERIC: (_args, _flags, _acceptCommon, source) => numericType(source.name === "HASH"),
  GEO: () => GEO_TYPE,
  VECTOR: (args, _flags, _acceptCommon, source) => parseVector(args, source),
  GEOSHAPE: () => {
    throw new CommandError("GEOSHAPE fields are not supported");
  },
};

function parseField(args: Arguments, source: Source): FieldSpec {
  const path = args.text();
  const name = args.accept("AS") ? readText(args, "AS") : path;
  if (name === "") throw new CommandError("Field name cannot be empty");
  if (!args.hasNext) throw new CommandError(`Field \`${name}\` does not have a type`);
  const typeName = args.acceptOneOf(Object.keys(TYPES));
  if (typeName === undefined) throw new CommandError(`Invalid field type for field \`${name}\``);
  const flags = new Set<FieldFlag>();
  const acceptCommon = (): boolean => {
    const flag = args.acceptOneOf(["SORTABLE", "NOINDEX", "INDEXMISSING"] as const);
    if (flag !== undefined) flags.add(flag);
    if (flag === "SORTABLE" && args.accept("UNF")) flags.add("UNF");
    return flag !== undefined;
  };
  const type = TYPES[typeName](args, flags, acceptCommon, source);
  while (acceptCommon());
  const keepsCase = typeName === "NUMERIC" || flags.has("CASESENSITIVE") || source.name === "JSON";
  if (flags.has("SORTABLE") && keepsCase) flags.add("UNF");
  if (flags.has("NOINDEX") && flags.has("INDEXMISSING")) {
    throw new CommandError(`Field cannot be defined with both \`NOINDEX\` and \`INDEXMISSING\` \`${name}\``);
  }
  return { path: source.compile(path), name, flags, type };
}

/** A field with such a name would be read as an option of the one before it. */
const OPTION_WORD =
  /^(SORTABLE|UNF|NOINDEX|INDEXMISSING|INDEXEMPTY|WITHSUFFIXTRIE|NOSTEM|WEIGHT|PHONETIC|CASESENSITIVE|SEPARATOR)$/i;
/** Parts two fields where that is so. It is no field itself, since ADD is no type. */
const DIVIDER = ["SCHEMA", "ADD"];

/** The words of some fields, such that they can follow those of others. */
export function asFurtherFields(words: readonly string[]): readonly string[] {
  return OPTION_WORD.test(words[0]) ? [...DIVIDER, ...words] : words;
}

function skipDivider(args: Arguments): void {
  if (args.remaining > DIVIDER.length && DIVIDER.every((word, i) => args.at(args.position + i).is(word)))
    args.take(DIVIDER.length);
}

/** Reads all that is left, and returns it after the `earlier` fields. */
export function parseFields(args: Arguments, source: Source, earlier: readonly FieldSpec[] = []): FieldSpec[] {
  if (!args.hasNext) throw new CommandError("Fields arguments are missing");
  const fields = [...earlier];
  while (args.hasNext) {
    if (fields.length === MAX_FIELDS) throw new CommandError(`Schema is limited to ${MAX_FIELDS} fields`);
    skipDivider(args);
    const field = parseField(args, source);
    if (fields.some(({ name }) => name === field.name))
      throw new CommandError(`Duplicate field in schema - ${field.name}`);
    fields.push(field);
  }
  if (fields.filter(({ type }) => type.name === "TEXT").length > MAX_TEXT_FIELDS) {
    throw new CommandError(`Schema is limited to ${MAX_TEXT_FIELDS} TEXT fields`);
  }
  return fields;
}
