import { Slice } from "../../../module-api/index.ts";
import {
  compilePath,
  documentOf,
  findNodes,
  JSON_TYPE,
  type Document as Json,
  type Path as JsonPath,
  type Node,
  Printer,
} from "../../json/for-search.ts";
import { type Document, OBJECT, type Path, type Source, type Value } from "./document.ts";

/** From this dialect on, a reply has all that a path finds. */
const LISTING_DIALECT = 3;

interface CompiledPath extends Path {
  readonly compiled: JsonPath;
}

/** Scratch space of one call. */
const printer = new Printer();

class JsonDocument implements Document {
  readonly nextExpiryMs = Infinity;
  private readonly json: Json;

  constructor(json: Json) {
    this.json = json;
  }

  valuesAt(path: Path): Value[] {
    return this.find(path).map((node) => this.valueAt(node));
  }

  textAt(path: Path, dialect: number): Slice | string | undefined {
    return this.textOf(this.find(path), dialect);
  }

  each(dialect: number, visit: (name: string, value: Slice | string) => void): void {
    const { json } = this;
    visit("$", dialect < LISTING_DIALECT ? this.print(json.root) : this.printList([json.root]));
  }

  private find(path: Path): Node[] {
    return findNodes(this.json, (path as CompiledPath).compiled);
  }

  private textOf(nodes: readonly Node[], dialect: number): Slice | string | undefined {
    if (nodes.length === 0) return undefined;
    if (dialect >= LISTING_DIALECT) return this.printList(nodes);
    const { json } = this;
    const kind = json.kind(nodes[0]);
    if (kind === "string") return json.string(nodes[0]);
    if (kind === "boolean") return json.boolean(nodes[0]) ? "1" : "0";
    return kind === "null" ? undefined : this.print(nodes[0]);
  }

  private print(node: Node): Slice {
    return printer.begin().value(this.json, node).slice().copy();
  }

  private printList(nodes: readonly Node[]): Slice {
    return printer.begin().list(this.json, nodes).slice().copy();
  }

  private valueAt(node: Node): Value {
    const { json } = this;
    switch (json.kind(node)) {
      case "null":
        return null;
      case "boolean":
        return json.boolean(node);
      case "integer":
      case "number":
        return json.number(node);
      case "string":
        return json.string(node);
      case "object":
        return OBJECT;
      case "array": {
        const elements: Value[] = [];
        for (const entries = json.entries(node); entries.next(); ) elements.push(this.valueAt(entries.value));
        return elements;
      }
    }
  }
}

export const JSON_DOCUMENTS: Source = {
  name: "JSON",
  // RediSearch takes `$name` for `$.name`.
  compile: (text): CompiledPath => ({ text, compiled: compilePath(Slice.from(text.replace(/^\$(?=\w)/, "$$."))) }),
  open(db, key) {
    const stored = db.value(key, JSON_TYPE);
    return stored === undefined ? undefined : new JsonDocument(documentOf(stored));
  },
};
