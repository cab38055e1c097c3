/** What nodes and voters say to each other, as JSON, over whichever transport their manager has. */
import { fieldsOf, type GroupRecord, isCount, isId, isRecord, isRecordOrNone } from "./records.ts";

export type Question =
  | { readonly type: "promise"; readonly group: string; readonly epoch: number }
  | { readonly type: "store"; readonly record: GroupRecord };

export type Request = Question & { readonly nonce: string };

/** What a voter holds for one group. */
export interface Register {
  readonly promised: number;
  readonly record?: GroupRecord;
}

export interface Answer extends Register {
  readonly type: "answer";
  readonly nonce: string;
  readonly voter: string;
  readonly ok: boolean;
}

export function groupOf(request: Request): string {
  return request.type === "promise" ? request.group : request.record.group;
}

export function isRequest(value: unknown): value is Request {
  const { type, nonce, group, epoch, record } = fieldsOf(value);
  return isId(nonce) && (type === "promise" ? isId(group) && isCount(epoch) : type === "store" && isRecord(record));
}

export function isRegister(value: unknown): value is Register {
  const { promised, record } = fieldsOf(value);
  return isCount(promised) && isRecordOrNone(record);
}

export function isAnswer(value: unknown): value is Answer {
  const { type, nonce, voter, ok } = fieldsOf(value);
  return type === "answer" && isId(nonce) && isId(voter) && typeof ok === "boolean" && isRegister(value);
}
