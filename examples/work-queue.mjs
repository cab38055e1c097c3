// The simplest queue: each job goes to one worker, in order. If that worker dies, the job is lost; where that matters,
// use reliable-queue.mjs.

export async function enqueue(client, queue, job) {
  await client.lPush(`queue:{${queue}}`, JSON.stringify(job));
}

/** Null if no job comes in time. Waiting holds up the connection, so give each worker its own. */
export async function take(client, queue, waitSeconds = 5) {
  const popped = await client.brPop(`queue:{${queue}}`, waitSeconds);
  return popped && JSON.parse(popped.element);
}
