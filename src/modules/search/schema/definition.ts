import type { Document, Path, Source } from "../documents/document.ts";
import type { FieldSpec } from "../fields/field.ts";
import { mapped } from "../mapped.ts";
import type { Language } from "../text/languages.ts";

export const INDEX_FLAGS = ["NOFREQS", "NOFIELDS", "NOOFFSETS", "NOHL", "MAXTEXTFIELDS"] as const;

export interface DocumentFilter {
  readonly text: string;
  accepts(key: string, document: Document): boolean;
}

/** What FT.CREATE, and then FT.ALTER, said of an index. */
export interface Definition {
  /** The arguments after its name that would create it now. They are what is saved. */
  readonly words: readonly string[];
  readonly source: Source;
  /** At least one, which may be empty. */
  readonly prefixes: readonly string[];
  readonly filter: DocumentFilter | undefined;
  readonly language: Language;
  readonly languageField: Path | undefined;
  readonly score: number;
  readonly scoreField: Path | undefined;
  readonly payloadField: Path | undefined;
  readonly flags: ReadonlySet<(typeof INDEX_FLAGS)[number]>;
  readonly skipsInitialScan: boolean;
  /** How long it may go unused before it is dropped with its documents. */
  readonly idleLimitMs: number;
  readonly stopWords: ReadonlySet<string>;
  readonly fields: readonly FieldSpec[];
}

/** The fields that tell the index about a document, and are left out of replies. */
export function hiddenNames({ languageField, scoreField, payloadField }: Definition): string[] {
  const paths = [languageField, scoreField, payloadField].filter((path) => path !== undefined);
  return mapped(paths, ({ text }) => text);
}
