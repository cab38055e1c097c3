// A user's latest posts, in a list that never outgrows its cap.

export async function post(client, user, entry, cap = 1000) {
  const key = `timeline:${user}`;
  await client
    .multi()
    .lPush(key, JSON.stringify(entry))
    .lTrim(key, 0, cap - 1)
    .exec();
}

/** Newest first. Pages count from 0. */
export async function read(client, user, page = 0, pageSize = 20) {
  const entries = await client.lRange(`timeline:${user}`, page * pageSize, (page + 1) * pageSize - 1);
  return entries.map((entry) => JSON.parse(entry));
}
