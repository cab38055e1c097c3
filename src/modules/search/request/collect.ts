import { formatDouble, type Slice } from "../../../module-api/index.ts";
import type { Document, Path } from "../documents/document.ts";
import type { SortKey } from "../fields/sort-key.ts";
import { Highlighter } from "../highlight/highlighter.ts";
import { mapped } from "../mapped.ts";
import type { Explanation } from "../matches/scorer.ts";
import type { Execution } from "../query/execution.ts";
import { hiddenNames } from "../schema/definition.ts";
import { type Hit, LOAD_STEPS, type Ranking } from "./rank.ts";
import type { SearchRequest } from "./request.ts";

export type Text = Slice | string;

export interface Result {
  readonly key: Text;
  readonly score: number;
  readonly explanation: Explanation | undefined;
  readonly payload: Text | undefined;
  readonly sortKey: SortKey;
  /** Names and values in turn. */
  readonly fields: readonly Text[];
}

/** The page that was asked for. Its slices are good until the next write. */
export interface Results {
  readonly total: number;
  readonly results: readonly Result[];
}

interface Output {
  readonly name: string;
  read(document: Document, id: number): Text | undefined;
}

function spells(text: Text, wanted: string): boolean {
  return typeof text === "string" ? text === wanted : text.equalsText(wanted);
}

/** Reads the fields that a request returns. */
class FieldLoader {
  private readonly execution: Execution;
  private readonly outputs: readonly Output[];
  /** What is left out when all of a document follows the outputs. Undefined if it does not. */
  private readonly hidden: readonly string[] | undefined;

  constructor(execution: Execution, { returned, sortBy }: SearchRequest) {
    this.execution = execution;
    if (returned !== undefined) {
      this.outputs = mapped(returned, ({ source, name }) => this.output(source, name));
      this.hidden = undefined;
      return;
    }
    const names = [...execution.yields.keys()];
    if (sortBy !== undefined && !names.includes(sortBy)) names.push(sortBy);
    this.outputs = mapped(names, (name) => this.output(name, name));
    this.hidden = [...names, ...hiddenNames(execution.index.definition)];
  }

  load(id: number, key: Slice): Text[] {
    const { execution, hidden } = this;
    const fields: Text[] = [];
    const document = execution.index.definition.source.open(execution.index.db, key);
    if (document === undefined) return fields;
    for (const { name, read } of this.outputs) {
      const value = read(document, id);
      if (value !== undefined) fields.push(name, value);
    }
    if (hidden !== undefined) {
      document.each(execution.query.options.dialect, (name, value) => {
        if (hidden.length === 0 || !hidden.some((each) => spells(name, each))) fields.push(name, value);
      });
    }
    execution.meter.spend(LOAD_STEPS + fields.length + this.outputs.length);
    return fields;
  }

  private output(source: string, name: string): Output {
    const { yields, query, contents } = this.execution;
    const yielded = yields.get(source);
    if (yielded !== undefined) return { name, read: (_, id) => shown(yielded.get(id)) };
    if (source === "__key") return { name, read: (_, id) => contents.documents.keyOf(id) };
    const path = pathOf(this.execution, source);
    return { name, read: (document) => path && document.textAt(path, query.options.dialect) };
  }
}

/** To 12 digits, as RediSearch does. */
function shown(value: number | undefined): string | undefined {
  return value === undefined ? undefined : formatDouble(Number(value.toPrecision(12)));
}

/** Of a field of the schema, or else of whatever the documents have under that name. */
export function pathOf({ contents, index }: Pick<Execution, "contents" | "index">, name: string): Path | undefined {
  const { source } = index.definition;
  const field = contents.field(name);
  if (field !== undefined) return field.spec.path;
  return source.name === "JSON" && !name.startsWith("$") ? undefined : source.compile(name);
}

export function collect(execution: Execution, request: SearchRequest, { total, hits }: Ranking): Results {
  const { flags } = request;
  const loader = flags.has("NOCONTENT") ? undefined : new FieldLoader(execution, request);
  const page = hits.slice(request.offset);
  const highlighter = request.markup.isEmpty ? undefined : new Highlighter(execution, request, page);
  const hasPayloads = flags.has("WITHPAYLOADS");
  const keys = execution.contents.documents.keysOf(mapped(page, ({ id }) => id));
  if (loader !== undefined) execution.index.db.prefetch(keys);
  const resultOf = ({ id, score, explanation, sortKey }: Hit, i: number): Result => ({
    key: keys[i],
    score,
    explanation,
    payload: hasPayloads ? execution.payloadOf(id) : undefined,
    sortKey,
    fields: loader === undefined ? [] : (highlighter?.apply(id, loader.load(id, keys[i])) ?? loader.load(id, keys[i])),
  });
  return { total, results: mapped(page, resultOf) };
}
