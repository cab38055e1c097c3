import { CommandError } from "../../../module-api/index.ts";
import type { Document, Source } from "../documents/document.ts";
import type { FieldSpec } from "../fields/field.ts";
import type { DocumentFilter } from "../schema/definition.ts";
import { compile, type Reader } from "./compile.ts";
import { datumAt, isTrue, toNumber } from "./datum.ts";
import { parseExpression } from "./parser.ts";

/** For one document. It counts steps and not time, so that a replica comes to the same verdict. */
const MAX_STEPS = 50_000_000;

interface Candidate {
  readonly key: string;
  readonly document: Document;
}

function readerOf(name: string, source: Source, fields: readonly FieldSpec[]): Reader<Candidate> {
  if (name === "__key") return ({ key }) => key;
  const field = fields.find((each) => each.name === name);
  const path = field?.path ?? source.compile(name);
  if (field?.type.name === "NUMERIC") return ({ document }) => toNumber(datumAt(document, path));
  return ({ document }) => datumAt(document, path);
}

/** The FILTER of FT.CREATE. A document for which the expression fails is left out. */
export function compileDocumentFilter(text: string, source: Source, fields: readonly FieldSpec[]): DocumentFilter {
  let stepsLeft = 0;
  const evaluate = compile<Candidate>(parseExpression(text), {
    property: (name) => readerOf(name, source, fields),
    matchedTerms: () => () => null,
    work: {
      spend(steps) {
        stepsLeft -= steps;
        if (stepsLeft < 0) throw new CommandError("The filter takes too long");
      },
    },
  });
  return {
    text,
    accepts(key, document) {
      stepsLeft = MAX_STEPS;
      try {
        return isTrue(evaluate({ key, document }));
      } catch (error) {
        if (error instanceof CommandError) return false;
        throw error;
      }
    },
  };
}
