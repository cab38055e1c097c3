/** redis-cli's four ways to write a reply. The results are byte strings without a final line end. */
import { quoteWord } from "../../protocol/words.ts";
import { ClientError } from "./client-error.ts";
import { elementsOf, pairsOf, type Reply, textOf } from "./reply.ts";
import { quoteAsJson, quoteReadably } from "./text.ts";

export type Format = "standard" | "raw" | "csv" | "json";

const SCALAR_LABELS: Readonly<Record<string, string>> = {
  "-": "(error) ",
  ":": "(integer) ",
  ",": "(double) ",
  "(": "(big number) ",
};

const AGGREGATES: Readonly<Record<string, { name: string; mark: string }>> = {
  "*": { name: "array", mark: ")" },
  ">": { name: "push", mark: ")" },
  "~": { name: "set", mark: "~" },
  "%": { name: "hash", mark: "#" },
};

function booleanOf({ value }: Reply): string {
  return value === "t" ? "true" : "false";
}

function takesManyLines(reply: Reply): boolean {
  const elements = elementsOf(reply);
  return (
    elements.length > (reply.type === "%" ? 2 : 1) || (elements.length > 0 && takesManyLines(elements.at(-1) as Reply))
  );
}

/** `indent` goes before each line but the first. */
function standard(reply: Reply, indent = ""): string {
  const { type, value } = reply;
  if (value === null) return "(nil)";
  if (typeof value === "string") {
    if (type === "#") return `(${booleanOf(reply)})`;
    return type === "$" ? quoteReadably(value) : (SCALAR_LABELS[type] ?? "") + value;
  }
  const { name, mark } = AGGREGATES[type];
  if (value.length === 0) return `(empty ${name})`;
  const width = `${type === "%" ? value.length / 2 : value.length}`.length;
  const inner = indent + " ".repeat(width + 2);
  const entry = ([key, item]: [Reply, Reply]): string =>
    `${standard(key, inner)} => ${takesManyLines(item) ? `\n${inner}` : ""}${standard(item, inner)}`;
  const items = type === "%" ? pairsOf(reply).map(entry) : value.map((element) => standard(element, inner));
  return items.map((item, index) => `${`${index + 1}`.padStart(width)}${mark} ${item}`).join(`\n${indent}`);
}

function raw(reply: Reply): string {
  const { type, value } = reply;
  if (value === null) return "";
  if (type === "#") return `(${booleanOf(reply)})`;
  if (typeof value === "string") return type === "-" ? `${value}\n` : value;
  return (type === "%" ? pairsOf(reply).map(([key, item]) => `${raw(key)} ${raw(item)}`) : value.map(raw)).join("\n");
}

function csv(reply: Reply): string {
  const { type, value } = reply;
  if (value === null) return "NULL";
  if (typeof value !== "string") return value.map(csv).join(",");
  if (type === "#") return booleanOf(reply);
  return ":,(".includes(type) ? value : (type === "-" ? "ERROR," : "") + quoteWord(value);
}

function json(reply: Reply): string {
  const { type, value } = reply;
  if (value === null) return "null";
  if (type === "#") return booleanOf(reply);
  if (typeof value === "string") {
    if (":,(".includes(type) && /\d$/.test(value)) return value;
    return (type === "-" ? "error:" : "") + quoteAsJson(value);
  }
  if (type !== "%") return `[${value.map(json).join(",")}]`;
  const nameOf = (key: Reply): string => quoteAsJson(typeof key.value === "string" ? textOf(key) : json(key));
  return `{${pairsOf(reply)
    .map(([key, item]) => `${nameOf(key)}:${json(item)}`)
    .join(",")}}`;
}

export function formatReply(reply: Reply, format: Format): string {
  try {
    return { standard, raw, csv, json }[format](reply);
  } catch (error) {
    const isTooMuch = error instanceof RangeError || (error as NodeJS.ErrnoException).code === "ERR_STRING_TOO_LONG";
    throw isTooMuch ? new ClientError("The reply is too long or too deeply nested to show") : error;
  }
}
