// Jobs for later. They wait in a sorted set, by when they are due, and then join the list that work-queue.mjs serves.
import { randomUUID } from "node:crypto";

// One script removes and pushes, so that a job is moved exactly once however many movers run or crash.
const MOVE = `
  local due = redis.call("ZRANGE", KEYS[1], "-inf", ARGV[1], "BYSCORE", "LIMIT", 0, 1000)
  for _, member in ipairs(due) do
    redis.call("LPUSH", KEYS[2], string.match(member, " (.*)"))
    redis.call("ZREM", KEYS[1], member)
  end
  return #due`;

export async function schedule(client, queue, job, dueAt) {
  // Without an ID in front, two equal jobs would be one member.
  await client.zAdd(`delayed:{${queue}}`, { value: `${randomUUID()} ${JSON.stringify(job)}`, score: dueAt.getTime() });
}

/** Call it every second or so. It moves up to 1,000 jobs, and says how many. */
export function moveDue(client, queue, now = new Date()) {
  return client.eval(MOVE, { keys: [`delayed:{${queue}}`, `queue:{${queue}}`], arguments: [`${now.getTime()}`] });
}
