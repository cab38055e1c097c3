/** A primary, its replicas and their Sentinels in a simulated world, and the checks on them. */
import type { Timings } from "../../../src/sentinel/options.ts";
import { Sentinel } from "../../../src/sentinel/sentinel.ts";
import type { Client } from "../world/client.ts";
import type { Node } from "../world/node.ts";
import type { World } from "../world/world.ts";

export const GROUP = "birds";

export interface GroupPlan {
  readonly replicaCount?: number;
  readonly sentinelCount?: number;
  /** By default, a majority. */
  readonly quorum?: number;
  readonly downAfterMs?: number;
  readonly failoverTimeoutMs?: number;
  /** In place of Redis's. */
  readonly timings?: Partial<Timings>;
  readonly usesNames?: boolean;
  /** The Sentinels choose Redis's guarantee. */
  readonly isAsync?: boolean;
  readonly nodeConfig?: (index: number) => string[];
  readonly sentinelConfig?: string[];
}

export class SentinelGroup {
  /** The first starts as the primary. */
  readonly nodes: Node[] = [];
  readonly sentinels: Node[] = [];
  /** Reaches everyone that is not isolated. */
  readonly admin: Client;
  /** What all Sentinels have announced, in order. */
  readonly events: { by: Node; atMs: number; name: string; text: string }[] = [];
  private readonly leaders = new Map<string, Node>();

  constructor(
    private readonly world: World,
    plan: GroupPlan = {},
  ) {
    const { replicaCount = 2, sentinelCount = 3, quorum = (sentinelCount >> 1) + 1, usesNames } = plan;
    const hostOf = (node: Node) => (usesNames ? node.name : node.ip);
    for (let i = 0; i <= replicaCount; i++) {
      const config = [
        ...(i > 0 ? [`replicaof ${hostOf(this.nodes[0])} 6379`] : []),
        ...(usesNames ? [`replica-announce-ip node${i}`] : []),
      ];
      this.nodes.push(world.addNode(`node${i}`, [...config, ...(plan.nodeConfig?.(i) ?? [])]));
    }
    for (let i = 0; i < sentinelCount; i++) {
      const lines = [
        `monitor ${GROUP} ${hostOf(this.nodes[0])} 6379 ${quorum}`,
        `down-after-milliseconds ${GROUP} ${plan.downAfterMs ?? 1000}`,
        `failover-timeout ${GROUP} ${plan.failoverTimeoutMs ?? 180_000}`,
        ...(usesNames ? ["resolve-hostnames yes", "announce-hostnames yes", `announce-ip sentinel${i}`] : []),
        ...(plan.sentinelConfig ?? []),
      ];
      const config = [...lines.map((line) => `sentinel ${line}`), ...(plan.isAsync ? ["in-sync-failover no"] : [])];
      const sentinel = world.addNode(`sentinel${i}`, config, ["--sentinel"]);
      sentinel.onStart = (engine) => Object.assign(engine.feature(Sentinel).timings, plan.timings);
      this.checkElectionsOf(sentinel);
      this.sentinels.push(sentinel);
    }
    this.admin = world.addClient("admin");
  }

  /** Resolves once each Sentinel knows all the others, and has that on disk. */
  async start(): Promise<this> {
    const { world, nodes, sentinels } = this;
    for (const node of nodes) await node.start();
    await world.until("the replicas have synced", 10_000, () => this.allFollow(nodes[0], nodes));
    await Promise.all(sentinels.map((sentinel) => sentinel.start()));
    const knowsAll = ({ engine }: Node) =>
      engine?.feature(Sentinel).groups.get(GROUP)?.members.length === nodes.length + sentinels.length - 1;
    await world.until("the Sentinels know everyone", 15_000, () => sentinels.every(knowsAll));
    await world.sleep(10);
    return this;
  }

  eventsNamed(name: string) {
    return this.events.filter((event) => event.name === name);
  }

  async primaryBy(sentinel: Node, client = this.admin): Promise<Node | undefined> {
    const address = await client.call(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", GROUP);
    return Array.isArray(address) ? this.nodeAt(address[0]) : undefined;
  }

  /**
   * Resolves with the primary once all live Sentinels name it, all other live nodes follow it, and a write to it has
   * left them all with the same data. Nobody else may be writing.
   */
  async converge(withinMs: number): Promise<Node> {
    const { world, admin } = this;
    const alive = (nodes: Node[]) => nodes.filter(({ process }) => process.state !== "dead");
    let primary: Node | undefined;
    await world.until("all converge", withinMs, async () => {
      const named = await Promise.all(alive(this.sentinels).map((sentinel) => this.primaryBy(sentinel)));
      [primary] = named;
      if (!primary || named.some((other) => other !== primary)) return `Sentinels name ${named.map((n) => n?.name)}`;
      const verdict = await this.allFollow(primary, alive(this.nodes));
      if (verdict !== true) return verdict;
      const replicas = alive(this.nodes).filter((node) => node !== primary);
      if (typeof (await admin.call(primary, "INCR", "probe")) !== "number") return `${primary.name} takes no write`;
      await admin.call(primary, "WAIT", replicas.length, 500);
      const [expected, ...copies] = await Promise.all([primary, ...replicas].map((node) => admin.contents(node)));
      const stray = replicas.find((_, i) => copies[i] !== expected);
      return stray === undefined || `${stray.name} has other data than ${primary.name}`;
    });
    return primary as Node;
  }

  private nodeAt(host: unknown): Node | undefined {
    return this.nodes.find(({ ip, name }) => host === ip || host === name);
  }

  private async allFollow(primary: Node, nodes: Node[]): Promise<true | string> {
    const roles = await Promise.all(nodes.map((node) => this.admin.call(node, "ROLE")));
    for (const [i, node] of nodes.entries()) {
      const [role, host, , state] = Array.isArray(roles[i]) ? roles[i] : [];
      if (node === primary ? role === "master" : this.nodeAt(host) === primary && state === "connected") continue;
      return `${primary.name} is to lead, and ${node.name} says ${JSON.stringify(roles[i])}`;
    }
    return true;
  }

  /** Fails the seed at a second leader in an epoch, and at the second vote that could make one. */
  private checkElectionsOf(sentinel: Node): void {
    const { world, leaders } = this;
    const groupNames = new Set<string>();
    /** The epoch of its last bid in each group. The event of a vote does not name the group. */
    const bids = new Map<string, number>();
    let [votedEpoch, bidsFor, isUnelected] = [0, "", false];
    sentinel.onLog = (text) => {
      isUnelected ||= text.endsWith("without a majority, as forced");
      if (!/^[+-]/.test(text)) return;
      const [name, , subject] = text.split(" ");
      this.events.push({ by: sentinel, atMs: world.nowMs, name, text });
      if (name === "+monitor") groupNames.add(subject);
      if (name === "+vote-for-leader") {
        if (Number(subject) <= votedEpoch && groupNames.size === 1)
          world.fail(new Error(`${sentinel.name} has voted again in epoch ${subject}`));
        votedEpoch = Number(subject);
        bids.set(bidsFor, votedEpoch);
        isUnelected = false;
      } else if (name === "+elected-leader" && !isUnelected) {
        const term = `Epoch ${bids.get(subject)} of ${subject}`;
        const rival = leaders.get(term);
        if (rival) world.fail(new Error(`${term} has two leaders: ${rival.name} and ${sentinel.name}`));
        leaders.set(term, sentinel);
      }
      bidsFor = name === "+try-failover" ? subject : "";
    };
  }
}
