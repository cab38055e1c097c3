// Many commands for one round trip and, on a durable server, one wait for the disk. Batches keep the memory bounded on
// both sides. A pipeline is not a transaction: other clients' commands can come between, and an error undoes nothing.

/** `users` is any iterable, async or not, of objects with an `id`. Says how many there were. */
export async function importUsers(client, users, batchSize = 1000) {
  let count = 0;
  let batch = client.multi();
  for await (const { id, ...fields } of users) {
    batch.hSet(`user:${id}`, fields);
    if (++count % batchSize === 0) {
      await batch.execAsPipeline();
      batch = client.multi();
    }
  }
  await batch.execAsPipeline();
  return count;
}

/** The client also sends together all commands that are started before anything is awaited. */
export function loadUsers(client, ids) {
  return Promise.all(ids.map((id) => client.hGetAll(`user:${id}`)));
}
