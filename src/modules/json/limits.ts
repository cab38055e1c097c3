/** Arrays and objects within each other, in one argument. */
export const MAX_ARGUMENT_DEPTH = 127;
/** The same in a whole document, which several commands may have built. */
export const MAX_DEPTH = 1000;

/** In its stored form. Its text, up to six times as long, must fit in one string of a snapshot. */
export const MAX_DOCUMENT_BYTES = 256 * 2 ** 20;
export const MAX_REPLY_BYTES = 2 ** 30;

export const MAX_PATH_BYTES = 2 ** 20;
export const MAX_FILTER_DEPTH = 32;
export const MAX_MATCHES = 10_000_000;
/** A path may take this many steps of some nanoseconds each, and more for each byte of the document. */
export const PATH_STEPS = 5_000_000;
export const PATH_STEPS_PER_BYTE = 8;

export const MAX_PATTERN_BYTES = 1024;
