import type { Cluster } from "../cluster/cluster.ts";
import type { ClusterNode } from "../cluster/node.ts";
import type { Engine } from "../engine/engine.ts";
import { OutgoingTls } from "../engine/tls.ts";
import type { Word } from "../keyspace/keyspace.ts";
import { CommandError } from "../protocol/errors.ts";
import { Link, type LinkReply } from "../protocol/link.ts";

const MAX_REPLY_BYTES = 256 * 1024 * 1024;
const MAX_IDLE_MS = 30_000;
const MAX_IDLE_LINKS_PER_NODE = 16;
/** Not the error of a node that needs no password, which answers all the same. */
const LOGIN_REFUSED = /^(WRONGPASS|NOAUTH|ERR Protocol error: unauthenticated)/;

interface IdleLink {
  readonly link: Link;
  readonly sinceMs: number;
}

/**
 * Asks the other primaries as a client does, and logs in as a replica would. The bus would need no password, and so
 * must not carry data. A link serves one question at a time, so that a slow one holds up no other.
 */
export class ShardLinks {
  /** By address and credentials. */
  private readonly idle = new Map<string, IdleLink[]>();
  private readonly busy = new Set<Link>();
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
    engine.scheduler.onTick(() => this.closeIdleSince(engine.platform.clock.nowMs() - MAX_IDLE_MS));
    engine.onStop(() => {
      this.closeIdleSince(Infinity);
      for (const link of this.busy) link.close();
    });
  }

  /** The replies are in the order of the shards' IDs. Never calls back at once. */
  askAll(words: readonly Word[], timeoutMs: number, done: (replies: LinkReply[]) => void): void {
    const topology = (this.engine.cluster as Cluster | undefined)?.topology;
    if (topology === undefined) throw new CommandError("ERR This instance has cluster support disabled");
    if (!topology.isUp) throw new CommandError("CLUSTERDOWN The cluster is down");
    // A primary without slots may be importing its first.
    const primaries = [...topology.nodes.values()]
      .filter((node) => node.isVoter || (!node.isReplica && !node.isInHandshake && node.health === "ok"))
      .sort((a, b) => (a.shardId < b.shardId ? -1 : 1));
    const replies: LinkReply[] = [];
    let missing = primaries.length;
    for (const [index, node] of primaries.entries()) {
      this.ask(node, words, timeoutMs, (reply) => {
        replies[index] = reply;
        if (--missing === 0) done(replies);
      });
    }
  }

  private ask(node: ClusterNode, words: readonly Word[], timeoutMs: number, done: (reply: LinkReply) => void): void {
    const { platform, pool, config } = this.engine;
    const { masteruser, masterauth, requirepass, "tls-cluster": isTls } = config.values;
    const credentials = (masterauth === "" ? [requirepass] : [masteruser, masterauth]).filter((word) => word !== "");
    const endpoint = { host: node.address.ip || "127.0.0.1", port: node.port(isTls) };
    const name = JSON.stringify([endpoint, credentials]);
    const finish = (reply: LinkReply): void => {
      this.busy.delete(link);
      done(reply);
    };
    const fail = (what: string): void => {
      link.close();
      finish(new CommandError(`ERR the shard at ${endpoint.host}:${endpoint.port} ${what}`));
    };
    const owner = { onFailure: ({ reason }: { reason: string }) => fail(`did not answer: ${reason}`) };
    const kept = this.idle.get(name)?.pop()?.link;
    const tls = isTls ? this.engine.feature(OutgoingTls).context : undefined;
    const link = kept ?? new Link(platform, pool, { endpoint, tls, timeoutMs, owner, maxReplyBytes: MAX_REPLY_BYTES });
    Object.assign(link, { timeoutMs, owner });
    this.busy.add(link);
    const checkLogin = (reply: LinkReply): boolean => {
      const isRefused = reply instanceof CommandError && LOGIN_REFUSED.test(reply.message);
      if (isRefused) fail(`refused this node's login: ${reply.message}`);
      return !isRefused;
    };
    if (kept === undefined && credentials.length > 0) link.send(["AUTH", ...credentials], checkLogin);
    link.send(words, (reply) => {
      if (!checkLogin(reply)) return;
      this.keep(name, link);
      finish(reply);
    });
  }

  private keep(name: string, link: Link): void {
    const links = this.idle.get(name) ?? [];
    if (links.length === MAX_IDLE_LINKS_PER_NODE) return link.close();
    const kept = { link, sinceMs: this.engine.platform.clock.nowMs() };
    links.push(kept);
    this.idle.set(name, links);
    link.owner = { onFailure: () => links.splice(links.indexOf(kept), 1) };
  }

  private closeIdleSince(latestMs: number): void {
    for (const [name, links] of this.idle) {
      while (links.length > 0 && links[0].sinceMs <= latestMs) links.shift()?.link.close();
      if (links.length === 0) this.idle.delete(name);
    }
  }
}
