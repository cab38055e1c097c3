import { Slice } from "../../../module-api/index.ts";
import { AllMatches } from "../matches/leaves.ts";
import type { Execution } from "../query/execution.ts";
import { END } from "../store/ids.ts";
import type { DocumentScope } from "./document-scope.ts";
import { BATCH_SIZE, type Row, type Stage } from "./stage.ts";

/** Fills `ids` with the matches after `last`, and counts them. */
function nextBatch(execution: Execution, last: number, ids: Int32Array): number {
  let count = 0;
  if (execution.root instanceof AllMatches) {
    const { lastId } = execution.contents.documents;
    for (let id = last + 1; id <= lastId && count < BATCH_SIZE; id++) if (execution.has(id)) ids[count++] = id;
    execution.meter.spend(count);
    return count;
  }
  for (let id = last; count < BATCH_SIZE; ) {
    id = execution.next(id);
    if (id === END) break;
    ids[count++] = id;
  }
  return count;
}

function feedBatches(scope: DocumentScope, first: Stage, execution: Execution): void {
  const ids = new Int32Array(BATCH_SIZE);
  const row = scope.newRow();
  for (let count = BATCH_SIZE; count === BATCH_SIZE; ) {
    count = nextBatch(execution, ids[BATCH_SIZE - 1], ids);
    if (first.pushDocuments !== undefined) first.pushDocuments(ids, count);
    else for (let i = 0; i < count; i++) if (!first.push(scope.enter(row, ids[i], execution))) return;
  }
}

function feedNearestFirst(scope: DocumentScope, first: Stage, execution: Execution, distanceName: string): void {
  const rows: Row[] = [];
  for (let id = execution.next(0); id !== END; id = execution.next(id))
    rows.push(scope.enter(scope.newRow(), id, execution));
  const distances = execution.yields.get(distanceName);
  const distanceOf = ({ id }: Row): number => distances?.get(id) ?? Infinity;
  rows.sort((a, b) => distanceOf(a) - distanceOf(b)).every((row) => first.push(row));
}

/** Gives the first stage a row for each match or, with `keys`, for each of those documents that matches. */
export function feed(scope: DocumentScope, first: Stage, execution: Execution, keys?: readonly string[]): void {
  if (execution.nearest !== undefined) return feedNearestFirst(scope, first, execution, execution.nearest.distanceName);
  if (keys === undefined && !scope.looksAtMatches) return feedBatches(scope, first, execution);
  const row = scope.newRow();
  if (keys === undefined) {
    let id = execution.next(0);
    while (id !== END && first.push(scope.enter(row, id, execution))) id = execution.next(id);
    return;
  }
  const { documents } = execution.contents;
  for (const id of Int32Array.from(keys, (key) => documents.idOf(Slice.from(key))).sort()) {
    if (id !== 0 && execution.has(id) && execution.root.accepts(id)) first.push(scope.enter(row, id, execution));
  }
}
