/** Sends the same random commands to us and to a Redis with RedisBloom 2.8, and compares replies and stored values. */
import assert from "node:assert";
import { createServer } from "../../src/index.ts";
import { identical, isError } from "../differential/agreement.ts";
import { Draw } from "../differential/rule.ts";
import { plain, RawClient, type Resp, type Word } from "../support/raw-client.ts";
import { startRedis } from "../support/server-process.ts";
import { REDISBLOOM_RULES } from "./rules.ts";

const BATCH_COMMANDS = 250;
const EPISODE_BATCHES = 8;
/** A payload's RDB version and checksum. */
const TRAILER_BYTES = 10;
/** In the header from BF.SCANDUMP. */
const FIRST_BITS_PER_ITEM = 52;
const LAYER_BYTES = 53;
/** Mangled, these crash RedisBloom, break its protocol or give it a decay that it leaves to chance. */
const FRAGILE = /^(TOPK\.(INCRBY|RESERVE)|TDIGEST\.(ADD|MERGE|CREATE)|SET|DEL)$/;

const show = (value: unknown): string =>
  JSON.stringify(value, (_, each) => (typeof each === "bigint" ? `${each}` : each)).slice(0, 1500);

function areWithin(ours: Resp, theirs: Resp, tolerance: number): boolean {
  const [a, b] = [ours, theirs].map((reply) => [plain(reply)].flat());
  return a.length === b.length && a.every((each, i) => each === b[i] || Math.abs(each - b[i]) <= tolerance);
}

/** Why two replies may differ, if they may. */
function excuseFor([name]: Word[], ours: Resp, theirs: Resp): string | undefined {
  if (name === "CMS.MERGE" && /number of keys|numkeys/i.test(plain(ours).error) && isError(theirs))
    return "we find a wrong number of keys before a bad destination";
  if (isError(ours) || isError(theirs) || !String(name).startsWith("TDIGEST") || name === "TDIGEST.INFO")
    return undefined;
  if (areWithin(ours, theirs, 1e-11)) return "a t-digest's estimate differs in its last digits";
  const isRank = name === "TDIGEST.RANK" || name === "TDIGEST.REVRANK";
  if (isRank && areWithin(ours, theirs, 1)) return "RedisBloom's rank is off by one, having been a fraction";
  return undefined;
}

/** RedisBloom turns a rank into a fraction and back, which can end just below it. */
async function missesRank(client: RawClient, [name, key, rank]: Word[]): Promise<boolean> {
  if (!String(name).startsWith("TDIGEST.BY")) return false;
  const total = (await client.call("TDIGEST.INFO", key))[13];
  const index = name === "TDIGEST.BYRANK" ? Number(rank) : total - 1 - Number(rank);
  return (index / total) * total !== index;
}

class Comparison {
  readonly excused = new Map<string, number>();
  payloads = 0;

  constructor(
    private readonly draw: Draw,
    private readonly ours: RawClient,
    private readonly theirs: RawClient,
  ) {}

  async runEpisode(): Promise<void> {
    const setup = [["FLUSHALL"], ["HELLO", this.draw.pick(2, 3)]];
    await Promise.all([this.ours.pipeline(setup), this.theirs.pipeline(setup)]);
    for (let batch = 0; batch < EPISODE_BATCHES; batch++) {
      for (let i = 0; i < BATCH_COMMANDS; i++) await this.runCommand();
      for (const key of await this.ours.call("KEYS", "*")) await this.swap(key);
    }
  }

  private async runCommand(): Promise<void> {
    const { draw } = this;
    const made = draw.pick(...REDISBLOOM_RULES)(draw);
    const command = draw.chance(0.1) && !FRAGILE.test(`${made[0]}`) ? draw.mangle(made) : made;
    // A read makes RedisBloom merge a digest's new observations, as we do at once.
    const merging = /^TDIGEST.(ADD|MERGE)$/.test(`${made[0]}`) ? [["TDIGEST.CDF", made[1], 0]] : [];
    const [[ours], [theirs]] = await Promise.all([
      this.ours.pipeline([command]),
      this.theirs.pipeline([command, ...merging]),
    ]);
    if (identical(ours, theirs)) return;
    if (command[0] === "BF.SCANDUMP" && !isError(theirs)) {
      const [cursor, chunk] = plain(theirs);
      return assert.deepEqual(plain(ours), [cursor, await this.withOurLogarithms(command[1], chunk)]);
    }
    const isShort = await missesRank(this.ours, command);
    const excuse = isShort ? "RedisBloom gives the value before the rank" : excuseFor(command, ours, theirs);
    assert(excuse, `${show(command)}\n  ours:   ${show(ours)}\n  theirs: ${show(theirs)}`);
    this.excuse(excuse);
  }

  /** Each goes on with the other's value. */
  private async swap(key: string): Promise<void> {
    const [ours, theirs] = await Promise.all([this.ours.call("DUMP", key), this.theirs.call("DUMP", key)]);
    const type = await this.ours.call("TYPE", key);
    if (type === "TopK-TYPE") {
      assert.equal(ours.length, theirs.length, `The payloads of ${key} differ in length`);
    } else {
      const expected = type === "MBbloom--" ? await this.withOurLogarithms(key, theirs) : theirs;
      assert(ours.slice(0, -TRAILER_BYTES) === expected.slice(0, -TRAILER_BYTES), `${key}: ${show([ours, theirs])}`);
      this.payloads++;
    }
    assert.equal(await this.theirs.call("RESTORE", key, 0, ours, "REPLACE"), "OK", `RedisBloom refuses ${key}`);
    assert.equal(await this.ours.call("RESTORE", key, 0, theirs, "REPLACE"), "OK", `We refuse ${key}`);
  }

  /** V8's logarithm and C's can differ in the last bit, which a Bloom layer stores in its bits per item. */
  private async withOurLogarithms(key: Word, theirBytes: string): Promise<string> {
    const headers = await Promise.all([this.ours, this.theirs].map((client) => client.call("BF.SCANDUMP", key, 0)));
    const [ours, theirs] = headers.map(([, header]) => Buffer.from(header, "latin1"));
    let bytes = theirBytes;
    for (let at = FIRST_BITS_PER_ITEM; at < ours.length; at += LAYER_BYTES) {
      const [a, b] = [ours, theirs].map((header) => header.toString("latin1", at, at + 8));
      if (a === b || Math.abs(ours.readDoubleLE(at) / theirs.readDoubleLE(at) - 1) > 2 * Number.EPSILON) continue;
      bytes = bytes.replace(b, () => a);
      this.excuse("a Bloom layer's bits per item differ in the last bit");
    }
    return bytes;
  }

  private excuse(reason: string): void {
    this.excused.set(reason, (this.excused.get(reason) ?? 0) + 1);
  }
}

/** Throws at the first difference that has no known reason. */
export async function compareWithRedisBloom(library: string, seed: number, commands: number) {
  const redis = await startRedis(["--loadmodule", library, "--rdbcompression", "no"]);
  const server = await createServer({ config: { "bf.strict-error-rate": "no", rdbcompression: "no" } });
  try {
    const [ours, theirs] = await Promise.all([server.port, redis.port].map((port) => RawClient.connect(port)));
    const comparison = new Comparison(new Draw(seed), ours, theirs);
    for (let done = 0; done < commands; done += BATCH_COMMANDS * EPISODE_BATCHES) await comparison.runEpisode();
    return { excused: comparison.excused, payloads: comparison.payloads };
  } finally {
    await Promise.all([server.close(), redis.stop()]);
  }
}
