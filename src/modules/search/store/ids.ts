/** Documents are numbered from 1 in the order of their last write. This is beyond them all. */
export const END = 2 ** 29;

/** The new ID for each old one, or 0 for a deleted document. It keeps their order. */
export type Renumbering = Int32Array;
