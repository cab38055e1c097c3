// Distinct visitors, with a HyperLogLog for each page and day. One takes at most 12 KB however many come, and its
// count has a standard error of 0.81%. Days are strings such as "2030-01-31".

const keyOf = (page, day) => `visitors:{${page}}:${day}`;

export async function visit(client, page, day, visitor) {
  await client.pfAdd(keyOf(page, day), visitor);
}

/** Someone who came on several of the days counts once. */
export function countVisitors(client, page, days) {
  return client.pfCount(days.map((day) => keyOf(page, day)));
}
