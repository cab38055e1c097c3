/** Finds acknowledged writes that a failover has lost, under any failover manager. */
import type { LinkWord } from "../../../src/protocol/link.ts";
import type { Answer, Client, Target } from "../world/client.ts";
import type { World } from "../world/world.ts";

export const LOSS = "An acknowledged write was lost";

/** What the replies so far say of one key, which is only ever appended to. */
class Ledger {
  /** It is at least this long. */
  length = 0;
  readonly parts: { readonly at: number; readonly text: string }[] = [];

  add(at: number, text: string): void {
    this.parts.push({ at, text });
    this.length = Math.max(this.length, at + text.length);
  }
}

/**
 * Appends unique tokens to keys, and notes where each reply says that its token went. A reply counts only if INFO, just
 * before it on the same connection, showed `failover_guarantee:in-sync`. So do what reads reveal, and writes that change
 * nothing, which a deposed primary must not acknowledge either.
 */
export class LossChecker {
  private readonly ledgers = new Map<string, Ledger>();
  private tokenCount = 0;
  private writeCount = 0;

  /** With `countsAll`, every reply counts, as it must to show what asynchronous replication loses. */
  constructor(
    private readonly world: World,
    private readonly countsAll = false,
  ) {}

  /** Sends one write or read of the key, and returns its answer. `before` goes just ahead of it, as ASKING must. */
  async exercise(client: Client, node: Target, key: string, before?: LinkWord[]): Promise<Answer> {
    const { world } = this;
    const ledger = this.ledgers.get(key) ?? new Ledger();
    this.ledgers.set(key, ledger);
    const token = `${++this.tokenCount},`;
    const kind = world.pick(["write", "write", "write", "write", "idle write", "read"] as const);
    const words = { write: ["APPEND", key, token], "idle write": ["SETRANGE", key, 0, ""], read: ["GET", key] }[kind];
    const knownLength = ledger.length;
    const info = client.call(node, "INFO", "replication");
    if (before !== undefined) client.call(node, ...before);
    const answer = await client.call(node, ...words);
    if (answer === undefined || answer instanceof Object) return answer;
    const status = `${await info}`;
    const isGuaranteed = status.includes("failover_guarantee:in-sync") && status.includes("role:master");
    if (!isGuaranteed && !this.countsAll) {
      world.count("replies without the guarantee");
    } else if (kind === "read") {
      ledger.add(0, `${answer ?? ""}`);
    } else {
      const at = Number(answer) - (kind === "write" ? token.length : 0);
      if (at < knownLength) world.fail(new Error(`${LOSS}: ${node.ip} has ${at} bytes of ${key}, of ${knownLength}`));
      ledger.add(at, kind === "write" ? token : "");
      this.writeCount++;
      world.count("acknowledged writes");
    }
    return answer;
  }

  /** To be called once all is quiet. `read` gives a key's value on its primary. Throws if nothing has counted. */
  async verify(read: (key: string) => Promise<Answer>): Promise<void> {
    if (this.writeCount === 0) throw new Error("No write was acknowledged under the guarantee, so nothing was checked");
    for (const [key, { parts }] of this.ledgers) {
      const value = await read(key);
      if (value === undefined || value instanceof Object) throw new Error(`${key} cannot be read: ${value}`);
      const lost = parts.find(({ at, text }) => !`${value ?? ""}`.startsWith(text, at));
      if (lost !== undefined) throw new Error(`${LOSS}: ${key} lacks ${lost.text} at ${lost.at}, and is ${value}`);
    }
  }

  /** True if the primary serves in sync with so many members, itself included. Otherwise why not. */
  async isInSync(client: Client, primary: Target, memberCount: number): Promise<true | string> {
    const {
      in_sync_state: state,
      in_sync_members: members,
      in_sync_reason: reason,
    } = await client.info(primary, "replication");
    return (
      (state === "serving" && members?.split(" ").length === memberCount) ||
      `${primary.ip} is ${state}: ${reason ?? members}`
    );
  }

  async untilInSync(
    client: Client,
    primaries: readonly Target[],
    memberCount: number,
    withinMs: number,
  ): Promise<void> {
    for (const primary of primaries)
      await this.world.until("all are in sync", withinMs, () => this.isInSync(client, primary, memberCount));
  }
}
