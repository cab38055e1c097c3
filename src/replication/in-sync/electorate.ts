import type { Engine } from "../../engine/engine.ts";
import type { Alarm } from "../../platform/alarm.ts";
import { type Manager, NO_MANAGER } from "./manager.ts";
import type { Answer, Question, Register } from "./messages.ts";
import type { NodeFile } from "./node-file.ts";
import { Poll } from "./poll.ts";
import { type GroupRecord, isNewer } from "./records.ts";
import { randomId } from "./state-file.ts";

/** The voters as one node knows them: what they hold, and its present request to them. */
export class Electorate {
  manager: Manager = NO_MANAGER;
  readonly alarm: Alarm;
  private heard: GroupRecord | undefined = undefined;
  private heardEpoch = 0;
  private poll: Poll | undefined = undefined;
  private readonly engine: Engine;
  private readonly file: NodeFile;

  constructor(engine: Engine, file: NodeFile, alarm: Alarm) {
    this.engine = engine;
    this.file = file;
    this.alarm = alarm;
  }

  /** The newest record that the node knows to be chosen. */
  get own(): GroupRecord | undefined {
    return this.file.state?.record;
  }

  /** It may not be chosen. An open record of a group that the node has left does not count. */
  get newest(): GroupRecord | undefined {
    const { own, heard } = this;
    const hasLeft = own?.members === null && heard !== undefined && heard.group !== own.group;
    return hasLeft || isNewer(heard, own) ? heard : own;
  }

  /** Of any record or promise. */
  get highestEpoch(): number {
    return Math.max(this.heardEpoch, this.own?.epoch ?? 0);
  }

  /** Answers to earlier requests no longer count. */
  put(question: Question): Poll {
    if (question.type === "promise") this.heardEpoch = Math.max(this.heardEpoch, question.epoch);
    const send: Manager["send"] = (voter, request) => this.manager.send(voter, request);
    this.poll = new Poll(question, randomId(this.engine), this.alarm, { send });
    return this.poll;
  }

  count(answer: Answer): void {
    this.poll?.count(answer);
  }

  hearOf({ promised, record }: Register): void {
    this.heardEpoch = Math.max(this.heardEpoch, promised, record?.epoch ?? 0);
    if (isNewer(record, this.heard)) this.heard = record;
  }

  /** The node takes a chosen record as its own. Returns whether that is on disk. */
  adopt(record: GroupRecord): boolean {
    if (this.heard !== undefined && this.heard.group !== record.group) this.forget();
    const isManaged = isNewer(this.heard, record) && this.heard.members !== null;
    return this.file.update({ record, isManaged });
  }

  forget(): void {
    this.heard = this.poll = undefined;
    this.heardEpoch = 0;
  }
}
