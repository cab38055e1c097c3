// A lock that expires, so that a holder that crashes does not keep it.
//
// A holder that stalls can outlive its lock without knowing. Each grant therefore has a higher fencing number: send it
// with every write, and have the protected resource refuse a number lower than one it has seen.
import { randomUUID } from "node:crypto";

const ACQUIRE = `
  if redis.call("SET", KEYS[1], ARGV[1], "NX", "PX", ARGV[2]) then return redis.call("INCR", KEYS[2]) end`;

// The token is compared in the same step as the change, so that nobody renews or frees another's lock.
const RENEW = `
  if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("PEXPIRE", KEYS[1], ARGV[2]) end`;
const RELEASE = `
  if redis.call("GET", KEYS[1]) == ARGV[1] then return redis.call("DEL", KEYS[1]) end`;

/** Null if another holds it. `renew` and `release` give false once it has been lost. */
export async function acquire(client, name, durationMs) {
  // The braces keep both keys in one slot of a cluster.
  const script = { keys: [`lock:{${name}}`, `lock:{${name}}:fence`], arguments: [randomUUID(), `${durationMs}`] };
  const fence = await client.eval(ACQUIRE, script);
  if (fence === null) return null;
  return {
    fence,
    renew: async () => (await client.eval(RENEW, script)) === 1,
    release: async () => (await client.eval(RELEASE, script)) === 1,
  };
}
