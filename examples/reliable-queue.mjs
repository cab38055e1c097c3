// A queue that loses no job. A stream's consumer group remembers who has each one until it is finished, and a job that
// is held for too long goes to another worker. So a job can run twice, and must be safe to repeat.

const GROUP = "workers";
const keyOf = (queue) => `jobs:${queue}`;

/** Call it before `take`. Calling it again does no harm. */
export async function createQueue(client, queue) {
  await client.xGroupCreate(keyOf(queue), GROUP, "0", { MKSTREAM: true }).catch((error) => {
    if (!error.message.startsWith("BUSYGROUP")) throw error;
  });
}

export async function enqueue(client, queue, job) {
  await client.xAdd(keyOf(queue), "*", { job: JSON.stringify(job) });
}

async function claimAbandoned(client, key, worker, abandonedAfterMs) {
  // One call looks at only a few of the jobs that are held.
  for (let cursor = "0-0"; ; ) {
    const { messages, nextId } = await client.xAutoClaim(key, GROUP, worker, abandonedAfterMs, cursor, { COUNT: 1 });
    if (messages.length > 0 || nextId === "0-0") return messages[0];
    cursor = nextId;
  }
}

/** Null if no job comes in time. Waiting holds up the connection, so give each worker its own. */
export async function take(client, queue, worker, { abandonedAfterMs = 60_000, waitMs = 5000 } = {}) {
  const key = keyOf(queue);
  const entry =
    (await claimAbandoned(client, key, worker, abandonedAfterMs)) ??
    (await client.xReadGroup(GROUP, worker, { key, id: ">" }, { COUNT: 1, BLOCK: waitMs }))?.[0].messages[0];
  if (entry === undefined) return null;
  return {
    job: JSON.parse(entry.message.job),
    finish: () => client.multi().xAck(key, GROUP, entry.id).xDel(key, entry.id).exec(),
  };
}
