import { setTimeout } from "node:timers/promises";
import { LoopbackProxy } from "./proxy.ts";
import { RawClient, type Word } from "./raw-client.ts";
import { ServerProcess } from "./server-process.ts";

export const GROUP = "birds";
export const NODE_PASSWORD = "node-secret";
export const SENTINEL_PASSWORD = "sentinel-secret";
const PATIENCE_MS = 60_000;

/** Asks until the answer is truthy, and returns it. An exception counts as no. */
export async function eventually<T>(what: string, ask: () => T | Promise<T>, gapMs = 20): Promise<T> {
  const deadlineMs = performance.now() + PATIENCE_MS;
  let cause: unknown;
  for (; performance.now() < deadlineMs; await setTimeout(gapMs)) {
    try {
      const answer = await ask();
      if (answer) return answer;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`Waited in vain until ${what}`, { cause });
}

/** A map as RESP2 gives it. */
export function fieldsOf(pairs: string[]): Record<string, string> {
  return Object.fromEntries(pairs.flatMap((name, i) => (i % 2 === 0 ? [[name, pairs[i + 1]]] : [])));
}

/** On a connection of its own, since a failover closes those that are open. */
export async function callOnce(port: number, password: string, words: Word[]) {
  const client = await RawClient.connect(port);
  try {
    await client.call("AUTH", password);
    return await client.call(...words);
  } finally {
    client.close();
  }
}

export const askNode = ({ port }: { port: number }, ...words: Word[]) => callOnce(port, NODE_PASSWORD, words);
export const askSentinel = ({ port }: { port: number }, ...words: Word[]) =>
  callOnce(port, SENTINEL_PASSWORD, ["SENTINEL", ...words]);

export interface Plan {
  /** The command that runs each. The first node is the primary. */
  readonly nodes: readonly (readonly string[])[];
  readonly sentinels: readonly (readonly string[])[];
  readonly downAfterMs?: number;
  readonly nodeArgs?: readonly string[];
  readonly nodeConfig?: readonly string[];
  readonly sentinelConfig?: readonly string[];
  /** The others reach the first node only through `proxy`. */
  readonly hasProxy?: boolean;
}

/** A primary, its replicas and their Sentinels, as processes on loopback with passwords. */
export class Deployment {
  readonly nodes: ServerProcess[] = [];
  readonly sentinels: ServerProcess[] = [];
  proxy: LoopbackProxy | undefined = undefined;

  /** Resolves once each Sentinel knows all the others. Call `stop` even if it rejects. */
  async start(plan: Plan): Promise<void> {
    const { nodes, sentinels, downAfterMs = 1000, nodeArgs = [], nodeConfig = [], sentinelConfig = [] } = plan;
    const common = [`requirepass ${NODE_PASSWORD}`, `masterauth ${NODE_PASSWORD}`, "repl-diskless-sync-delay 0"];
    const startAll = async (commands, servers: ServerProcess[], args: readonly string[], lines: string[]) => {
      const start = async (command) => servers.push(await ServerProcess.start(command, args, `${lines.join("\n")}\n`));
      await Promise.all(commands.map(start));
    };
    await startAll(nodes.slice(0, 1), this.nodes, nodeArgs, [...common, ...nodeConfig]);
    const [primary] = this.nodes;
    if (plan.hasProxy) {
      this.proxy = await LoopbackProxy.start(primary.port);
      await askNode(primary, "CONFIG", "SET", "replica-announce-port", this.proxy.port);
    }
    await startAll(nodes.slice(1), this.nodes, nodeArgs, [
      ...common,
      ...nodeConfig,
      `replicaof 127.0.0.1 ${this.portOf(primary)}`,
    ]);
    await this.untilAllFollow(primary, this.nodes);
    await startAll(
      sentinels,
      this.sentinels,
      ["--sentinel"],
      [
        `requirepass ${SENTINEL_PASSWORD}`,
        `sentinel monitor ${GROUP} 127.0.0.1 ${this.portOf(primary)} ${(sentinels.length >> 1) + 1}`,
        `sentinel auth-pass ${GROUP} ${NODE_PASSWORD}`,
        `sentinel down-after-milliseconds ${GROUP} ${downAfterMs}`,
        `sentinel failover-timeout ${GROUP} 3000`,
        ...sentinelConfig,
      ],
    );
    for (const sentinel of this.sentinels) {
      await eventually("the Sentinels know everyone", async () => {
        const listed = [
          ...(await askSentinel(sentinel, "REPLICAS", GROUP)),
          ...(await askSentinel(sentinel, "SENTINELS", GROUP)),
        ];
        const ready = listed
          .map(fieldsOf)
          .filter(({ flags, runid }) => /^(slave|sentinel)$/.test(flags) && runid !== "");
        return ready.length === nodes.length + sentinels.length - 2;
      });
    }
  }

  async primaryBy(sentinel: ServerProcess): Promise<ServerProcess | undefined> {
    const [, port] = await askSentinel(sentinel, "GET-MASTER-ADDR-BY-NAME", GROUP);
    return this.nodes.find((node) => this.portOf(node) === Number(port));
  }

  /** Resolves with the new primary, once every Sentinel names it. */
  async successorOf(old: ServerProcess): Promise<ServerProcess> {
    const agreed = async () => {
      const [first, ...others] = await Promise.all(this.sentinels.map((sentinel) => this.primaryBy(sentinel)));
      return first !== old && others.every((other) => other === first) && first;
    };
    return (await eventually("the Sentinels agree on a new primary", agreed)) as ServerProcess;
  }

  async untilAllFollow(primary: ServerProcess, nodes: readonly ServerProcess[]): Promise<void> {
    for (const node of nodes.filter((each) => each !== primary)) {
      await eventually("a replica follows the primary", async () => {
        const [, , port, state] = await askNode(node, "ROLE");
        return port === this.portOf(primary) && state === "connected";
      });
    }
  }

  async untilInSync(primary: ServerProcess, memberCount = this.nodes.length): Promise<void> {
    await eventually("all are in sync", async () => {
      const info = await askNode(primary, "INFO", "replication");
      return /in_sync_members:(.*)/.exec(info)?.[1].split(" ").length === memberCount;
    });
  }

  get logs(): string {
    return [...this.sentinels, ...this.nodes].map(({ port, log }) => `--- port ${port}\n${log}`).join("");
  }

  /** As the others know it. */
  private portOf(node: ServerProcess): number {
    return (node === this.nodes[0] && this.proxy?.port) || node.port;
  }

  async stop(): Promise<void> {
    this.proxy?.close();
    await Promise.all([...this.sentinels, ...this.nodes].map((server) => server.stop()));
  }
}
