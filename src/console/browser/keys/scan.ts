import type { Bytes } from "../bytes.ts";
import type { Command } from "../resp.ts";
import type { Session } from "../session.ts";

/** A walk over one database in short steps, which can stop and go on. */
export abstract class Scan {
  state: "stopped" | "running" | "done" = "stopped";
  error: Error | undefined = undefined;
  protected readonly session: Session;
  protected readonly db: number;
  private cursor = "0";
  private visitedCount = 0;
  private keyCount: number | undefined = undefined;
  private wantsMore = false;
  private readonly onChange: () => void;

  constructor(session: Session, db: number, onChange: () => void) {
    this.session = session;
    this.db = db;
    this.onChange = onChange;
  }

  /** An estimate: a step visits about as many keys as it asks for. */
  get progress(): number {
    return this.state === "done" ? 1 : Math.min(this.visitedCount / (this.keyCount || Infinity), 0.99);
  }

  stop(): void {
    this.wantsMore = false;
  }

  /** Goes on until the end, until `stop`, or until it has enough. */
  async run(hasEnough: () => boolean = () => false): Promise<void> {
    this.wantsMore = true;
    if (this.state !== "stopped") return;
    this.state = "running";
    this.error = undefined;
    this.onChange();
    try {
      this.keyCount ??= await this.session.call<number>(this.db, "DBSIZE").catch(() => 0);
      do await this.step();
      while (this.cursor !== "0" && this.wantsMore && !hasEnough());
      this.state = this.cursor === "0" ? "done" : "stopped";
    } catch (error) {
      this.error = error as Error;
      this.state = "stopped";
    }
    this.onChange();
  }

  /** How many keys the next step visits, and SCAN's other options. */
  protected abstract nextStep(): { count: number; options: Command };

  protected abstract take(keys: Bytes[]): Promise<void>;

  private async step(): Promise<void> {
    const { count, options } = this.nextStep();
    const command = ["SCAN", this.cursor, "COUNT", count, ...options];
    const [cursor, keys] = await this.session.call<[string, Bytes[]]>(this.db, ...command);
    await this.take(keys);
    this.cursor = cursor;
    this.visitedCount += count;
    this.onChange();
  }
}
