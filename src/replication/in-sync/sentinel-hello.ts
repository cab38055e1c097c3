/** How a node and its Sentinels talk: as messages on the hello channel that start with `in-sync `. */
import { isRegister, type Register } from "./messages.ts";
import { fieldsOf, isCount, isId, isIdList, isStanding, parseFields, type Standing } from "./records.ts";

const PREFIX = "in-sync ";
const MAX_MESSAGE_BYTES = 256 * 1024;

/** A Sentinel's register and its view of the group. It is sent on each link, on change, and every two seconds. */
export interface SentinelHello extends Register {
  readonly type: "hello";
  /** It starts with `shortIdOf` the Sentinel. */
  readonly voter: string;
  readonly sentinel: string;
  /** What the Sentinel calls the group. */
  readonly name: string;
  readonly peers: readonly string[];
  readonly quorum: number;
  readonly configEpoch: number;
  /** Whether it names the receiver as the primary. */
  readonly isPrimary: boolean;
  /** Whether it has heard from all that are up, and expects no failover. */
  readonly isSettled: boolean;
  readonly mixed?: string;
  readonly replicas: readonly string[];
  readonly nodes: readonly Standing[];
}

export function isHello(value: unknown): value is SentinelHello {
  const { type, voter, sentinel, name, peers, quorum, configEpoch, mixed, replicas, nodes } = fieldsOf(value);
  const isSound = type === "hello" && isId(voter) && isId(sentinel) && typeof name === "string" && isIdList(peers);
  const isShowable = mixed === undefined || (typeof mixed === "string" && /^[ -<>-~]{1,400}$/.test(mixed));
  const hasNodes = isIdList(replicas) && Array.isArray(nodes) && nodes.every(isStanding);
  return isSound && isCount(quorum) && isCount(configEpoch) && isShowable && hasNodes && isRegister(value);
}

/** As it stands in the names of the Sentinel's connections. */
export function shortIdOf(sentinelId: string): string {
  return sentinelId.slice(0, 8);
}

export function wrap(message: object): string {
  return PREFIX + JSON.stringify(message);
}

/** Undefined if the text is not of this kind, and empty if it is malformed. */
export function unwrap(text: string): object | undefined {
  if (!text.startsWith(PREFIX)) return undefined;
  return text.length > MAX_MESSAGE_BYTES ? {} : parseFields(text.slice(PREFIX.length));
}
