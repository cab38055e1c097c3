import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Bytes } from "./bytes.ts";
import { Connection } from "./connection.ts";
import { type Command, fieldsOf, type Reply, ReplyError } from "./resp.ts";

export type Credentials = { user: Bytes; password: Bytes };

export function isRefusedLogin(error: unknown): boolean {
  return error instanceof ReplyError && /^(NOAUTH|WRONGPASS)/.test(error.message);
}

/** A connection that many views share. It reopens when needed, and each task has it to itself. */
class SharedConnection {
  private connection: Connection | undefined = undefined;
  private db = 0;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly session: Session;

  constructor(session: Session) {
    this.session = session;
  }

  use<T>(db: number, task: (connection: Connection) => Promise<T>): Promise<T> {
    const result = this.queue.then(async () => task(await this.prepare(db)));
    this.queue = result.catch(() => {});
    return result;
  }

  private async prepare(db: number): Promise<Connection> {
    if (this.connection === undefined || this.connection.closeReason !== undefined) {
      this.connection = await this.session.connect();
      this.db = 0;
      // Looking at a key should not save it from eviction. A user who may not ask for that can browse all the same.
      const setup: Command[] = this.session.mode === "sentinel" ? [] : [["CLIENT", "NO-TOUCH", "ON"]];
      await this.connection.pipeline(this.session.mode === "cluster" ? [...setup, ["READONLY"]] : setup);
    }
    if (db !== this.db) await this.connection.call("SELECT", db);
    this.db = db;
    return this.connection;
  }
}

/** A login. Its password stays in this page's memory, and every connection presents it to the server anew. */
export class Session {
  readonly user: Bytes;
  readonly data = new SharedConnection(this);
  /** Apart from `data`, so that the charts go on while an edit waits. */
  readonly status = new SharedConnection(this);
  mode = "standalone";
  onEnd: () => void = () => {};
  private hasEnded = false;
  private readonly connections = new Set<Connection>();
  private readonly credentials: Credentials | undefined;

  private constructor(credentials: Credentials | undefined) {
    this.credentials = credentials;
    this.user = credentials?.user ?? "default";
  }

  static async start(credentials?: Credentials): Promise<Session> {
    const session = new Session(credentials);
    await session.data.use(0, async () => {});
    return session;
  }

  async connect(): Promise<Connection> {
    const login = this.credentials ? ["AUTH", this.credentials.user, this.credentials.password] : [];
    const connection = await Connection.open();
    for (const each of this.connections) if (each.closeReason !== undefined) this.connections.delete(each);
    this.connections.add(connection);
    if (this.hasEnded) connection.close();
    try {
      this.mode = String(fieldsOf(await connection.call("HELLO", 2, ...login, "SETNAME", "console")).mode);
      return connection;
    } catch (error) {
      connection.close();
      if (isRefusedLogin(error)) this.end();
      throw error;
    }
  }

  call<T extends Reply = Reply>(db: number, ...command: Command): Promise<T> {
    return this.data.use(db, (connection) => connection.call<T>(...command));
  }

  pipeline(db: number, commands: readonly Command[]): Promise<Reply[]> {
    return this.data.use(db, (connection) => connection.pipeline(commands));
  }

  /** For a command that is about the server, not a database. */
  inspect<T extends Reply = Reply>(...command: Command): Promise<T> {
    return this.status.use(0, (connection) => connection.call<T>(...command));
  }

  end(): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    for (const connection of this.connections) connection.close();
    this.onEnd();
  }
}

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}
