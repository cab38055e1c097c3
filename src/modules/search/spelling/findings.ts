import type { Reply } from "../../../module-api/index.ts";

/** What FT.SPELLCHECK found out about each word of a query. */
export interface Findings {
  readonly documentCount: number;
  readonly terms: {
    readonly word: string;
    /** In how many documents each suggestion is. Undefined if the word is spelled rightly. */
    readonly counts: Map<string, number> | undefined;
  }[];
}

/** A suggestion's score is the share of the documents that have it. The highest goes first, and then the alphabet decides. */
function scored(counts: Map<string, number>, documentCount: number): [text: string, score: number][] {
  const sorted = [...counts].sort(([a, countA], [b, countB]) => countB - countA || (a < b ? -1 : 1));
  return sorted.map(([text, count]) => [text, count / (documentCount || 1)]);
}

export function writeFindings(reply: Reply, { documentCount, terms }: Findings): void {
  const misspelled = terms.flatMap(({ word, counts }) =>
    counts ? [[word, scored(counts, documentCount)] as const] : [],
  );
  if (reply.protocol === 2) {
    reply.array(misspelled.length);
    for (const [word, suggestions] of misspelled) {
      reply.array(3);
      reply.status("TERM");
      reply.bulkText(word);
      reply.array(suggestions.length);
      for (const [text, score] of suggestions) {
        reply.array(2);
        reply.double(score);
        reply.bulkText(text);
      }
    }
    return;
  }
  const byWord = new Map(misspelled);
  reply.map(1);
  reply.status("results");
  reply.map(byWord.size);
  for (const [word, suggestions] of byWord) {
    reply.bulkText(word);
    reply.array(suggestions.length);
    for (const [text, score] of suggestions) {
      reply.map(1);
      reply.bulkText(text);
      reply.double(score);
    }
  }
}
