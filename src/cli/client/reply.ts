import type { ReplyBuilder } from "../../protocol/reply-parser.ts";

/** A reply with its RESP type character. Text is a byte string, and a map's keys and values come in turn. */
export interface Reply {
  readonly type: string;
  readonly value: string | null | readonly Reply[];
}

/** A verbatim string starts with its format, such as "txt:". */
const VERBATIM_PREFIX_BYTES = 4;

export const REPLIES: ReplyBuilder<Reply> = {
  scalar: (type, bytes, start, end) => ({
    type: type === "!" ? "-" : type,
    value: bytes.toString("latin1", type === "=" ? start + VERBATIM_PREFIX_BYTES : start, end),
  }),
  null: () => ({ type: "_", value: null }),
  aggregate: (type, value) => ({ type, value }),
};

export function isError(reply: Reply): boolean {
  return reply.type === "-";
}

export function textOf(reply: Reply | undefined): string {
  return typeof reply?.value === "string" ? reply.value : "";
}

export function elementsOf(reply: Reply | undefined): readonly Reply[] {
  return Array.isArray(reply?.value) ? reply.value : [];
}

/** Of a map, or of the array that stands for one in RESP2. */
export function pairsOf(reply: Reply | undefined): [Reply, Reply][] {
  const elements = elementsOf(reply);
  return Array.from({ length: elements.length >> 1 }, (_, index) => [elements[2 * index], elements[2 * index + 1]]);
}
