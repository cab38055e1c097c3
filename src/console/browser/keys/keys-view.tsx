import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { type Bytes, filterFor } from "../bytes.ts";
import { formatPercent, plural } from "../format.ts";
import { useSession } from "../session.ts";
import { DatabasePicker } from "../ui/database-picker.tsx";
import { useAsk } from "../ui/dialog.tsx";
import { submitting, useRedraw } from "../ui/hooks.ts";
import { IconButton } from "../ui/icons.tsx";
import { Button, Empty, Meter, Problem } from "../ui/parts.tsx";
import type { ViewProps } from "../view.ts";
import { KeyPanel } from "./key-panel.tsx";
import { KeySearch, MAX_TREE_KEYS } from "./key-search.ts";
import { askForNewKey } from "./new-key.tsx";
import { KeyTree } from "./tree.ts";
import { TreeRows } from "./tree-rows.tsx";
import { KEY_TYPES } from "./types.tsx";

const TYPING_PAUSE_MS = 250;

function SearchProgress({ search }: { search: KeySearch }) {
  const { state, tree, progress } = search;
  const isFull = tree.size >= MAX_TREE_KEYS;
  const share = progress < 0.001 ? "under 0.1%" : formatPercent(progress);
  return (
    <footer class="bar progress" data-state={state}>
      {state !== "done" && <Meter share={progress} />}
      <span class="muted grow clip">
        {plural(tree.size, "key")}
        {state !== "done" && (isFull ? " · filter to see others" : ` · ${share} scanned`)}
      </span>
      {state === "running" && <Button onClick={() => search.stop()}>Stop</Button>}
      {state === "stopped" && !isFull && <Button onClick={() => search.loadPage()}>Scan more</Button>}
    </footer>
  );
}

export function KeysView(props: ViewProps) {
  const { place, setPlace } = props;
  const { db, key } = place;
  const session = useSession();
  const ask = useAsk();
  const redraw = useRedraw();
  const [typed, setTyped] = useState("");
  const [filter, setFilter] = useState("");
  const [type, setType] = useState("");
  const [round, setRound] = useState(0);
  const openPrefixes = useMemo(() => new Set<Bytes>(), [db]);
  const search = useMemo(
    () => new KeySearch(session, { db, filter, type }, new KeyTree(openPrefixes), redraw),
    [db, filter, type, round],
  );
  const { tree } = search;

  useLayoutEffect(() => {
    search.start();
    return () => search.stop();
  }, [search]);

  useEffect(() => {
    const timer = setTimeout(() => setFilter(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  function searchFor(text: string): void {
    setTyped(text);
    setFilter(text);
    setRound(round + 1);
  }

  function showNew(name: Bytes, newType: string): void {
    tree.add(name, newType);
    tree.reveal(name);
    setPlace({ db, key: name });
  }

  function forget(name: Bytes): void {
    tree.remove(name);
    redraw();
  }

  return (
    <>
      <aside class="browser">
        <div class="bar heading">
          <DatabasePicker {...props} />
          <select aria-label="Type" class="grow" value={type} onChange={(event) => setType(event.currentTarget.value)}>
            <option value="">All types</option>
            {Object.keys(KEY_TYPES).map((name) => (
              <option key={name} value={name}>
                {KEY_TYPES[name]?.label}
              </option>
            ))}
          </select>
          <IconButton name="refresh" label="Scan again" onClick={() => searchFor(typed)} />
          <IconButton name="add" label="New key" onClick={() => askForNewKey(ask, session, db, showNew)} />
        </div>
        <form class="bar filter" onSubmit={submitting(() => searchFor(typed))}>
          <input
            type="search"
            class="grow"
            aria-label="Filter keys"
            placeholder="Filter by text, or a pattern like user:*"
            spellcheck={false}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </form>
        <Problem error={search.error} />
        {tree.size === 0 && search.state === "done" ? (
          <Empty>{filter || type ? "No key matches." : "This database is empty."}</Empty>
        ) : (
          <TreeRows
            key={`${db} ${type} ${filter}`}
            tree={tree}
            isWhole={search.state === "done"}
            selected={key}
            onSelect={(name) => setPlace({ db, key: name })}
            onNarrow={(prefix) => searchFor(filterFor(prefix))}
          />
        )}
        <SearchProgress search={search} />
      </aside>
      {key === undefined ? (
        <Empty>Choose a key to see and edit it.</Empty>
      ) : (
        <KeyPanel key={`${db} ${key}`} place={place} name={key} onGone={forget} onRenamed={showNew} />
      )}
    </>
  );
}
