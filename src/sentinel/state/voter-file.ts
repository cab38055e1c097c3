import { fieldsOf, isId } from "../../replication/in-sync/records.ts";
import { shortIdOf } from "../../replication/in-sync/sentinel-hello.ts";
import { randomId, StateFile } from "../../replication/in-sync/state-file.ts";
import { isVoterState, Voter, type VoterState } from "../../replication/in-sync/voter.ts";
import type { Sentinel } from "../sentinel.ts";

/** Each of a Sentinel's voters has this one register, since a node that has no record cannot name its group. */
export const REGISTER = "group";
const MAX_IDLE_VOTERS = 64;

interface Seat extends VoterState {
  /** The monitored group that it votes for. Without one it is idle, until its record's group is met again. */
  readonly name?: string;
}

interface Stored {
  readonly sentinel: string;
  readonly seats: readonly Seat[];
}

function isStored(value: unknown): value is Stored {
  const { sentinel, seats } = fieldsOf(value);
  return isId(sentinel) && Array.isArray(seats) && seats.every(isVoterState);
}

/**
 * A Sentinel's votes on in-sync sets, in a file beside its config file. Tools remove and monitor a group again as a
 * matter of course, or write a new config file at each start, and neither must cost the group its voters.
 */
export class VoterFile {
  private seats: readonly Seat[];
  private readonly file: StateFile<Stored>;
  private readonly sentinel: Sentinel;

  /** Throws a `ConfigError`. */
  constructor(sentinel: Sentinel, configFile: string, names: readonly string[]) {
    this.sentinel = sentinel;
    this.file = new StateFile(sentinel.engine, `${configFile}.in-sync.json`);
    const stored = this.file.read(isStored);
    const isKept = (name = ""): boolean => stored?.sentinel === sentinel.id && names.includes(name);
    this.seats = stored?.seats.map((seat) => (isKept(seat.name) ? seat : { ...seat, name: undefined })) ?? [];
  }

  voterOf(name: string): Voter | undefined {
    const seat = this.seats.find((each) => each.name === name);
    return seat && new Voter(seat, (state) => this.save(name, state));
  }

  /** Gives a monitored group the idle voter that knows this in-sync group, or else a new one if it has none. */
  appoint(name: string, group: string | undefined): boolean {
    const { sentinel, seats } = this;
    const idle = seats.find(
      (seat) => seat.name === undefined && group && seat.registers[REGISTER]?.record?.group === group,
    );
    if (idle === undefined && seats.some((seat) => seat.name === name)) return false;
    return this.save(name, idle ?? { id: `${shortIdOf(sentinel.id)}-${randomId(sentinel.engine)}`, registers: {} });
  }

  retire(name: string): void {
    if (!this.seats.some((seat) => seat.name === name)) return;
    this.seats = this.seats.map((seat) => (seat.name === name ? { ...seat, name: undefined } : seat));
    this.file.write({ sentinel: this.sentinel.id, seats: this.seats });
  }

  private save(name: string, state: VoterState): boolean {
    const others = this.seats.filter((seat) => seat.name !== name && seat.id !== state.id);
    const idle = others.filter((seat) => seat.name === undefined).slice(-MAX_IDLE_VOTERS);
    const seats = [...idle, ...others.filter((seat) => seat.name !== undefined), { ...state, name }];
    if (!this.file.write({ sentinel: this.sentinel.id, seats })) return false;
    this.seats = seats;
    return true;
  }
}
