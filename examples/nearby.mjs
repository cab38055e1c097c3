// The nearest places of a kind. A position is `{ longitude, latitude }`, at most 85 degrees from the equator.

/** Adding a place again moves it. */
export async function addPlace(client, kind, name, { longitude, latitude }) {
  await client.geoAdd(`places:${kind}`, { member: name, longitude, latitude });
}

/** Nearest first. */
export async function nearest(client, kind, position, { withinKm, count = 10 }) {
  const area = { radius: withinKm, unit: "km" };
  const found = await client.geoSearchWith(`places:${kind}`, position, area, ["WITHDIST"], {
    SORT: "ASC",
    COUNT: count,
  });
  return found.map(({ member, distance }) => ({ name: member, km: Number(distance) }));
}
