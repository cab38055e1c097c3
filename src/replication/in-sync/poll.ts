import type { Alarm } from "../../platform/alarm.ts";
import type { Manager, View } from "./manager.ts";
import type { Answer, Question, Request } from "./messages.ts";

const REPEAT_MS = 100;

/** One request to the voters, with the first answer of each. */
export class Poll {
  readonly ayes = new Set<string>();
  readonly noes = new Set<string>();
  readonly startedMs: number;
  private readonly askedMs = new Map<string, number>();
  private readonly request: Request;
  private readonly alarm: Alarm;
  private readonly manager: Pick<Manager, "send">;

  constructor(question: Question, nonce: string, alarm: Alarm, manager: Pick<Manager, "send">) {
    this.request = { ...question, nonce };
    this.alarm = alarm;
    this.manager = manager;
    this.startedMs = alarm.nowMs;
  }

  /** For use in a review. Asks those that have not answered, again and again. */
  ask(voters: Iterable<string>, { connected }: View): void {
    const { alarm, askedMs } = this;
    for (const voter of voters) {
      if (!connected.has(voter)) askedMs.delete(voter);
      else if (!this.hasAnswered(voter) && alarm.isDue(askedMs.get(voter) ?? -Infinity, REPEAT_MS)) {
        askedMs.set(voter, alarm.nowMs);
        this.manager.send(voter, this.request);
      }
    }
  }

  count({ nonce, voter, ok }: Answer): void {
    if (nonce === this.request.nonce && !this.hasAnswered(voter)) (ok ? this.ayes : this.noes).add(voter);
  }

  hasAnswered(voter: string): boolean {
    return this.ayes.has(voter) || this.noes.has(voter);
  }
}
