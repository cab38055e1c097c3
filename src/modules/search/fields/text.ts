import { type Arguments, CommandError, Slice } from "../../../module-api/index.ts";
import { readDouble, readText } from "../arguments.ts";
import type { Value } from "../documents/document.ts";
import type { TextIndex, TextOptions } from "../text/text-index.ts";
import { eachScalar, type FieldFlag, type FieldIndex, type FieldSpec, type FieldType, wrongType } from "./field.ts";

export class TextField implements FieldIndex {
  /** Among the index's text fields. */
  readonly number: number;
  private readonly spec: FieldSpec;
  private readonly text: TextIndex;

  constructor(spec: FieldSpec, options: TextOptions, text: TextIndex) {
    this.spec = spec;
    this.text = text;
    this.number = text.addField(options);
  }

  add(_id: number, values: readonly Value[]): void {
    let count = 0;
    eachScalar(values, (value) => {
      if (!(value instanceof Slice)) throw wrongType(this.spec, "strings");
      if (count++ > 0) this.text.addGap();
      if (value.length > 0) this.text.addText(this.number, value);
      else if (this.spec.flags.has("INDEXEMPTY")) this.text.addEmpty(this.number);
    });
  }
}

export function parseText(args: Arguments, flags: Set<FieldFlag>, acceptCommon: () => boolean): FieldType {
  let weight = 1;
  let isPhonetic = false;
  for (;;) {
    const flag = args.acceptOneOf(["NOSTEM", "WITHSUFFIXTRIE", "INDEXEMPTY"] as const);
    if (flag !== undefined) flags.add(flag);
    else if (args.accept("WEIGHT")) weight = readDouble(args, "weight", 0);
    else if (args.accept("PHONETIC")) {
      if (!/^dm:(en|fr|pt|es)$/.test(readText(args, "PHONETIC"))) {
        throw new CommandError(
          "Matcher Format: <2 chars algorithm>:<2 chars language>, one of dm:en, dm:fr, dm:pt, dm:es",
        );
      }
      isPhonetic = true;
    } else if (!acceptCommon()) break;
  }
  const options = { weight, isPhonetic, isStemmed: !flags.has("NOSTEM") };
  return {
    name: "TEXT",
    attributes: [["WEIGHT", weight]],
    create: (spec, { text }) => new TextField(spec, options, text),
  };
}
