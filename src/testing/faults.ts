import type { Arguments } from "../engine/arguments.ts";
import type { Command } from "../engine/command.ts";
import type { Engine } from "../engine/engine.ts";
import { LOADING, OUT_OF_MEMORY, READ_ONLY } from "../protocol/errors.ts";
import { HELLO_CHANNEL } from "../sentinel/hello.ts";
import type { SlowNetwork } from "./latency.ts";

const ERRORS = { OOM: OUT_OF_MEMORY, READONLY: READ_ONLY, LOADING };

export interface FailureOptions {
  /** Only this command, such as "SET" or "CONFIG GET". By default, any but those that clients and servers send unasked. */
  command?: string;
  /** How many commands fail. 1 by default; Infinity lasts until `clear`. */
  times?: number;
}

export interface Faults {
  /** Closes every client's connection. Replicas keep theirs. */
  dropConnections(): void;
  /** Delays all that the server receives on its sockets by so many real milliseconds, until it is set to 0. */
  setLatency(ms: number): void;
  /** Refuses the next command with this error of Redis's, without running it. */
  failNext(error: keyof typeof ERRORS, options?: FailureOptions): void;
  /** Ends the latency, and the failures that are still to come. */
  clear(): void;
}

/** Handshakes, heartbeats and discovery, which would use up a failure that is meant for the program's own command. */
function isHousekeeping({ group, name, spec }: Command, args: Arguments): boolean {
  if (name === "publish" || name === "subscribe") return args.at(1).equalsText(HELLO_CHANNEL);
  const isDiscovery = ["connection", "cluster", "sentinel"].includes(group) || /^(info|role|command)\b/.test(name);
  return isDiscovery || (spec.flags?.includes("admin") ?? false);
}

export class ServerFaults implements Faults {
  /** The owners of the restrictions that are in force. */
  private readonly failures = new Set<object>();
  private readonly network: SlowNetwork;
  private readonly engineOf: () => Engine;

  constructor(network: SlowNetwork, engineOf: () => Engine) {
    this.network = network;
    this.engineOf = engineOf;
  }

  dropConnections(): void {
    for (const { io, peer, connection } of this.engineOf().clients.byId.values())
      if (peer === undefined && connection.kind !== "in-process") io.close();
  }

  setLatency(ms: number): void {
    if (!(ms >= 0 && ms < Infinity)) throw new RangeError("A latency is a number of milliseconds, from 0 up");
    this.network.latencyMs = ms;
  }

  failNext(code: keyof typeof ERRORS, { command: name, times = 1 }: FailureOptions = {}): void {
    const { commands, restrictions } = this.engineOf();
    const wanted = name === undefined ? undefined : commands.find(name.replace(" ", "|"));
    if (!Object.hasOwn(ERRORS, code)) throw new TypeError(`The error must be one of ${Object.keys(ERRORS).join(", ")}`);
    if (name !== undefined && wanted === undefined) throw new TypeError(`There is no command ${name}`);
    if (!(times >= 1)) throw new RangeError("times must be at least 1");
    const failure = { left: times };
    const alsoRefuses = (command: Command, args: Arguments): boolean => {
      if (wanted ? command !== wanted && command.parent !== wanted : isHousekeeping(command, args)) return false;
      if (--failure.left < 1) this.lift(failure);
      return true;
    };
    this.failures.add(failure);
    restrictions.set(failure, { error: ERRORS[code], refusesWrites: false, alsoRefuses });
  }

  clear(): void {
    this.network.latencyMs = 0;
    for (const failure of this.failures) this.lift(failure);
  }

  private lift(failure: object): void {
    this.failures.delete(failure);
    this.engineOf().restrictions.set(failure, undefined);
  }
}
