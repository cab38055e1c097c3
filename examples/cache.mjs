// A cache that shields a database in two ways. Each entry's lifetime is jittered, so those that were loaded together do
// not expire together. And a Bloom filter of the IDs that exist turns away nearly all requests for others, which could
// never be cached. On Redis 7 it needs RedisBloom.

const GUARD = "cache-guard";

/** `ids` must be all that exist, so create no record meanwhile. Without a filter, nothing is turned away. */
export async function buildGuard(client, ids, { errorRate = 0.001, capacity = 2 * ids.length + 1000 } = {}) {
  const building = client.multi().del(GUARD).bf.reserve(GUARD, errorRate, capacity);
  for (let i = 0; i < ids.length; i += 1000) building.bf.mAdd(GUARD, ids.slice(i, i + 1000));
  await building.exec();
}

// A plain BF.ADD would replace a lost filter with one that knows only this ID.
const ADMIT = `if redis.call("EXISTS", KEYS[1]) == 1 then redis.call("BF.ADD", KEYS[1], ARGV[1]) end`;

/** Call it before the record is created, so that it is never turned away. */
export async function admit(client, id) {
  await client.eval(ADMIT, { keys: [GUARD], arguments: [id] });
}

/** `load` asks the database, and gives null for an ID that is not there. */
export async function get(client, id, load, { ttlMs = 60_000, jitter = 0.2 } = {}) {
  const cached = await client.get(`cache:${id}`);
  if (cached !== null) return JSON.parse(cached);
  const [isGuarded, mayExist] = await client.multi().exists(GUARD).bf.exists(GUARD, id).exec();
  if (isGuarded && !mayExist) return null;
  const record = await load(id);
  const expiration = { type: "PX", value: Math.ceil(ttlMs * (1 - jitter * Math.random())) };
  if (record !== null) await client.set(`cache:${id}`, JSON.stringify(record), { expiration });
  return record;
}
