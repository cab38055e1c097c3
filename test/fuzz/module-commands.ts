/** Commands of JSON and Search that are mostly valid. Their paths, queries and expressions come from small grammars. */
import { FUNCTIONS } from "../../src/modules/search/expression/functions.ts";
import type { Draw } from "../differential/rule.ts";
import type { Word } from "../support/raw-client.ts";
import { doubleWord, integerWord } from "./words.ts";

export type Maker = (draw: Draw) => Word[];

export const INDEXES = ["hashes", "documents", "spare"];
export const DICTIONARIES = ["known", "slang"];
const NAMES = ["title", "body", "tags", "price", "place", "v"];
const WORDS = [
  "lamp",
  "lamps",
  "Lamb",
  "the",
  "red",
  "running",
  "a\\-b",
  "12",
  "caf\xc3\xa9",
  "\xe5\x8c\x97\xe4\xba\xac",
];
const REDUCERS = ["SUM", "AVG", "MIN", "MAX", "STDDEV", "COUNT_DISTINCT", "COUNT_DISTINCTISH", "TOLIST"];
const SCORERS = ["TFIDF", "TFIDF.DOCNORM", "BM25", "BM25STD", "BM25STD.TANH", "DISMAX", "DOCSCORE", "HAMMING"];

const oneOf = <Made>(draw: Draw, ...makers: (() => Made)[]): Made => draw.pick(...makers)();
const counted = (words: Word[]): Word[] => [words.length, ...words];
const index = (draw: Draw) => (draw.chance(0.05) ? "alias" : draw.pick(...INDEXES));
const name = (draw: Draw) => (draw.chance(0.03) ? draw.pick("none", "__key", "d", "__score") : draw.pick(...NAMES));
const property = (draw: Draw) => `@${name(draw)}`;
const word = (draw: Draw) => draw.pick(...WORDS);
const text = (draw: Draw) => draw.several(0, draw.pick(3, 40), () => word(draw)).join(draw.pick(" ", ",", ". "));
const place = (draw: Draw) => `${draw.int(-2, 2)},${draw.int(48, 50)}`;
const vector = (draw: Draw) => [draw.int(-3, 3), draw.int(-3, 3)];
const blob = (draw: Draw) => Buffer.from(Float32Array.from(vector(draw)).buffer).toString("latin1");
const documentKey = (draw: Draw, kind: string) => (draw.chance(0.5) ? draw.key(kind) : `${kind}:${draw.int(1, 30)}`);

function json(draw: Draw, depth = 2): string {
  const several = (make: () => string) => draw.several(0, draw.chance(0.05) ? 40 : 4, make).join();
  if (depth > 0 && draw.chance(0.3)) return `[${several(() => json(draw, depth - 1))}]`;
  if (depth > 0 && draw.chance(0.3)) return `{${several(() => `"${name(draw)}":${json(draw, depth - 1)}`)}}`;
  // Enough to turn a packed document into a tree.
  if (draw.chance(0.02)) return `"${"long ".repeat(draw.pick(120, 3500))}"`;
  return `${draw.pick<Word>(integerWord(draw), doubleWord(draw), JSON.stringify(text(draw)), '"\\ud83d\\ude00"', "true", "null")}`;
}

function jsonDocument(draw: Draw): string {
  const values = [
    text(draw),
    [text(draw), text(draw)],
    [word(draw), word(draw)],
    draw.int(0, 9),
    place(draw),
    vector(draw),
  ];
  const members = NAMES.map((each, i) => `"${each}":${draw.chance(0.04) ? json(draw) : JSON.stringify(values[i])}`);
  return `{${[...members.filter(() => draw.chance(0.9)), `"none":${json(draw, 3)}`]}}`;
}

function pathFilter(draw: Draw): string {
  const operand = () => draw.pick("@", `@.${name(draw)}`, `$.${name(draw)}`, "@..*", json(draw, 0));
  const comparison = draw.pick(
    operand(),
    `${operand()}${draw.pick("==", "!=", "<", ">=")}${operand()}`,
    '@=~"(?i)^la"',
  );
  return draw.chance(0.2) ? `(${comparison})${draw.pick("&&", "||")}${pathFilter(draw)}` : comparison;
}

function path(draw: Draw): string {
  const at = () => draw.integer(-2, 3);
  const member = () => `.${draw.pick(name(draw), "none")}`;
  const step = () =>
    oneOf(
      draw,
      member,
      member,
      () => `.${member()}`,
      () => draw.pick(".*", "[*]", "..*", `["${name(draw)}",'${name(draw)}']`),
      () => `[${draw.pick(at(), `${at()},${at()}`, `${at()}:${at()}`, `::${at()}`)}]`,
      () => `[?(${pathFilter(draw)})]`,
    );
  return draw.pick("$", "$", "") + draw.several(0, draw.pick(1, 3), step).join("") || ".";
}

