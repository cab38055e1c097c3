// Stories ranked by votes and age. A story's score is the time it was posted, and each vote makes it count as ten
// minutes newer. So old stories sink without any score being worked out again.

const SECONDS_PER_VOTE = 600;
const RANKING = "{news}:ranking";

const VOTE = `
  if not redis.call("ZSCORE", KEYS[1], ARGV[1]) or redis.call("SADD", KEYS[2], ARGV[2]) == 0 then return 0 end
  redis.call("ZINCRBY", KEYS[1], ARGV[3], ARGV[1])
  return 1`;

/** Posting a story again does not make it newer. */
export async function submit(client, story, postedAt = new Date()) {
  await client.zAdd(RANKING, { value: story, score: Math.floor(postedAt / 1000) }, { condition: "NX" });
}

/** False if the user has voted for it already, or there is no such story. */
export async function vote(client, story, user) {
  const keys = [RANKING, `{news}:voters:${story}`];
  return (await client.eval(VOTE, { keys, arguments: [story, user, `${SECONDS_PER_VOTE}`] })) === 1;
}

export function frontPage(client, count = 30) {
  return client.zRange(RANKING, 0, count - 1, { REV: true });
}
