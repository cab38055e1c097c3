// Daily active users and retention, exactly, with a bitmap for each day. A user's number is the position of their bit,
// so numbers must be dense: a million users take 125 KB a day, and so does one user numbered a million.

const keyOf = (day) => `{active}:${day}`;
const SCRATCH = "{active}:scratch";

export async function markActive(client, day, userNumber) {
  await client.setBit(keyOf(day), userNumber, 1);
}

/** In a transaction, so that all callers can share one scratch key. */
async function countCombined(client, operation, days) {
  const [, count] = await client
    .multi()
    .bitOp(operation, SCRATCH, days.map(keyOf))
    .bitCount(SCRATCH)
    .del(SCRATCH)
    .exec();
  return count;
}

/** How many were active on any of the days. */
export function countActive(client, days) {
  return countCombined(client, "OR", days);
}

/** The share of one day's users who came back on a later one. */
export async function retention(client, day, laterDay) {
  const [cohort, returned] = await Promise.all([
    client.bitCount(keyOf(day)),
    countCombined(client, "AND", [day, laterDay]),
  ]);
  return cohort === 0 ? 0 : returned / cohort;
}
