import { type Answer, groupOf, isRegister, type Register, type Request } from "./messages.ts";
import { fieldsOf, isId, isNewer } from "./records.ts";

/** A voter that loses any of this must take a new ID. */
export interface VoterState {
  readonly id: string;
  readonly registers: Readonly<Record<string, Register>>;
}

const BLANK: Register = { promised: 0 };

export function isVoterState(value: unknown): value is VoterState {
  const { id, registers } = fieldsOf(value);
  return isId(id) && fieldsOf(registers) === registers && Object.values(fieldsOf(registers)).every(isRegister);
}

/** What the register becomes if the request is granted. Undefined if it is denied. */
function granting(held: Register, request: Request): Register | undefined {
  if (request.type === "promise")
    return request.epoch > held.promised ? { ...held, promised: request.epoch } : undefined;
  const { record } = request;
  if (record.epoch < held.promised || isNewer(held.record, record)) return undefined;
  return isNewer(record, held.record) ? { promised: record.epoch, record } : held;
}

/** Keeps a register for each group, as an acceptor of Paxos does (rules 1 to 3). */
export class Voter {
  state: VoterState;
  private readonly save: (state: VoterState) => boolean;

  /** `save` returns whether the state is on disk. */
  constructor(state: VoterState, save: (state: VoterState) => boolean) {
    this.state = state;
    this.save = save;
  }

  get id(): string {
    return this.state.id;
  }

  registerOf(key: string): Register {
    const { registers } = this.state;
    return Object.hasOwn(registers, key) ? registers[key] : BLANK;
  }

  /** Undefined if the disk fails. The register is a new object exactly if it has changed. */
  answer(request: Request, key = groupOf(request)): Answer | undefined {
    const held = this.registerOf(key);
    const next = granting(held, request);
    if (next !== undefined && next !== held) {
      const state = { id: this.id, registers: { ...this.state.registers, [key]: next } };
      if (!this.save(state)) return undefined;
      this.state = state;
    }
    return { type: "answer", nonce: request.nonce, voter: this.id, ok: next !== undefined, ...(next ?? held) };
  }
}
