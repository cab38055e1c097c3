import { booleanOption } from "./option.ts";

function unlinks(what: string) {
  return booleanOption({
    summary: `Whether replicas are told to UNLINK ${what}, rather than DEL it. That spares a Redis replica a stall.`,
    initial: false,
  });
}

/** Redshank itself frees large values in the background whatever these say. */
export const FREEING_OPTIONS = {
  "lazyfree-lazy-eviction": unlinks("a key that is evicted"),
  "lazyfree-lazy-expire": unlinks("a key that has expired"),
  "lazyfree-lazy-server-del": unlinks("a key that a command removes as a side effect"),
  "lazyfree-lazy-user-flush": booleanOption({
    summary: "Whether FLUSHALL and FLUSHDB reply before the memory is freed, unless they are given SYNC.",
    initial: false,
  }),
};

/** The option that decides each of `Keyspace.deletions`. */
export const DELETION_OPTIONS = {
  expiry: "lazyfree-lazy-expire",
  eviction: "lazyfree-lazy-eviction",
  sideEffect: "lazyfree-lazy-server-del",
} as const;
