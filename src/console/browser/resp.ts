/** RESP over byte strings. The server's own parser works on Node's buffers, which a browser lacks. */
import type { Bytes } from "./bytes.ts";

export type Command = readonly (Bytes | number)[];
export type Reply = Bytes | number | null | Literal | ReplyError | Reply[];

export class ReplyError extends Error {}

/** A reply that is shown without quotes: a status, a verbatim text, a double, a boolean or a very large integer. */
export class Literal {
  readonly text: Bytes;

  constructor(text: Bytes) {
    this.text = text;
  }

  toString(): string {
    return this.text;
  }
}

export function encode(command: Command): Bytes {
  return `*${command.length}\r\n${command.map((word) => `$${String(word).length}\r\n${word}\r\n`).join("")}`;
}

export function pairsOf<T>(flat: readonly T[]): [T, T][] {
  return Array.from({ length: flat.length >> 1 }, (_, index) => [flat[index * 2], flat[index * 2 + 1]]);
}

/** For a reply of names and values in turn. */
export function fieldsOf(reply: Reply): Record<string, Reply | undefined> {
  return Object.fromEntries(pairsOf(reply as Reply[]));
}

function scalarOf(type: string, text: Bytes): Reply {
  if (type === "$") return text;
  if (type === "-" || type === "!") return new ReplyError(text);
  if (type === ":" && Number.isSafeInteger(Number(text))) return Number(text);
  if (type === "#") return new Literal(text === "t" ? "(true)" : "(false)");
  return new Literal(type === "=" ? text.slice("txt:".length) : text);
}

export class ReplyReader {
  /** How much has arrived of the reply that is not yet whole. */
  unfinishedBytes = 0;
  private input: Bytes = "";
  /** Until the input is this long, it is not looked at, so a long string is joined only once. */
  private neededBytes = 0;
  private readonly open: { type: string; count: number; elements: Reply[] }[] = [];
  private readonly onReply: (reply: Reply) => void;

  constructor(onReply: (reply: Reply) => void) {
    this.onReply = onReply;
  }

  feed(bytes: Bytes): void {
    this.input += bytes;
    this.unfinishedBytes += bytes.length;
    if (this.input.length < this.neededBytes) return;
    this.neededBytes = 0;
    let at = 0;
    for (let next = this.readElement(at); next > at; next = this.readElement(at)) at = next;
    this.input = this.input.slice(at);
  }

  /** Returns where the element ends, or `start` if it has not all arrived. */
  private readElement(start: number): number {
    const { input } = this;
    const lineEnd = input.indexOf("\r\n", start);
    if (lineEnd < 0) return start;
    const type = input[start];
    const line = input.slice(start + 1, lineEnd);
    const next = lineEnd + 2;
    if ("+-:,#(".includes(type)) return this.complete(scalarOf(type, line), next);
    if (type === "_" || line === "-1") return this.complete(null, next);
    if ("$=!".includes(type)) {
      const end = next + Number(line) + 2;
      if (end <= input.length) return this.complete(scalarOf(type, input.slice(next, end - 2)), end);
      this.neededBytes = end - start;
      return start;
    }
    if (line === "0") return type === "|" ? next : this.complete([], next);
    this.open.push({ type, count: Number(line) * ("%|".includes(type) ? 2 : 1), elements: [] });
    return next;
  }

  private complete(element: Reply, end: number): number {
    const parent = this.open.at(-1);
    if (parent === undefined) {
      this.unfinishedBytes = this.input.length - end;
      this.onReply(element);
    } else if (parent.elements.push(element) === parent.count) {
      this.open.pop();
      if (parent.type !== "|") this.complete(parent.elements, end);
    }
    return end;
  }
}
