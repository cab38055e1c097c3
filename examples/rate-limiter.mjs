// At most `limit` requests in any window of time. A counter that resets would allow twice that around the reset, so
// this keeps the time of each allowed request. The clock is the server's, on which all callers agree.
import { randomUUID } from "node:crypto";

const TAKE = `
  local limit, windowMs = tonumber(ARGV[1]), tonumber(ARGV[2])
  local time = redis.call("TIME")
  local nowMs = time[1] * 1000 + math.floor(time[2] / 1000)
  redis.call("ZREMRANGEBYSCORE", KEYS[1], "-inf", nowMs - windowMs)
  local blocker = redis.call("ZRANGE", KEYS[1], limit - 1, limit - 1, "REV", "WITHSCORES")
  if blocker[2] then return blocker[2] + windowMs - nowMs end
  redis.call("ZADD", KEYS[1], nowMs, ARGV[3])
  redis.call("PEXPIRE", KEYS[1], windowMs)
  return 0`;

/** The limit is 1 or more. A refused request does not count against it. */
export async function take(client, caller, { limit, windowMs }) {
  const script = { keys: [`rate:${caller}`], arguments: [`${limit}`, `${windowMs}`, randomUUID()] };
  const retryAfterMs = await client.eval(TAKE, script);
  return { allowed: retryAfterMs === 0, retryAfterMs };
}
