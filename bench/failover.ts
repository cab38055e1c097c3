/**
 * The time from a primary's death to the first write on its successor, as a client that asks every few milliseconds
 * sees it. "Killed" closes the primary's connections; "frozen" leaves them open, as a lost machine does.
 *
 * Usage: npm run bench:failover -- [--peer redis-server] [--rounds 5] [pattern ...]
 */
import { setTimeout } from "node:timers/promises";
import { Deployment, eventually, GROUP, NODE_PASSWORD, SENTINEL_PASSWORD } from "../test/support/deployment.ts";
import { RawClient } from "../test/support/raw-client.ts";
import { clusterFailoverMs } from "./support/cluster-failover.ts";
import { commandOf, isChosen, PEER_NAME, ROUNDS } from "./support/contestants.ts";
import { median, table } from "./support/report.ts";

const TIMEOUT_MS = 1000;
const ASK_GAP_MS = 5;
const DEATHS = { killed: "SIGKILL", frozen: "SIGSTOP" } as const;

/** Sets a deployment up, sends its primary the signal, and returns the milliseconds until a write succeeds. */
type Case = (command: readonly string[], signal: NodeJS.Signals) => Promise<number>;

async function connect(port: number, password: string): Promise<RawClient> {
  const client = await RawClient.connect(port);
  await client.call("AUTH", password);
  return client;
}

const sentinel: Case = async (command, signal) => {
  const deployment = new Deployment();
  const three = [command, command, command];
  try {
    // The default, so that a split vote costs what it would in use.
    const sentinelConfig = [`sentinel failover-timeout ${GROUP} 180000`];
    await deployment.start({
      nodes: three,
      sentinels: three,
      downAfterMs: TIMEOUT_MS,
      nodeArgs: ["--appendonly", "yes"],
      sentinelConfig,
    });
    const [old] = deployment.nodes;
    if (command === commandOf("redshank")) await deployment.untilInSync(old);
    const [writer, asker] = [
      await connect(old.port, NODE_PASSWORD),
      await connect(deployment.sentinels[0].port, SENTINEL_PASSWORD),
    ];
    await writer.call("SET", "bird", "redshank");
    // Death comes at any point of the cycle of pings.
    await setTimeout(TIMEOUT_MS * (1 + Math.random()));
    const diedMs = performance.now();
    old.child.kill(signal);
    const write = async () => {
      const port = Number((await asker.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", GROUP))[1]);
      return port !== old.port && (await (await connect(port, NODE_PASSWORD)).call("SET", "bird", "curlew")) === "OK";
    };
    // One that has not ended after a minute is counted as a minute.
    await eventually("a write succeeds", write, ASK_GAP_MS).catch(() => {});
    return performance.now() - diedMs;
  } finally {
    await deployment.stop();
  }
};

const CASES: Record<string, Case> = {
  Sentinel: sentinel,
  Cluster: (command, signal) => clusterFailoverMs(command, signal, TIMEOUT_MS, ASK_GAP_MS),
};

function summary(times: readonly number[]): string {
  const [middle, least, most] = [median(times), Math.min(...times), Math.max(...times)].map(Math.round);
  return `${middle} (${least}-${most})`;
}

console.log(`Median (range) of ${ROUNDS} rounds, with a failure timeout of ${TIMEOUT_MS} ms\n`);
const row = table("Primary", "Redshank, ms", `${PEER_NAME}, ms`, "Ratio");
for (const [name, measure] of Object.entries(CASES)) {
  for (const [death, signal] of Object.entries(DEATHS)) {
    if (!isChosen(`${name}, ${death}`)) continue;
    const [ours, theirs]: number[][] = [[], []];
    for (let round = 0; round < ROUNDS; round++) {
      ours.push(await measure(commandOf("redshank"), signal));
      theirs.push(await measure(commandOf("peer"), signal));
    }
    row(`${name}, ${death}`, summary(ours), summary(theirs), (median(ours) / median(theirs)).toFixed(2));
  }
}
