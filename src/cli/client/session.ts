import { decodeUtf8 } from "../../memory/bytes.ts";
import { ClientError } from "./client-error.ts";
import { Connection } from "./connection.ts";
import type { Target } from "./options.ts";
import { warn } from "./output.ts";
import { elementsOf, isError, type Reply, textOf } from "./reply.ts";

/** What commands change about a connection, and a new connection must be told again. */
type State = Pick<Target, "credentials" | "database" | "protocol">;

const FRESH: State = { credentials: [], database: 0, protocol: 2 };
const MAX_REDIRECTS = 16;

export interface SessionEvents {
  /** A RESP3 message that came before a reply. */
  onPush?(push: Reply): Promise<void>;
  onRedirect?(slot: string, address: string): Promise<void>;
}

/** What the command sets if it succeeds. */
function changesOf(name: string, args: readonly string[]): Partial<State> {
  if (name === "auth") return { credentials: args };
  if (name === "select") return { database: Number(args[0]) };
  if (name === "reset") return FRESH;
  if (name !== "hello" || args.length === 0) return {};
  let at = 1;
  while (/^setname$/i.test(args[at])) at += 2;
  return { protocol: Number(args[0]), ...(at < args.length && { credentials: args.slice(at + 1, at + 3) }) };
}

/**
 * A conversation with a server that outlasts its connections. A command runs only once the login, the protocol and the
 * database are as the user last chose them, and is never sent again unless the server redirects it.
 */
export class Session {
  target: Target;
  events: SessionEvents = {};
  /** During a transaction, what each of its commands will change. */
  private queued: Partial<State>[] | undefined = undefined;
  private isWatching = false;
  private connection: Connection | undefined = undefined;
  private state = FRESH;
  private readonly followsRedirects: boolean;

  constructor(target: Target, followsRedirects = false) {
    this.target = target;
    this.followsRedirects = followsRedirects;
  }

  get isInTransaction(): boolean {
    return this.queued !== undefined;
  }

  get isConnected(): boolean {
    return this.connection !== undefined && this.connection.failure === undefined;
  }

  /** Connects if need be. What a command is about to change itself is not restored, so that it can mend a mistake. */
  async ready(changes: Partial<State> = {}): Promise<Connection> {
    const connection = this.isConnected ? (this.connection as Connection) : await this.connect();
    if (changes.credentials !== undefined) return connection;
    const { credentials, protocol, database } = this.target;
    if (this.state.credentials !== credentials && credentials.length > 0) await this.logIn(credentials);
    if (changes.protocol !== undefined) return connection;
    if (this.state.protocol !== protocol) await this.restore(["HELLO", `${protocol}`], { protocol });
    if (this.state.database !== database && changes.database === undefined)
      await this.restore(["SELECT", `${database}`], { database });
    return connection;
  }

  async call(words: readonly string[]): Promise<Reply> {
    const name = words[0].toLowerCase();
    const changes = changesOf(name, words.slice(1));
    await this.ready(changes);
    let reply = await this.exchange(words);
    for (let count = 0; count < MAX_REDIRECTS && (await this.follow(reply)); count++)
      reply = await this.exchange(words);
    this.note(name, reply, changes);
    return reply;
  }

  /** The next reply or message, for a command that has more than one. */
  read(): Promise<Reply> {
    return (this.connection as Connection).read();
  }

  get hasUnread(): boolean {
    return this.connection?.hasUnread ?? false;
  }

  /** Ends whatever is under way. The next command connects again. */
  disconnect(): void {
    this.connection?.close();
  }

  private async connect(): Promise<Connection> {
    if (this.isInTransaction || this.isWatching) {
      const lost = this.isInTransaction ? "the transaction" : "the watched keys";
      this.endTransaction([]);
      throw new ClientError(`The connection was lost, and ${lost} with it. This command was not sent`);
    }
    this.state = FRESH;
    this.connection = new Connection(this.target);
    await this.connection.opened;
    return this.connection;
  }

  private async exchange(words: readonly string[]): Promise<Reply> {
    (this.connection as Connection).send(words);
    for (;;) {
      const reply = await this.read();
      // In RESP3, a push is all the answer that these commands get.
      if (reply.type !== ">" || /^[ps]?(un)?subscribe$/i.test(words[0])) return reply;
      await this.events.onPush?.(reply);
    }
  }

  private async logIn(credentials: readonly string[]): Promise<void> {
    const reply = await this.exchange(["AUTH", ...credentials]);
    if (isError(reply)) {
      const message = `AUTH failed: ${decodeUtf8(textOf(reply))}`;
      // A server that wants no password gives the rights that were asked for.
      if (!/without any password|no password is set/.test(message)) throw new ClientError(message);
      warn(message);
    }
    this.state = { ...this.state, credentials };
  }

  private async restore(words: readonly string[], setting: Partial<State>): Promise<void> {
    const reply = await this.exchange(words);
    if (isError(reply)) throw new ClientError(`${words.join(" ")} failed: ${decodeUtf8(textOf(reply))}`);
    this.state = { ...this.state, ...setting };
  }

  /** Moves to the node that the reply names, if any. A transaction cannot move: its commands would run outside it. */
  private async follow(reply: Reply): Promise<boolean> {
    if (!isError(reply) || !this.followsRedirects || this.isInTransaction || this.isWatching) return false;
    const [, kind, slot, named, port] = /^(MOVED|ASK) (\d+) (\S*):(\d+)$/.exec(textOf(reply)) ?? [];
    if (kind === undefined) return false;
    const { endpoint } = this.target;
    const host = named || ("host" in endpoint ? endpoint.host : "127.0.0.1");
    await this.events.onRedirect?.(slot, `${host}:${port}`);
    this.disconnect();
    this.target = { ...this.target, endpoint: { host, port: Number(port) } };
    await this.ready();
    if (kind === "ASK") await this.exchange(["ASKING"]);
    return true;
  }

  private note(name: string, reply: Reply, changes: Partial<State>): void {
    // A refused EXEC ends its transaction, be it with EXECABORT or with one of a cluster's errors.
    if (isError(reply) && !(name === "exec" && this.isInTransaction)) return;
    if (["exec", "discard", "reset"].includes(name)) this.endTransaction(elementsOf(reply));
    if (this.queued !== undefined) this.queued.push(changes);
    else if (name === "multi") this.queued = [];
    else if (name === "watch" || name === "unwatch") this.isWatching = name === "watch";
    else this.apply(changes);
  }

  private endTransaction(replies: readonly Reply[]): void {
    for (const [index, reply] of replies.entries()) if (!isError(reply)) this.apply(this.queued?.[index] ?? {});
    this.queued = undefined;
    this.isWatching = false;
  }

  private apply(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    this.target = { ...this.target, ...changes };
  }
}
