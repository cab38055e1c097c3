/**
 * SCANDUMP and LOADCHUNK see a filter as a header, and then its blocks end to end. A cursor is one more than the
 * number of those bytes that come before it. Each chunk travels with the cursor at its end, and the header with 1.
 */
import type { Block, Reply, Slice } from "../../module-api/index.ts";

export const HEADER_CURSOR = 1;
const MAX_CHUNK_BYTES = 16 * 2 ** 20;

/** From the cursor to the end of the block that it points into. */
export function bytesAt(blocks: readonly Block[], cursor: number): Slice | undefined {
  let offset = cursor - HEADER_CURSOR;
  if (offset < 0) return undefined;
  for (const block of blocks) {
    if (offset < block.length) return block.slice(offset);
    offset -= block.length;
  }
  return undefined;
}

export function replyChunk(reply: Reply, cursor: number, bytes: Slice | undefined): void {
  reply.array(2);
  reply.integer(cursor);
  if (bytes === undefined) reply.null();
  else reply.bulk(bytes);
}

/** Replies with the chunk that starts at the cursor, or with 0 and `end` if there is none. */
export function replyChunkAt(reply: Reply, blocks: readonly Block[], cursor: number, end?: Slice): void {
  const rest = bytesAt(blocks, cursor);
  if (rest === undefined) return replyChunk(reply, 0, end);
  const length = Math.min(rest.length, MAX_CHUNK_BYTES);
  replyChunk(reply, cursor + length, rest.part(0, length));
}

/** Reads a header's unsigned 64-bit field, which is rounded beyond 2^53. */
export function readUint64(bytes: Buffer, at: number): number {
  return Number(bytes.readBigUInt64LE(at));
}
