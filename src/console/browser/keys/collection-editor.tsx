import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { globOf } from "../bytes.ts";
import { formatCount, plural } from "../format.ts";
import { useAsk } from "../ui/dialog.tsx";
import { submitting, useLoaded } from "../ui/hooks.ts";
import { IconButton } from "../ui/icons.tsx";
import { Button, Empty, Problem, Table } from "../ui/parts.tsx";
import { type Collection, PAGE_ROWS, type Row } from "./collections.tsx";
import type { EditorProps, Plan } from "./stored-key.ts";

const SEEK_LABELS = { index: "Go to index", filter: "Filter", id: "Go to ID" };

export function CollectionEditor({ stored, facts, reload, collection }: EditorProps & { collection: Collection }) {
  const { noun, columns, seek, adding, rowSize = 1 } = collection;
  const { length = 0 } = facts;
  const ask = useAsk();
  const scroller = useRef<HTMLDivElement>(null);
  const [typed, setTyped] = useState("");
  const [filter, setFilter] = useState("");
  /** The positions of the pages so far, since a cursor cannot go back. */
  const [trail, setTrail] = useState(["0"]);
  const isIndexed = seek === "index";
  const pageSize = PAGE_ROWS * rowSize;
  const wanted = trail.at(-1) as string;
  const position = isIndexed && Number(wanted) >= length ? String(Math.max(length - pageSize, 0)) : wanted;
  const {
    value: page,
    error,
    isLoading,
  } = useLoaded(
    (signal) => collection.load({ stored, position, glob: globOf(filter), signal }),
    [facts, position, filter],
  );
  useLayoutEffect(() => scroller.current?.scrollTo(0, 0), [position, filter]);

  const start = Number(position);
  const goTo = (index: number) => setTrail([String(Math.max(Math.floor(index) || 0, 0))]);
  const change = (plan: Plan) => stored.change(plan).then(reload);

  function find(): void {
    const number = Number(typed.replaceAll(",", ""));
    if (isIndexed) return goTo(number < 0 ? length + number : number);
    setTrail(seek === "id" && typed.trim() !== "" ? ["0", typed.trim()] : ["0"]);
    if (seek === "filter") setFilter(typed);
  }

  function actionsOf({ cells, fields, edit, remove }: Row) {
    const open = () =>
      ask({
        title: `${edit ? "Edit the" : "The"} ${noun}`,
        fields,
        action: edit && "Save",
        submit: edit && ((values) => change(edit(values))),
      });
    const confirmRemoval = (plan: Plan) =>
      ask({
        title: `Remove this ${noun}?`,
        message: cells.slice(0, 2).map((cell, index) => <div key={index}>{cell}</div>),
        action: "Remove",
        isDestructive: true,
        submit: () => change(plan),
      });
    return (
      <>
        <IconButton name={edit ? "edit" : "search"} label={edit ? "Edit" : "View"} onClick={open} />
        {remove && <IconButton name="remove" label="Remove" onClick={() => confirmRemoval(remove)} />}
      </>
    );
  }

  const add = ({ fields, plan }: NonNullable<typeof adding>) =>
    ask({ title: `New ${noun}`, fields, action: "Add", submit: (values) => change(plan(stored.name, values)) });

  return (
    <>
      <div ref={scroller} class="scroll" aria-busy={isLoading}>
        <Problem error={error} />
        {page && (
          <Table
            columns={[...columns, { title: "", kind: "actions" }]}
            rows={page.rows.map((row) => [...row.cells, actionsOf(row)])}
          />
        )}
        {page?.rows.length === 0 && <Empty>Nothing here.</Empty>}
      </div>
      <footer class="bar pager">
        {adding && <Button onClick={() => add(adding)}>Add {noun}</Button>}
        <form onSubmit={submitting(find)}>
          <input
            aria-label={SEEK_LABELS[seek]}
            placeholder={SEEK_LABELS[seek]}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </form>
        <span class="grow">
          {isIndexed && length > pageSize && (
            <input
              type="range"
              aria-label="Position"
              max={length - 1}
              step={pageSize}
              value={start}
              onChange={(event) => goTo(event.currentTarget.valueAsNumber)}
            />
          )}
        </span>
        <span class="muted">
          {isIndexed
            ? `${formatCount(start)}–${formatCount(Math.min(start + pageSize, length) - 1)} of ${formatCount(length)}`
            : `Page ${trail.length} · ${plural(page?.rows.length ?? 0, "row")}`}
        </span>
        <IconButton
          name="previous"
          label="Previous page"
          disabled={isIndexed ? start === 0 : trail.length === 1}
          onClick={() => (isIndexed ? goTo(start - pageSize) : setTrail(trail.slice(0, -1)))}
        />
        <IconButton
          name="next"
          label="Next page"
          disabled={isIndexed ? start + pageSize >= length : isLoading || page?.next === undefined}
          onClick={() => (isIndexed ? goTo(start + pageSize) : setTrail([...trail, page?.next as string]))}
        />
      </footer>
    </>
  );
}
