/** FT.INFO, FT.TAGVALS and FT.SPELLCHECK, for the whole cluster. */
import type { Arguments, ModuleCall } from "../../../module-api/index.ts";
import type { Then } from "../aggregate/answering.ts";
import { remainingWords } from "../arguments.ts";
import { infoOf } from "../commands/info.ts";
import { tagsOf, writeTags } from "../commands/terms.ts";
import type { Datum } from "../expression/datum.ts";
import { OPTIONS } from "../options.ts";
import { type Report, writeReport } from "../report.ts";
import type { SearchIndex } from "../search-index.ts";
import { writeFindings } from "../spelling/findings.ts";
import { Checker, SpellcheckRequest } from "../spelling/spellcheck.ts";
import { inquire, type Question } from "./asking.ts";
import { settledWords } from "./statistics.ts";

/** The parts of FT.INFO that are the same on all shards. */
const DEFINED = ["index_name", "index_options", "index_definition", "attributes", "stopwords_list"];
const GREATEST = /\/(max_doc_id|indexing|cleaning|number_of_uses|index_capacity|dialect_\d)$/;
const NO_ERROR = "N/A";

type Figure = string | number;

function ask<Answer extends Datum>(
  call: ModuleCall,
  args: Arguments,
  index: SearchIndex,
  question: Question<Answer>,
  then: Then<Answer[]>,
): void {
  inquire(call, { index, question, words: remainingWords(args), timeoutMs: call.host.setting(OPTIONS.timeout) }, then);
}

/** Replaces each figure, which is named by its path. */
function mapFigures(report: Report, path: string, replace: (path: string, figure: Figure) => Figure): Report {
  if (typeof report === "bigint") return BigInt(replace(path, Number(report)));
  if (typeof report !== "object") return replace(path, report);
  const pairs = Object.entries(report).map(([name, part]: [string, Report]) => {
    return [name, DEFINED.includes(name) ? part : mapFigures(part, `${path}/${name}`, replace)] as const;
  });
  return Array.isArray(report) ? pairs.map(([, part]) => part) : Object.fromEntries(pairs);
}

export const INFO: Question<(readonly [path: string, figure: Figure])[]> = {
  name: "INFO",
  isImmediate: true,
  answer(index, _args, isSupplement) {
    const figures = new Map<string, Figure>();
    mapFigures(infoOf(index, 3), "", (path, figure) => {
      if (!isSupplement || path === "/num_docs") figures.set(path, figure);
      return figure;
    });
    return [...figures];
  },
};

export function describeEverywhere(call: ModuleCall, args: Arguments, index: SearchIndex): void {
  ask(call, args, index, INFO, ({ reply }, parts) => {
    const shards = parts.map((figures) => new Map(figures));
    const numbersAt = (path: string) => shards.flatMap((figures) => figures.get(path) ?? []) as number[];
    const sumAt = (path: string) => numbersAt(path).reduce((sum, number) => sum + number, 0);
    const merged = (path: string, own: Figure): Figure => {
      if (typeof own === "string")
        return shards.map((each) => each.get(path) ?? NO_ERROR).find((text) => text !== NO_ERROR) ?? NO_ERROR;
      if (path === "/percent_indexed") return Math.min(...numbersAt(path));
      if (path === "/records_per_doc_avg") return sumAt("/num_records") / (sumAt("/num_docs") || 1);
      if (path === "/bytes_per_record_avg") return (sumAt("/inverted_sz_mb") * 2 ** 20) / (sumAt("/num_records") || 1);
      return GREATEST.test(path) ? Math.max(0, ...numbersAt(path)) : sumAt(path);
    };
    writeReport(reply, mapFigures(infoOf(index, reply.protocol), "", merged));
  });
}

export const TAGS: Question<string[]> = { name: "TAGS", answer: (index, args) => tagsOf(index, args.text()) };

export function listTagsEverywhere(call: ModuleCall, args: Arguments, index: SearchIndex): void {
  ask(call, args, index, TAGS, ({ reply }, parts) => writeTags(reply, [...new Set(parts.flat())]));
}

type Suggestions = readonly (readonly [text: string, count: number])[];

export const SPELLING: Question<
  readonly [documentCount: number, terms: (readonly [string, Suggestions | undefined])[]]
> = {
  name: "SPELLING",
  answer(index, args) {
    const { documentCount, terms } = new Checker(index, new SpellcheckRequest(index.host, args)).findings();
    return [documentCount, terms.map(({ word, counts }) => [word, counts && [...counts]])];
  },
};

/** A word is spelled rightly if any shard has it. */
export function checkSpellingEverywhere(call: ModuleCall, args: Arguments, index: SearchIndex): void {
  const given = remainingWords(args);
  const request = new SpellcheckRequest(call.host, args);
  const inquiry = {
    index,
    question: SPELLING,
    words: settledWords(given, request),
    timeoutMs: request.options.timeoutMs,
  };
  inquire(call, inquiry, ({ reply }, parts) => {
    const terms = parts[0][1].map(([word], i) => {
      const counts = new Map<string, number>();
      for (const [, each] of parts) {
        const [, suggestions] = each[i];
        if (suggestions === undefined) return { word, counts: undefined };
        for (const [text, count] of suggestions) counts.set(text, (counts.get(text) ?? 0) + count);
      }
      return { word, counts };
    });
    writeFindings(reply, { documentCount: parts.reduce((sum, [count]) => sum + count, 0), terms });
  });
}
