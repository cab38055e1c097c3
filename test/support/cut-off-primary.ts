import { setTimeout as sleep } from "node:timers/promises";
import { askNode, Deployment, eventually, NODE_PASSWORD } from "./deployment.ts";
import { RawClient } from "./raw-client.ts";

export interface Tally {
  /** By the old primary before and after it was cut off, and by its successor. */
  before: number;
  cutOff: number;
  after: number;
  /** Of all those, how many the successor lacks in the end. */
  lost: number;
}

/**
 * Cuts a primary off from its two replicas and three Sentinels, while a client goes on writing to it. Once it has been
 * replaced and has come back as a replica, counts the acknowledged writes that are gone.
 */
export async function cutOffPrimary(
  command: readonly string[],
  isInSync: boolean,
  downAfterMs: number,
): Promise<Tally> {
  const deployment = new Deployment();
  const tally: Tally = { before: 0, cutOff: 0, after: 0, lost: 0 };
  const acknowledged: string[] = [];
  let count = 0;
  let phase: "before" | "cutOff" | "over" = "before";
  async function keepWriting(port: number): Promise<void> {
    const client = await RawClient.connect(port);
    await client.call("AUTH", NODE_PASSWORD);
    for (; phase !== "over"; await sleep(1)) {
      const [member, sentIn] = [`${count++}`, phase];
      if ((await client.call("SADD", "birds", member)) !== 1) continue;
      acknowledged.push(member);
      tally[sentIn]++;
    }
    client.close();
  }
  try {
    const three = [command, command, command];
    const nodeArgs = ["--appendonly", "yes", "--appendfsync", "always"];
    await deployment.start({ nodes: three, sentinels: three, downAfterMs, nodeArgs, hasProxy: true });
    const [old] = deployment.nodes;
    if (isInSync) await deployment.untilInSync(old);
    // Whenever its connection is closed, the client opens another.
    const writer = (async () => {
      while (phase !== "over") await keepWriting(old.port).catch(() => sleep(10));
    })();
    await eventually("writes are acknowledged", () => tally.before >= 200);
    deployment.proxy?.cut();
    phase = "cutOff";
    const successor = await deployment.successorOf(old);
    for (; tally.after < 20; tally.after++) {
      const member = `${count++}`;
      await eventually(
        "the successor takes a write",
        async () => typeof (await askNode(successor, "SADD", "birds", member)) === "number",
      );
      acknowledged.push(member);
    }
    phase = "over";
    deployment.proxy?.mend();
    await deployment.untilAllFollow(successor, deployment.nodes);
    await writer;
    const kept = new Set(await askNode(successor, "SMEMBERS", "birds"));
    tally.lost = acknowledged.filter((member) => !kept.has(member)).length;
    return tally;
  } finally {
    phase = "over";
    await deployment.stop();
  }
}
