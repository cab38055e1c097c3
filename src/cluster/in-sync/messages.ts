/** The JSON in packets of the type "in-sync", which go only to nodes that have said that they understand them. */
import {
  type Answer,
  isAnswer,
  isRegister,
  isRequest,
  type Register,
  type Request,
} from "../../replication/in-sync/messages.ts";
import { fieldsOf, isCount, isId, isStanding, type Standing } from "../../replication/in-sync/records.ts";
import { isSlot, SLOT_COUNT, type SlotRange } from "../slot-bitmap.ts";

/** The answer to a greeting. The register is the one for the greeter's shard. */
export interface Hello extends Register {
  readonly type: "hello";
  readonly group: string;
  readonly voter: string;
  readonly standing?: Standing;
}

/** The answer to a dispute: the slots that the sender owns and is not moving. */
export interface Ownership {
  readonly type: "ownership";
  readonly nonce: string;
  readonly ranges: readonly SlotRange[];
  /** Left out by a shard that is not managed. */
  readonly gainedEpoch?: number;
}

export type Message =
  | Request
  | Answer
  | { readonly type: "greeting"; readonly group: string }
  | Hello
  | { readonly type: "dispute"; readonly nonce: string }
  | Ownership;

/** In order and apart, so that they hold no more than all slots. */
function areRanges(value: unknown): value is SlotRange[] {
  if (!Array.isArray(value) || value.length > SLOT_COUNT) return false;
  const isRange = (each: unknown): boolean => Array.isArray(each) && each.length === 2 && each.every(isSlot);
  return value.every((each, at) => isRange(each) && each[0] <= each[1] && (at === 0 || value[at - 1][1] < each[0]));
}

export function isMessage(value: unknown): value is Message {
  const { type, group, voter, standing, nonce, ranges, gainedEpoch } = fieldsOf(value);
  switch (type) {
    case "greeting":
      return isId(group);
    case "hello":
      return isId(group) && isId(voter) && isRegister(value) && (standing === undefined || isStanding(standing));
    case "dispute":
      return isId(nonce);
    case "ownership":
      return isId(nonce) && areRanges(ranges) && (gainedEpoch === undefined || isCount(gainedEpoch));
    default:
      return isRequest(value) || isAnswer(value);
  }
}
