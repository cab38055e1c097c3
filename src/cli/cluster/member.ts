import type { Socket } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { NodeLinesError, parseNodeLines } from "../../cluster/node-lines.ts";
import type { Topology } from "../../cluster/topology.ts";
import { ConfigError } from "../../engine/config/option.ts";
import type { Address } from "../../platform/network.ts";
import { CommandError } from "../../protocol/errors.ts";
import { LINK_REPLIES, type LinkReply } from "../../protocol/link.ts";
import { ReplyParser } from "../../protocol/reply-parser.ts";
import { dial, encodeCommand, labelOf } from "../dial.ts";

/** What a user can mend, and needs no stack trace for. */
export class ToolError extends ConfigError {}

/** What all of a tool's steps work with. */
export interface Session {
  /** The words after AUTH, as byte strings, or none. */
  readonly credentials: readonly string[];
  readonly tls: ConnectionOptions | undefined;
  /** How long a node may be silent, and nodes may take to agree. */
  readonly timeoutMs: number;
  /** Every connection that was opened, for the tool to close at its end. */
  readonly members: Member[];
  report(line: string): void;
}

/** A connection to one node. Commands that are not awaited are pipelined. */
export class Member {
  readonly address: Address;
  readonly label: string;
  /** The cluster as the node saw it at the last `look`. */
  view!: Topology;
  private failure: ToolError | undefined = undefined;
  private readonly socket: Socket;
  private readonly waiting: { resolve(reply: LinkReply): void; reject(error: Error): void }[] = [];
  private readonly session: Session;

  private constructor(session: Session, address: Address) {
    const { tls, timeoutMs } = session;
    this.session = session;
    this.address = address;
    this.label = labelOf(address);
    this.socket = dial(address, tls);
    const parser = new ReplyParser(LINK_REPLIES, (reply) => this.waiting.shift()?.resolve(reply));
    this.socket.on("data", (chunk) => {
      try {
        parser.feed(chunk);
      } catch {
        this.fail("it does not answer as Redis does. Does it need --tls?");
      }
    });
    this.socket.on("error", (error: NodeJS.ErrnoException) => this.fail(error.message.trim() || `${error.code}`));
    this.socket.on("close", () => this.fail("the connection was closed"));
    // Twice, so that a MIGRATE can say itself that it timed out.
    this.socket
      .setTimeout(timeoutMs * 2)
      .on("timeout", () => this.waiting.length > 0 && this.fail("it does not answer"));
    session.members.push(this);
  }

  static async open(session: Session, address: Address): Promise<Member> {
    const member = new Member(session, address);
    if (session.credentials.length > 0) await member.call("AUTH", ...session.credentials);
    await member.look();
    return member;
  }

  get id(): string {
    return this.view.myself.id;
  }

  /** Where other nodes are to find it. */
  get ip(): string {
    return this.socket.remoteAddress ?? this.address.host;
  }

  get isPrimary(): boolean {
    return !this.view.myself.isReplica;
  }

  /** Words are byte strings. An error reply is returned like any other. */
  attempt(...words: (string | number)[]): Promise<LinkReply> {
    if (this.failure !== undefined) return Promise.reject(this.failure);
    this.socket.write(encodeCommand(words), "latin1");
    return new Promise((resolve, reject) => this.waiting.push({ resolve, reject }));
  }

  /** Like `attempt`, but throws at an error reply. */
  async call<T extends LinkReply = string>(...words: (string | number)[]): Promise<T> {
    const reply = await this.attempt(...words);
    if (!(reply instanceof CommandError)) return reply as T;
    const name = words.slice(0, words[0] === "CLUSTER" ? 2 : 1).join(" ");
    throw new ToolError(`${this.label} refused ${name}: ${reply.message}`);
  }

  async look(): Promise<void> {
    const lines = (await this.call("CLUSTER", "NODES")).split("\n");
    try {
      const known = lines.filter((line) => !line.split(" ")[2]?.includes("handshake"));
      const view = parseNodeLines(known.join("\n"), this.session.tls !== undefined);
      if (view === undefined) throw new NodeLinesError("it is empty");
      this.view = view;
    } catch (error) {
      if (!(error instanceof NodeLinesError)) throw error;
      throw new ToolError(`${this.label} gave a list of nodes that makes no sense: ${error.message}`);
    }
  }

  async isUp(): Promise<boolean> {
    return (await this.call("CLUSTER", "INFO")).includes("cluster_state:ok");
  }

  close(): void {
    this.socket.destroy();
  }

  private fail(reason: string): void {
    this.failure ??= new ToolError(`${this.label}: ${reason}`);
    this.close();
    for (const { reject } of this.waiting.splice(0)) reject(this.failure);
  }
}
