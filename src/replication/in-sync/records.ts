/** What a group's voters keep, and how it is read from files and peers. The rules are those of docs/failover.md. */

/** A record is chosen once a majority of its own `voters` has stored it. */
export interface GroupRecord {
  readonly group: string;
  readonly epoch: number;
  readonly version: number;
  /** The nodes that have every acknowledged write. With null the record is open, and the group asynchronous. */
  readonly members: readonly string[] | null;
  readonly voters: readonly string[];
}

export interface ClosedRecord extends GroupRecord {
  readonly members: readonly string[];
}

/** How recent a node's data is. It decides only once every member has lost some. */
export interface Standing {
  readonly id: string;
  readonly epoch: number;
  readonly offset: number;
}

const MAX_LIST_LENGTH = 2048;

/** No record counts as an open one. */
export function isClosed(record: GroupRecord | undefined): record is ClosedRecord {
  return record !== undefined && record.members !== null;
}

export function isNewer(record: GroupRecord | undefined, than: GroupRecord | undefined): record is GroupRecord {
  if (record === undefined || than === undefined) return record !== undefined;
  return (record.epoch - than.epoch || record.version - than.version) > 0;
}

export function isMajority(some: ReadonlySet<string>, all: readonly string[]): boolean {
  return 2 * all.filter((id) => some.has(id)).length > all.length;
}

/** A node's ID is `name.life`. */
export function nameOf(id: string): string {
  return id.slice(0, id.lastIndexOf("."));
}

function lifeOf(id: string): number {
  return Number(id.slice(id.lastIndexOf(".") + 1));
}

/** Whether one of the nodes shows that this ID will never be seen again. */
export function hasLaterLife(id: string, nodes: readonly Standing[]): boolean {
  return nodes.some((node) => node.id !== id && nameOf(node.id) === nameOf(id) && lifeOf(node.id) > lifeOf(id));
}

/** Of a node, a voter or a group. Nothing that passes can break out of INFO or a log line. */
export function isId(value: unknown): value is string {
  return typeof value === "string" && /^[\w.-]{1,100}$/.test(value);
}

export function isCount(value: unknown): value is number {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

export function isIdList(value: unknown): value is string[] {
  return (
    Array.isArray(value) && value.length <= MAX_LIST_LENGTH && value.every(isId) && new Set(value).size === value.length
  );
}

/** Empty unless it is an object. */
export function fieldsOf(value: unknown): Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}

/** Empty unless the text is a JSON object. */
export function parseFields(text: string): Readonly<Record<string, unknown>> {
  try {
    return fieldsOf(JSON.parse(text));
  } catch {
    return {};
  }
}

export function isRecord(value: unknown): value is GroupRecord {
  const { group, epoch, version, members, voters } = fieldsOf(value);
  return (
    isId(group) && isCount(epoch) && isCount(version) && (members === null || isIdList(members)) && isIdList(voters)
  );
}

export function isRecordOrNone(value: unknown): value is GroupRecord | undefined {
  return value === undefined || isRecord(value);
}

export function isStanding(value: unknown): value is Standing {
  const { id, epoch, offset } = fieldsOf(value);
  return isId(id) && isCount(epoch) && isCount(offset);
}
