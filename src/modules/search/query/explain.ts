import { CommandError } from "../../../module-api/index.ts";
import { shownTerm } from "./expand.ts";
import { narrow, type QueryNode } from "./nodes.ts";

const MAX_BYTES = 4 * 1024 * 1024;
const INDENT = "  ";
const HEADINGS = { or: "UNION {", not: "NOT{", optional: "OPTIONAL{" };

function decimal(value: number): string {
  return Number.isFinite(value) ? value.toFixed(6) : String(value).replace("Infinity", "inf");
}

function attributesOf({ kind, weight = 1, slop = -1, isInOrder = false }: QueryNode): string {
  if (kind === "word") return weight === 1 ? "" : ` => {$weight: ${weight};}`;
  const shown = [
    weight === 1 ? "" : ` $weight: ${weight};`,
    slop === -1 ? "" : ` $slop: ${slop};`,
    slop === -1 && !isInOrder ? "" : ` $inorder: ${isInOrder};`,
  ].join("");
  return shown === "" ? "" : ` => {${shown} }`;
}

function bodyOf(node: QueryNode, children: string, indent: string): string {
  switch (node.kind) {
    case "word":
      return `${shownTerm(node.text) || '""'}${node.isExpanded ? "(expanded)" : ""}`;
    case "pattern": {
      const { form, text } = node;
      return `${form}{${form === "SUFFIX" || form === "INFIX" ? "*" : ""}${text}${form === "PREFIX" || form === "INFIX" ? "*" : ""}}`;
    }
    case "fuzzy":
      return `FUZZY{${node.text}}`;
    case "and":
      return `${node.isExact ? "EXACT" : "INTERSECT"} {\n${children}${indent}}`;
    case "or":
    case "not":
    case "optional":
      return `${HEADINGS[node.kind]}\n${children}${indent}}`;
    case "tag":
      return `TAG:@${node.field} {\n${explainAll(node.tags, indent)}${indent}}`;
    case "range": {
      const { min, max, excludesMin, excludesMax } = node.range;
      return `NUMERIC {${decimal(min)} ${excludesMin ? "<" : "<="} @${node.field} ${excludesMax ? "<" : "<="} ${decimal(max)}}`;
    }
    case "circle": {
      const { center, radius, unit } = node.circle;
      return `GEO ${node.field}:{${decimal(center.longitude)},${decimal(center.latitude)} --> ${decimal(radius)} ${unit}}`;
    }
    case "missing":
      return `ISMISSING{${node.field}}`;
    case "keys":
      return `IDS {${node.keys.join(",")}}`;
    case "all":
      return "<WILDCARD>";
    case "none":
      return "<empty>";
    case "custom":
      return node.describe(children, indent);
  }
}

function explainAll(nodes: readonly QueryNode[], outerIndent: string, scope?: readonly string[]): string {
  let lines = "";
  for (const node of nodes) {
    lines += explain(node, outerIndent + INDENT, scope);
    if (lines.length > MAX_BYTES) throw new CommandError(`An explanation is limited to ${MAX_BYTES} bytes`);
  }
  return lines;
}

/** The lines of FT.EXPLAIN. */
export function explain(node: QueryNode, indent = "", outerScope?: readonly string[]): string {
  const scope = narrow(outerScope, node.scope);
  const children = explainAll("children" in node ? node.children : [], indent, scope);
  const shownScope = scope === undefined || "field" in node ? "" : `@${scope.join("|") || "NULL"}:`;
  return `${indent}${shownScope}${bodyOf(node, children, indent)}${attributesOf(node)}\n`;
}
