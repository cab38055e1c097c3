import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { eventually } from "./deployment.ts";
import { RawClient, type Word } from "./raw-client.ts";
import { freePort, ServerProcess } from "./server-process.ts";

// Each server adds one, to be killed at exit, and several clusters may run at once.
process.setMaxListeners(100);

/** A key of the first of three primaries. */
export const FIRST_SHARD = { key: "b", slot: 3300 };

/** A line of CLUSTER NODES. */
export function parseNodes(text: string) {
  const lines = text.trim().split("\n");
  return lines.map((line) => {
    const [id, address, flags, primaryId, , , epoch, link, ...slots] = line.split(" ");
    return { id, address, flags: flags.split(","), primaryId, epoch: Number(epoch), link, slots };
  });
}

export class Member {
  private constructor(
    readonly process: ServerProcess,
    readonly busPort: number,
    private readonly client: RawClient,
    readonly id: string,
  ) {}

  static async start(command: readonly string[], args: readonly string[] = []): Promise<Member> {
    const busPort = await freePort();
    const process = await ServerProcess.start(command, [
      "--cluster-enabled",
      "yes",
      "--cluster-port",
      `${busPort}`,
      ...args,
    ]);
    const client = await RawClient.connect(process.port);
    return new Member(process, busPort, client, await client.call("CLUSTER", "MYID"));
  }

  get address(): string {
    return `127.0.0.1:${this.process.port}`;
  }

  call(...words: Word[]) {
    return this.client.call(...words);
  }

  async nodes() {
    return parseNodes(await this.call("CLUSTER", "NODES"));
  }

  async myself() {
    return (await this.nodes()).find(({ id }) => id === this.id) as ReturnType<typeof parseNodes>[number];
  }

  /** A replica has its link, and a primary that can have an in-sync set has all its replicas in that. */
  async isInStep(): Promise<boolean> {
    const info = await this.client.info("replication");
    if (info.role !== "master") return info.master_link_status === "up";
    const isAsync = info.in_sync_failover !== "yes" || /Redis|take part|no replica/.test(info.in_sync_reason ?? "");
    const { id } = this;
    const replicas = (await this.nodes()).filter(({ primaryId, link }) => primaryId === id && link === "connected");
    return isAsync || info.in_sync_members?.split(" ").length === 1 + replicas.length;
  }

  async isUp(): Promise<boolean> {
    return (await this.call("CLUSTER", "INFO")).includes("cluster_state:ok");
  }
}

/** Real processes on loopback, which `redis-cli --cluster create` joins. The first three are the primaries. */
export class ProcessCluster {
  readonly members: Member[] = [];

  async start(
    commands: readonly (readonly string[])[],
    timeoutMs: number,
    args: readonly string[] = [],
  ): Promise<void> {
    const common = ["--cluster-node-timeout", `${timeoutMs}`, "--repl-diskless-sync-delay", "0", ...args];
    const starts = commands.map(async (command, index) => {
      this.members[index] = await Member.start(command, common);
    });
    await Promise.allSettled(starts);
    await Promise.all(starts);
    await this.tool(
      "create",
      ...this.members.map(({ address }) => address),
      "--cluster-replicas",
      "1",
      "--cluster-yes",
    );
    await this.settle();
  }

  async tool(...args: string[]): Promise<string> {
    return (await promisify(execFile)("redis-cli", ["--cluster", ...args])).stdout;
  }

  /** Waits until these members are up, have the same view, and have their replication links. */
  async settle(members: readonly Member[] = this.members): Promise<void> {
    const viewOf = async (member: Member) => {
      if (!(await member.isUp()) || !(await member.isInStep())) return undefined;
      const nodes = (await member.nodes()).filter(({ id }) => members.some((each) => each.id === id));
      if (nodes.some(({ flags }) => flags.some((flag) => flag.startsWith("fail")))) return undefined;
      return `${nodes.map(({ id, primaryId, slots }) => [id, primaryId, slots]).sort()}`;
    };
    await eventually("the nodes agree", async () => {
      const views = await Promise.all(members.map(viewOf));
      return views.every((view) => view !== undefined && view === views[0]);
    });
  }

  /** The primary that has a slot, and its first replica. */
  async shardOf(slot: number, asked: Member = this.members[0]): Promise<[Member, Member]> {
    const nodes = await asked.nodes();
    const covers = (range: string) => slot >= Number(range.split("-")[0]) && slot <= Number(range.split("-").at(-1));
    const primary = nodes.find(({ slots }) => slots.some(covers));
    const shard = [primary, nodes.find(({ primaryId }) => primaryId === primary?.id)];
    return shard.map((node) => this.members.find(({ id }) => id === node?.id)) as [Member, Member];
  }

  async stop(): Promise<void> {
    await Promise.all(this.members.map(({ process }) => process.stop()));
  }
}
