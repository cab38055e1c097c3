import { type Arguments, CommandError, Slice } from "../../../module-api/index.ts";
import { readText } from "../arguments.ts";
import type { Source, Value } from "../documents/document.ts";
import type { Dictionary } from "../store/dictionary.ts";
import { NO_BYTES } from "../store/postings.ts";
import { foldCase } from "../text/letter-case.ts";
import { eachScalar, type FieldFlag, type FieldIndex, type FieldSpec, type FieldType, wrongType } from "./field.ts";

function isSpace(byte: number): boolean {
  return byte === 0x20 || (byte >= 0x09 && byte <= 0x0d);
}

function mayHaveCapitals(text: Slice): boolean {
  const { bytes } = text.region;
  for (let at = text.start; at < text.end; at++) {
    if (bytes[at] > 0x7f || (bytes[at] >= 0x41 && bytes[at] <= 0x5a)) return true;
  }
  return false;
}

export class TagField implements FieldIndex {
  readonly dictionary: Dictionary;
  private readonly spec: FieldSpec;
  /** Empty if a value is one tag. */
  private readonly separator: string;
  private readonly isCaseSensitive: boolean;

  constructor(spec: FieldSpec, separator: string, dictionary: Dictionary) {
    this.spec = spec;
    this.separator = separator;
    this.dictionary = dictionary;
    this.isCaseSensitive = spec.flags.has("CASESENSITIVE");
  }

  normalize(tag: string): string {
    return this.isCaseSensitive ? tag : foldCase(tag);
  }

  add(id: number, values: readonly Value[]): void {
    eachScalar(values, (value) => {
      const text = typeof value === "boolean" ? Slice.from(String(value)) : value;
      if (!(text instanceof Slice)) throw wrongType(this.spec, "strings, booleans");
      if (this.separator === "") this.addTag(id, text.part(0));
      else this.addEach(id, text);
    });
  }

  private addEach(id: number, text: Slice): void {
    const separator = this.separator.charCodeAt(0);
    for (let next = 0; next <= text.length; next++) {
      let start = next;
      while (next < text.length && text.byteAt(next) !== separator) next++;
      let end = next;
      while (start < end && isSpace(text.byteAt(start))) start++;
      while (start < end && isSpace(text.byteAt(end - 1))) end--;
      this.addTag(id, text.part(start, end));
    }
  }

  private addTag(id: number, tag: Slice): void {
    if (tag.length === 0 && !this.spec.flags.has("INDEXEMPTY")) return;
    const normal = this.isCaseSensitive || !mayHaveCapitals(tag) ? tag : Slice.from(foldCase(tag.toString()));
    this.dictionary.append(this.dictionary.obtain(normal), id, 0, NO_BYTES);
  }
}

export function parseTag(
  args: Arguments,
  flags: Set<FieldFlag>,
  acceptCommon: () => boolean,
  source: Source,
): FieldType {
  let separator = source.name === "HASH" ? "," : "";
  for (;;) {
    const flag = args.acceptOneOf(["CASESENSITIVE", "WITHSUFFIXTRIE", "INDEXEMPTY"] as const);
    if (flag !== undefined) flags.add(flag);
    else if (args.accept("SEPARATOR")) {
      separator = readText(args, "SEPARATOR");
      if (separator.length !== 1)
        throw new CommandError(`Tag separator must be a single character. Got \`${separator}\``);
    } else if (!acceptCommon()) break;
  }
  return {
    name: "TAG",
    attributes: [["SEPARATOR", separator]],
    create: (spec, context) =>
      new TagField(spec, separator, context.newDictionary({ hasPositions: false, isListed: () => true })),
  };
}
