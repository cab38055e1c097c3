import { areEqual, compare } from "../compare.ts";
import { MAX_MATCHES } from "../limits.ts";
import { type Document, NO_NODE, type Node } from "../storage/document.ts";
import { hasNames, isContainer, isTable } from "../storage/packed.ts";
import { Place } from "../storage/place.ts";
import { Meter, TOO_COSTLY } from "./meter.ts";
import type { Filter, Operand, Operator, Path, Step } from "./path.ts";
import { Patterns } from "./patterns.ts";

/** The values that a path finds, in order. Throws a `CommandError` if that is too much work. */
export function findNodes(document: Document, path: Path): Node[] {
  if (!path.isDefinite) return new Evaluation(document, path, true).from(undefined) as Node[];
  let node = document.root;
  for (let step = path.first; step !== undefined && node !== NO_NODE; step = step.next) {
    node = choose(document, node, step, 0);
  }
  return node === NO_NODE ? [] : [node];
}

/** Like `findNodes`, for values that are to be changed. */
export function findPlaces(document: Document, root: Place, path: Path, isBounded: boolean): Place[] {
  if (!path.isDefinite) return new Evaluation(document, path, isBounded).from(root) as Place[];
  const place = follow(document, root, path.first, undefined);
  return place === undefined ? [] : [place];
}

/** Takes the steps of a definite path, up to but not including `end`. */
export function follow(document: Document, root: Place, first?: Step, end?: Step): Place | undefined {
  let place = root;
  for (let step = first as Step; step !== end; step = step.next as Step) {
    const node = choose(document, place.node, step, 0);
    if (node === NO_NODE) return undefined;
    place = new Place(place, document.position, node, root.version);
  }
  return place;
}

/** A negative index counts from the end, and stops at the start. */
function fromStart(document: Document, array: Node, index: number): number {
  return index >= 0 ? index : Math.max(0, document.count(array) + index);
}

/** The child that one of a step's names or indexes stands for. */
function choose(document: Document, node: Node, step: Step, choice: number): Node {
  const kind = document.kind(node);
  if (step.kind === "names") return kind === "object" ? document.member(node, step.names[choice]) : NO_NODE;
  return kind === "array" ? document.element(node, fromStart(document, node, step.indexes[choice])) : NO_NODE;
}

/** Places if the walk started from a place, and otherwise nodes. */
type Found = (Node | Place)[];

class Evaluation {
  private readonly document: Document;
  private readonly path: Path;
  private readonly meter: Meter;
  private readonly maxMatches: number;
  /** What each of the path's `absolutes` finds. */
  private readonly absolutes: Node[][] = [];
  private patterns: Patterns | undefined = undefined;

  constructor(document: Document, path: Path, isBounded: boolean) {
    this.document = document;
    this.path = path;
    this.meter = new Meter(isBounded ? document.size : Infinity);
    this.maxMatches = isBounded ? MAX_MATCHES : 2 ** 30;
  }

  from(root: Place | undefined): Found {
    const { document, path } = this;
    // Found beforehand, so that a walk only ever goes down, and the depth of the document bounds that of the stack.
    for (const first of path.absolutes) this.absolutes.push(this.nodesFrom(document.root, first));
    const found: Found = [];
    this.walk(path.first, document.root, root, found);
    if (path.mayRepeat) for (const match of found) this.chargeForUse(typeof match === "number" ? match : match.node);
    return found;
  }

  /** A command may do work for each match that grows with its size. */
  private chargeForUse(node: Node): void {
    const { document, meter } = this;
    if (isTable(document.tag(node))) meter.spend(document.count(node));
    else meter.spendOn(document, node);
  }

  private nodesFrom(node: Node, first: Step | undefined): Node[] {
    const found: Node[] = [];
    this.walk(first, node, undefined, found);
    return found;
  }

  private walk(step: Step | undefined, node: Node, place: Place | undefined, found: Found): void {
    const { document, meter } = this;
    meter.spend(1);
    if (step === undefined) {
      if (found.push(place ?? node) > this.maxMatches) throw TOO_COSTLY;
      return;
    }
    const tag = document.tag(node);
    if (!isContainer(tag)) return;
    switch (step.kind) {
      case "names":
      case "indexes":
        for (let choice = 0; choice < step.names.length + step.indexes.length; choice++) {
          meter.spendOn(document, node);
          const child = choose(document, node, step, choice);
          if (child !== NO_NODE) this.walk(step.next, child, within(place, document.position, child), found);
        }
        return;
      case "range":
        if (!hasNames(tag)) this.walkRange(step, node, place, found);
        return;
      case "descendants":
        this.walk(step.next, node, place, found);
        for (const entries = document.entries(node); entries.next(); ) {
          const { value, position } = entries;
          if (isContainer(document.tag(value))) this.walk(step, value, within(place, position, value), found);
          else meter.spend(1);
        }
        return;
      default:
        for (const entries = document.entries(node); entries.next(); ) {
          const { value, position } = entries;
          if (step.filter !== undefined && !this.passes(step.filter, value)) continue;
          this.walk(step.next, value, within(place, position, value), found);
        }
    }
  }

  private walkRange(step: Step, array: Node, place: Place | undefined, found: Found): void {
    const { document } = this;
    const [start, end, stride] = step.indexes;
    const last = fromStart(document, array, end) - 1;
    const entries = document.entries(array);
    this.meter.spendOn(document, array);
    for (entries.pass(fromStart(document, array, start)); entries.position < last && entries.next(); ) {
      this.walk(step.next, entries.value, within(place, entries.position, entries.value), found);
      entries.pass(stride - 1);
    }
  }

  private passes(filter: Filter, node: Node): boolean {
    this.meter.spend(1);
    if (filter.kind === "exists") return this.valuesOf(filter.operand, node).length > 0;
    if (filter.kind === "comparison") {
      const { operator, left, right } = filter;
      return operator === "!=" ? !this.holds("==", left, right, node) : this.holds(operator, left, right, node);
    }
    const decisive = filter.kind === "any";
    for (const part of filter.parts) if (this.passes(part, node) === decisive) return decisive;
    return !decisive;
  }

  private valuesOf(operand: Operand, current: Node): Node[] {
    if (operand.kind === "literal") return [operand.value.root];
    return operand.kind === "relative" ? this.nodesFrom(current, operand.first) : this.absolutes[operand.index];
  }

  /** Whether any value on the left is so related to any on the right. */
  private holds(operator: Operator, left: Operand, right: Operand, current: Node): boolean {
    const leftDocument = left.kind === "literal" ? left.value : this.document;
    const rightDocument = right.kind === "literal" ? right.value : this.document;
    const others = this.valuesOf(right, current);
    if (others.length === 0) return false;
    for (const a of this.valuesOf(left, current)) {
      for (const b of others) if (this.relates(operator, leftDocument, a, rightDocument, b)) return true;
    }
    return false;
  }

  private relates(operator: Operator, left: Document, a: Node, right: Document, b: Node): boolean {
    this.meter.spendOn(left, a);
    if (operator === "==") return areEqual(left, a, right, b, false, this.meter);
    if (operator === "=~") {
      if (left.kind(a) !== "string" || right.kind(b) !== "string") return false;
      this.patterns ??= new Patterns(this.meter);
      return this.patterns.isFound(right.string(b), left.string(a));
    }
    const order = compare(left, a, right, b);
    return operator === "<" ? order < 0 : operator === "<=" ? order <= 0 : operator === ">" ? order > 0 : order >= 0;
  }
}

function within(parent: Place | undefined, position: number, node: Node): Place | undefined {
  return parent && new Place(parent, position, node, parent.version);
}