function query(draw: Draw, depth = 3): string {
  const part = () => query(draw, depth - 1);
  const bound = () => draw.pick<Word>(draw.int(0, 9), `(${doubleWord(draw)}`, "-inf", "+inf", "$n");
  if (depth > 0 && draw.chance(0.5)) {
    return oneOf(
      draw,
      () => part() + draw.pick(" ", " | ", " -", " ~") + part(),
      () => `${draw.pick("", "-", "~", "@title:", "@title|body:")}(${part()})`,
      () =>
        `(${part()})=>{${draw.pick(`$slop:${draw.integer(0, 3)}`, "$inorder:true", `$weight:${doubleWord(draw)}`, "$phonetic:true")}}`,
    );
  }
  return oneOf(
    draw,
    () => word(draw),
    () => draw.pick("*", "la*", "*mp", "*am*", "%lamp%", "%%%red%%%", "w'l?m*'", "$w", `"${word(draw)} ${word(draw)}"`),
    () => `@tags:{${draw.pick(word(draw), "la* | red", "$w", '""', "*mp")}}`,
    () => `@price${draw.pick(`:[${bound()} ${bound()}]`, `:[${bound()}]`, `!=${bound()}`, `>=${bound()}`)}`,
    () => `@place:[${place(draw).replace(",", " ")} ${doubleWord(draw)} km]`,
    () =>
      draw.pick(`ismissing(${property(draw)})`, `@v:[VECTOR_RANGE ${doubleWord(draw)} $v]`, `${property(draw)}:red`),
  );
}

function indexAndQuery(draw: Draw): Word[] {
  const options = draw.options(
    0.2,
    ["EF_RUNTIME", integerWord(draw)],
    ["HYBRID_POLICY", draw.pick("ADHOC_BF", "BATCHES")],
  );
  const nearest = `=>[KNN ${integerWord(draw)} @v $v ${options.join(" ")} AS d]`;
  const filter = draw.chance(0.25) ? "*" : query(draw);
  return [
    index(draw),
    draw.chance(0.15) ? `(${filter})${nearest}` : filter,
    ...["PARAMS", 6, "v", blob(draw), "w", word(draw), "n", doubleWord(draw), "DIALECT", draw.pick(1, 2, 2, 2, 3)],
    ...draw.options(
      0.1,
      "VERBATIM",
      ["SCORER", draw.pick(...SCORERS)],
      ["LANGUAGE", "german"],
      ["SLOP", integerWord(draw)],
    ),
  ];
}

function expression(draw: Draw, depth = 2): string {
  const part = () => expression(draw, depth - 1);
  if (depth === 0 || draw.chance(0.3)) {
    const literal = draw.pick<Word>(integerWord(draw), doubleWord(draw), `'${word(draw)}'`, "'%s %Y-%j'", "NULL");
    return `${draw.chance(0.6) ? property(draw) : literal}`;
  }
  if (draw.chance(0.6)) return `${draw.pick(...FUNCTIONS.keys())}(${draw.several(1, draw.pick(1, 3), part)})`;
  return `${draw.pick("", "!", "-")}(${part()} ${draw.pick(..."+ - * / % ^ == != < >= && ||".split(" "))} ${part()})`;
}

function aggregationStep(draw: Draw): Word[] {
  const properties = (min: number) => draw.several(min, 2, () => property(draw));
  const reducer = () =>
    draw.pick<Word[]>(
      ["COUNT", 0],
      [draw.pick(...REDUCERS), 1, property(draw)],
      [draw.pick(...REDUCERS), 1, property(draw)],
      [draw.pick("QUANTILE", "RANDOM_SAMPLE"), 2, property(draw), draw.pick(0.5, 1, doubleWord(draw))],
      ["FIRST_VALUE", 4, property(draw), "BY", property(draw), "DESC"],
    );
  return oneOf<Word[]>(
    draw,
    () => ["APPLY", expression(draw), "AS", name(draw)],
    () => ["FILTER", expression(draw)],
    () => [
      "GROUPBY",
      ...counted(properties(0)),
      ...draw.several(0, 3, () => ["REDUCE", ...reducer(), ...draw.maybe(["AS", name(draw)])]),
    ],
    () => ["SORTBY", ...counted([...properties(1), ...draw.maybe("DESC")]), ...draw.maybe(["MAX", integerWord(draw)])],
    () => ["LIMIT", integerWord(draw), integerWord(draw)],
  );
}

