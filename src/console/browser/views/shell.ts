import { isReport } from "../../../cli/client/traits.ts";
import type { Bytes } from "../bytes.ts";
import type { Connection } from "../connection.ts";
import { Literal, type Reply, ReplyError } from "../resp.ts";
import type { Session } from "../session.ts";
import { echoOf, formatReply } from "./command-text.ts";

const MAX_ENTRIES = 500;

export type Entry = { id: number; kind: "command" | "reply" | "error" | "note"; text: string };

/** A connection of its own, so that SELECT, MULTI, blocking commands, SUBSCRIBE and MONITOR all work. */
export class Shell {
  entries: Entry[] = [];
  db = 0;
  isInTransaction = false;
  waitingCount = 0;
  private opening: Promise<Connection> | undefined = undefined;
  private nextId = 0;
  /** The commands of the open transaction. */
  private queued: Bytes[][] = [];
  private readonly session: Session;
  private readonly onChange: () => void;

  constructor(session: Session, onChange: () => void) {
    this.session = session;
    this.onChange = onChange;
  }

  get isConnected(): boolean {
    return this.opening !== undefined;
  }

  get prompt(): string {
    return `db${this.db}${this.isInTransaction ? " (TX)" : ""}>`;
  }

  print(kind: Entry["kind"], text: string): void {
    if (this.entries.push({ id: this.nextId++, kind, text }) > MAX_ENTRIES) this.entries.shift();
    this.onChange();
  }

  clear(): void {
    this.entries = [];
    this.onChange();
  }

  async run(words: Bytes[]): Promise<void> {
    this.print("command", `${this.prompt} ${echoOf(words)}`);
    this.waitingCount++;
    try {
      this.opening ??= this.open();
      const connection = await this.opening;
      // A connection that closes says so itself.
      const [reply] = await connection.pipeline([words]).catch(() => []);
      if (reply === undefined) return;
      this.follow(words, reply);
      this.printReply(typeof reply === "string" && isReport(words) ? new Literal(reply) : reply);
    } catch (error) {
      this.forgetConnection(error as Error, "error");
    } finally {
      this.waitingCount--;
      this.onChange();
    }
  }

  disconnect(): void {
    this.opening?.then((connection) => connection.close()).catch(() => {});
  }

  /** A new connection returns to the database that the prompt shows, or is not used. */
  private async open(): Promise<Connection> {
    const connection = await this.session.connect();
    const [selection] = await connection.pipeline(this.db === 0 ? [] : [["SELECT", this.db]]);
    if (selection instanceof ReplyError) {
      connection.close();
      this.db = 0;
      throw selection;
    }
    connection.onPush = (reply) => this.printReply(reply);
    connection.onClose = (reason) => this.forgetConnection(reason, "note");
    return connection;
  }

  private forgetConnection({ message }: Error, kind: Entry["kind"]): void {
    this.print(kind, this.isInTransaction ? `${message} The transaction was discarded.` : message);
    this.opening = undefined;
    this.isInTransaction = false;
  }

  private printReply(reply: Reply): void {
    this.print(reply instanceof ReplyError ? "error" : "reply", formatReply(reply));
  }

  /** Keeps the prompt true. */
  private follow(words: Bytes[], reply: Reply): void {
    const name = words[0].toUpperCase();
    const status = reply instanceof Literal ? reply.text : undefined;
    if (status === "QUEUED") this.queued.push(words);
    if (name === "EXEC" && Array.isArray(reply))
      for (const [index, each] of this.queued.splice(0).entries()) this.follow(each, reply[index]);
    if (["EXEC", "DISCARD", "RESET"].includes(name)) this.isInTransaction = false;
    if (status === "RESET") this.db = 0;
    if (name === "SELECT" && status === "OK") this.db = Number(words[1]);
    if (name === "MULTI" && status === "OK") {
      this.isInTransaction = true;
      this.queued = [];
    }
  }
}
