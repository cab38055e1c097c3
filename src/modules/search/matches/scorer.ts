import { type DocumentTable, LENGTH, MAX_FREQUENCY, ROW_WORDS, SCORE } from "../store/document-table.ts";
import type { Matches } from "./matches.ts";
import { distanceBetween, Occurrences } from "./occurrences.ts";

export const SCORER_NAMES = [
  "TFIDF",
  "TFIDF.DOCNORM",
  "BM25",
  "BM25STD",
  "BM25STD.TANH",
  "DISMAX",
  "DOCSCORE",
  "HAMMING",
] as const;
export type ScorerName = (typeof SCORER_NAMES)[number];

const K1 = Math.fround(1.2);
const B = 0.5;
const TANH_STRETCH = 4;

/** A cluster's figures, which take the place of one shard's. */
export interface Statistics extends Pick<DocumentTable, "size" | "totalLength"> {
  /** How many documents have a term, given how many here do. */
  countOf(term: string, ownCount: number): number;
}

/** Scores the matches of one query, by RediSearch's formulas. */
export class Scorer {
  readonly name: ScorerName;
  readonly takesBestOfUnion: boolean;
  /** What a range adds. */
  readonly ofFilter: number;
  private readonly isStandard: boolean;
  private readonly isTfIdf: boolean;
  private readonly isDefault: boolean;
  private readonly countsSpread: boolean;
  private readonly normWord: number;
  private readonly documentCount: number;
  private readonly averageLength: number;
  private readonly rows: Int32Array;
  private readonly norms: Uint8Array;
  private readonly scores: Float32Array;
  private readonly similarityOf: (id: number) => number;
  private readonly left = new Occurrences();
  private readonly right = new Occurrences();

  /** `similarityOf` is for HAMMING. */
  constructor(
    name: ScorerName,
    documents: DocumentTable,
    similarityOf: (id: number) => number,
    statistics?: Statistics,
  ) {
    const { size, totalLength } = statistics ?? documents;
    this.name = name;
    this.takesBestOfUnion = name === "DISMAX";
    this.isStandard = name === "BM25STD" || name === "BM25STD.TANH";
    this.isTfIdf = name === "TFIDF" || name === "TFIDF.DOCNORM";
    this.isDefault = name === "TFIDF";
    this.norms = documents.norms.uint8;
    this.countsSpread = this.isTfIdf || name === "BM25";
    this.normWord = name === "TFIDF" ? MAX_FREQUENCY : LENGTH;
    this.documentCount = size;
    this.averageLength = totalLength / (size || 1);
    this.rows = documents.rows.int32;
    this.scores = documents.rows.float32;
    this.similarityOf = similarityOf;
    this.ofFilter = this.isStandard ? 0 : this.ofTerm(1, 1, 0);
  }

  /** For a term that `count` documents have, or had. */
  idfOf(count: number): number {
    const total = Math.max(this.documentCount, count);
    if (this.isStandard) return Math.log(1 + (total - count + 0.5) / (count + 0.5));
    // RediSearch counts one document more than there are.
    return 31 - Math.clz32(1 + (total + 1) / count);
  }

  ofTerm(idf: number, frequency: number, id: number): number {
    if (this.isTfIdf) return frequency * idf;
    if (this.takesBestOfUnion) return frequency;
    if (!this.isStandard) return (idf * frequency) / (frequency + K1 * (1 - B + B * this.averageLength));
    const relativeLength = this.rows[id * ROW_WORDS + LENGTH] / (this.averageLength || 1);
    return (idf * frequency * (K1 + 1)) / (frequency + K1 * (1 - B + B * relativeLength));
  }

  ofWildcard(id: number): number {
    return this.ofTerm(1, 1, id);
  }

  /** The score of the document that `root` has just found. One of at most `floor` may be inexact. */
  ofDocument(root: Matches, id: number, floor = -Infinity): number {
    const score = this.beforeSpread(root.score(this, id), id);
    return !this.countsSpread || (score <= floor && score >= 0) ? score : score / this.spreadOf(root, id);
  }

  /** Turns the most that each document's parts score into the most that it scores. */
  bound(ids: Int32Array, sums: Float64Array, count: number): void {
    for (let i = 0; i < count; i++) sums[i] = Math.abs(this.beforeSpread(sums[i], ids[i]));
  }

  /** Says how `ofDocument` came about, as a line and the explanations of its parts. */
  explain(root: Matches, id: number): Explanation {
    const factors = [`document score ${this.scores[id * ROW_WORDS + SCORE].toFixed(2)}`];
    if (this.isTfIdf) factors.push(`norm ${this.normOf(id)}`);
    if (this.countsSpread) factors.push(`slop ${this.spreadOf(root, id)}`);
    if (this.name === "DOCSCORE" || this.name === "HAMMING")
      return `${this.name} ${this.ofDocument(root, id).toFixed(2)}`;
    if (this.name === "DISMAX") return this.explainPart(root, id);
    const words = `words ${this.name} ${root.score(this, id).toFixed(2)}`;
    return [`Final ${this.name} : ${words} * ${factors.join(" / ")}`, [this.explainPart(root, id)]];
  }

  private explainPart(matches: Matches, id: number): Explanation {
    const what = `${matches.type}${matches.label === undefined ? "" : ` ${matches.label}`}`;
    const line = `(${what}: ${this.name} ${matches.score(this, id).toFixed(2)} at weight ${matches.weight.toFixed(2)})`;
    const parts = matches.partsAt(id);
    return parts.length === 0 ? line : [line, parts.map((part) => this.explainPart(part, id))];
  }

  private beforeSpread(sum: number, id: number): number {
    const norm = this.isDefault ? this.norms[id] : 0;
    return norm === 0 ? this.byRow(sum, id) : sum / norm;
  }

  private byRow(sum: number, id: number): number {
    const documentScore = this.scores[id * ROW_WORDS + SCORE];
    if (this.isTfIdf) return this.normOf(id) === 0 ? 0 : (documentScore * sum) / this.normOf(id);
    const { name } = this;
    if (name === "DOCSCORE") return documentScore;
    if (name === "HAMMING") return this.similarityOf(id);
    if (name === "DISMAX") return sum;
    return name === "BM25STD.TANH" ? Math.tanh((documentScore * sum) / TANH_STRETCH) : documentScore * sum;
  }

  private normOf(id: number): number {
    return this.rows[id * ROW_WORDS + this.normWord];
  }

  /** How far apart the query's parts stand in the document. At least 1. */
  private spreadOf(root: Matches, id: number): number {
    const parts = root.partsAt(id);
    if (parts.length < 2) return 1;
    let { left, right } = this;
    let squares = 0;
    left.clear();
    for (let i = 0; i < parts.length; i++) {
      parts[i].addOccurrences(right.clear());
      if (right.length === 0) continue;
      left.cursor = 0;
      if (left.length > 0) squares += distanceBetween(left, right) ** 2;
      const spare = left;
      left = right;
      right = spare;
    }
    return squares === 0 ? parts.length - 1 : Math.floor(Math.sqrt(squares));
  }
}

export type Explanation = string | [line: string, parts: Explanation[]];