const search: Maker = (draw) => [
  "FT.SEARCH",
  ...indexAndQuery(draw),
  ...draw.options(
    0.15,
    ...["NOCONTENT", "WITHSORTKEYS", "WITHPAYLOADS", "INORDER", "NOSTOPWORDS"],
    ["WITHSCORES", ...draw.maybe("EXPLAINSCORE")],
    ["LIMIT", integerWord(draw), integerWord(draw)],
    ["SORTBY", name(draw), draw.pick("ASC", "DESC")],
    ["RETURN", ...counted(draw.several(0, 3, () => draw.pick(name(draw), path(draw))))],
    ["INKEYS", ...counted(draw.several(0, 3, () => draw.anyKey()))],
    ["INFIELDS", 1, name(draw)],
    ["FILTER", name(draw), doubleWord(draw), doubleWord(draw)],
    ["HIGHLIGHT", ...draw.options(0.3, ["FIELDS", 1, name(draw)], ["TAGS", "[", "]"])],
    ["SUMMARIZE", ...draw.options(0.4, ["FRAGS", integerWord(draw)], ["LEN", integerWord(draw)])],
  ),
];

const aggregate: Maker = (draw) => [
  "FT.AGGREGATE",
  ...indexAndQuery(draw),
  ...draw.options(0.2, "ADDSCORES", ["WITHCURSOR", "COUNT", draw.int(1, 3)]),
  ...draw.maybe(draw.pick(["LOAD", "*"], ["LOAD", 2, property(draw), path(draw)])),
  ...draw.several(0, 3, () => aggregationStep(draw)),
];

function field(draw: Draw, fieldName: string, isJson: boolean): Word[] {
  const common = draw.options(0.3, "INDEXMISSING", ["SORTABLE", ...draw.maybe("UNF")]);
  const textual = [
    "TEXT",
    ...draw.options(0.2, "NOSTEM", "INDEXEMPTY", ["WEIGHT", 2], ["PHONETIC", "dm:en"]),
    ...common,
  ];
  const shape = ["TYPE", "FLOAT32", "DIM", 2, "DISTANCE_METRIC", draw.pick("L2", "IP", "COSINE")];
  const types: Record<string, Word[]> = {
    tags: ["TAG", ...draw.options(0.3, "CASESENSITIVE", "INDEXEMPTY", ["SEPARATOR", " "]), ...common],
    price: ["NUMERIC", ...common],
    place: ["GEO", ...common],
    v: ["VECTOR", draw.pick("FLAT", "HNSW"), ...counted(shape)],
  };
  return [...(isJson ? [`$.${fieldName}`, "AS"] : []), fieldName, ...(types[fieldName] ?? textual)];
}

function create(draw: Draw, indexName: string): Word[] {
  const isJson = indexName === "documents" || (indexName === "spare" && draw.chance(0.5));
  const special = (each: string) => (isJson ? `$.${each}` : each);
  return [
    ...["FT.CREATE", indexName, "ON", isJson ? "JSON" : "HASH"],
    ...draw.options(
      0.07,
      ...["NOOFFSETS", "NOFREQS", "NOHL"],
      ["PREFIX", 2, "hash:1", "json:"],
      ["FILTER", expression(draw)],
      ["STOPWORDS", 1, word(draw)],
      ["LANGUAGE", "french"],
      ["SCORE_FIELD", special("price")],
      ["PAYLOAD_FIELD", special("title")],
      ["LANGUAGE_FIELD", special("title")],
    ),
    "SCHEMA",
    ...NAMES.filter(() => draw.chance(0.95)).flatMap((each) => field(draw, each, isJson)),
  ];
}

function onPath(command: string, rest: Maker = () => []): Maker {
  return (draw) => [`JSON.${command}`, draw.key("json"), path(draw), ...rest(draw)];
}

const writeHash: Maker = (draw) => {
  const values = [text(draw), text(draw), text(draw), doubleWord(draw), place(draw), blob(draw)];
  return ["HSET", documentKey(draw, "hash"), ...draw.options(0.85, ...NAMES.map((each, i) => [each, values[i]]))];
};
const writeJson: Maker = (draw) => ["JSON.SET", documentKey(draw, "json"), "$", jsonDocument(draw)];

