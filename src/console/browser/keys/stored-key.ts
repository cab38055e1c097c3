import type { Bytes } from "../bytes.ts";
import type { Connection } from "../connection.ts";
import { type Command, type Reply, ReplyError } from "../resp.ts";
import type { Session } from "../session.ts";

const MAX_ATTEMPTS = 5;

/** Reads what it needs, throws if the change no longer makes sense, and otherwise gives the commands that make it. */
export type Plan = (connection: Connection) => Promise<Command[]>;

export async function expectReply(connection: Connection, command: Command, expected: Reply): Promise<void> {
  if ((await connection.call(...command)) !== expected)
    throw new Error("This has changed since it was loaded, so nothing was written. Reload the key to see how.");
}

/** One key in one database. */
export class StoredKey {
  readonly name: Bytes;
  private readonly session: Session;
  private readonly db: number;

  constructor(session: Session, db: number, name: Bytes) {
    this.session = session;
    this.db = db;
    this.name = name;
  }

  /** The key goes after the command's name. */
  call<T extends Reply = Reply>(command: string, ...args: Command): Promise<T> {
    return this.session.call<T>(this.db, command, this.name, ...args);
  }

  pipeline(commands: readonly Command[]): Promise<Reply[]> {
    return this.session.pipeline(this.db, commands);
  }

  /** Makes a change in a transaction, which takes effect only if the key stays as the plan saw it. */
  change(plan: Plan): Promise<void> {
    return this.session.data.use(this.db, async (connection) => {
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) if (await this.attempt(connection, plan)) return;
      throw new Error("Other clients keep changing this key, so nothing was written.");
    });
  }

  private async attempt(connection: Connection, plan: Plan): Promise<boolean> {
    await connection.call("WATCH", this.name);
    const commands = await plan(connection).catch(async (error) => {
      await connection.pipeline([["UNWATCH"]]);
      throw error;
    });
    // Not in the pipeline: if it were refused, the commands would run unguarded.
    await connection.call("MULTI");
    const replies = await connection.pipeline([...commands, ["EXEC"]]);
    const failure = replies.flat().find((reply) => reply instanceof ReplyError);
    if (failure !== undefined) throw failure;
    return replies.at(-1) !== null;
  }
}

export interface EditorProps {
  stored: StoredKey;
  facts: KeyFacts;
  /** Loads the facts again, and with them the editor's contents. */
  reload(): void;
}

export interface KeyFacts {
  type: string;
  length: number | undefined;
  bytes: number | undefined;
  encoding: string | undefined;
  /** By the browser's clock. */
  expiresMs: number | undefined;
}
