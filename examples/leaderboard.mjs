// Each player's best score, in a sorted set. Equal scores rank in reverse order of name.

/** GT keeps the old score unless the new one is greater. */
export async function submit(client, board, player, score) {
  await client.zAdd(`board:${board}`, { value: player, score }, { comparison: "GT" });
}

/** Ranks count from 1. */
export async function ranks(client, board, first, last) {
  const rows = await client.zRangeWithScores(`board:${board}`, first - 1, last - 1, { REV: true });
  return rows.map(({ value, score }, index) => ({ rank: first + index, player: value, score }));
}

/** The player and their neighbours, or nobody if they have no score. */
export async function around(client, board, player, reach = 2) {
  const ahead = await client.zRevRank(`board:${board}`, player);
  return ahead === null ? [] : ranks(client, board, Math.max(1, ahead + 1 - reach), ahead + 1 + reach);
}