const JSON_MAKERS: Maker[] = [
  ...["DEL", "CLEAR", "TOGGLE", "TYPE", "STRLEN", "ARRLEN", "OBJLEN", "OBJKEYS", "RESP"].map((each) => onPath(each)),
  ...["NUMINCRBY", "NUMMULTBY", "NUMPOWBY"].map((each) =>
    onPath(each, (draw) => [draw.pick(integerWord, doubleWord)(draw)]),
  ),
  onPath("SET", (draw) => [json(draw), ...draw.maybe(draw.pick("NX", "XX"))]),
  onPath("MERGE", (draw) => [json(draw)]),
  onPath("MSET", (draw) => [json(draw), draw.key("json"), path(draw), json(draw)]),
  onPath("GET", (draw) => draw.options(0.3, path(draw), ["INDENT", " "], ["FORMAT", draw.pick("STRING", "EXPAND")])),
  onPath("STRAPPEND", (draw) => [json(draw, 0)]),
  onPath("ARRAPPEND", (draw) => draw.several(1, 3, () => json(draw))),
  onPath("ARRINSERT", (draw) => [draw.integer(-2, 2), json(draw)]),
  onPath("ARRINDEX", (draw) => [json(draw), ...draw.several(0, 2, () => draw.integer())]),
  onPath("ARRPOP", (draw) => draw.maybe(draw.integer())),
  onPath("ARRTRIM", (draw) => [draw.integer(), draw.integer()]),
  (draw) => ["JSON.MGET", draw.key("json"), draw.anyKey(), path(draw)],
  (draw) => ["JSON.DEBUG", "MEMORY", draw.key("json"), path(draw)],
];

const OTHER_MAKERS: Maker[] = [
  (draw) => create(draw, draw.pick(...INDEXES)),
  (draw) => create(draw, draw.pick(...INDEXES)),
  (draw) => ["FT.ALTER", index(draw), "SCHEMA", "ADD", ...field(draw, name(draw), draw.chance(0.5))],
  (draw) => ["FT.DROPINDEX", draw.chance(0.8) ? "spare" : index(draw), ...draw.maybe("DD", 0.1)],
  (draw) => draw.pick([draw.pick("FT.ALIASADD", "FT.ALIASUPDATE"), "alias", index(draw)], ["FT.ALIASDEL", "alias"]),
  (draw) => ["FT.MGET", index(draw), draw.anyKey(), draw.anyKey()],
  (draw) => ["FT.SYNUPDATE", index(draw), draw.pick("g1", "g2"), word(draw), word(draw)],
  (draw) => draw.pick([draw.pick("FT.INFO", "FT.SYNDUMP"), index(draw)], ["FT.TAGVALS", index(draw), name(draw)]),
  (draw) => [draw.pick("FT.EXPLAIN", "FT.EXPLAINCLI"), ...indexAndQuery(draw)],
  (draw) => {
    const [command, indexName, ...rest] = draw.pick(search, aggregate)(draw);
    return ["FT.PROFILE", indexName, `${command}`.slice(3), ...draw.maybe("LIMITED"), "QUERY", ...rest];
  },
  (draw) => [draw.pick("FT.DICTADD", "FT.DICTDEL"), draw.pick(...DICTIONARIES), word(draw), draw.element()],
  (draw) => [
    ...["FT.SPELLCHECK", index(draw), `lemp ${query(draw, 1)}`],
    ...draw.options(
      0.3,
      ["DISTANCE", draw.int(1, 4)],
      ["TERMS", draw.pick("INCLUDE", "EXCLUDE"), draw.pick(...DICTIONARIES)],
    ),
  ],
  (draw) => [
    "FT.SUGADD",
    draw.key("words"),
    text(draw),
    doubleWord(draw),
    ...draw.options(0.3, "INCR", ["PAYLOAD", draw.element()]),
  ],
  (draw) => ["FT.SUGDEL", draw.key("words"), word(draw)],
  (draw) => [
    "FT.SUGGET",
    draw.key("words"),
    word(draw).slice(0, 4),
    ...draw.options(0.3, "FUZZY", "TRIM", ["MAX", integerWord(draw)]),
  ],
  (draw) => [draw.pick("RENAME", "COPY", "DEL"), draw.anyKey(), draw.anyKey()],
  (draw) => ["PEXPIRE", draw.anyKey(), draw.int(1, 300)],
  (draw) => ["HPEXPIRE", draw.key("hash"), draw.int(1, 300), "FIELDS", 1, name(draw)],
];

export function drawModuleCommand(draw: Draw): Word[] {
  const makers = draw.pick([writeHash, writeJson], [search], [aggregate], JSON_MAKERS, JSON_MAKERS, OTHER_MAKERS);
  return draw.pick(...makers)(draw);
}
