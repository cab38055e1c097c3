// Messages for whoever is listening now. Nothing is stored: a listener that is away misses them.

/** Says how many listeners there were. */
export function announce(client, room, message) {
  return client.publish(`room:${room}`, JSON.stringify(message));
}

/** Resolves once it is listening, with a function that stops it. */
export async function listen(client, room, onMessage) {
  // In RESP2, a connection that subscribes can do little else.
  const subscriber = client.duplicate();
  // The client reconnects and subscribes again by itself, but an error that nobody hears would end the program.
  subscriber.on("error", (error) => console.error(`room ${room}: ${error.message}`));
  await subscriber.connect();
  await subscriber.subscribe(`room:${room}`, (text) => onMessage(JSON.parse(text)));
  return () => subscriber.close();
}
