import { useState } from "preact/hooks";
import type { Bytes } from "../bytes.ts";
import { formatCount } from "../format.ts";
import { useRedraw } from "../ui/hooks.ts";
import { Icon, IconButton } from "../ui/icons.tsx";
import { Stored } from "../ui/parts.tsx";
import { Folder, type KeyTree } from "./tree.ts";
import { TypeBadge } from "./types.tsx";

const ROW_PX = 26;
const SPARE_ROWS = 10;

interface Props {
  tree: KeyTree;
  /** Whether the scan has ended, so that the counts are final. */
  isWhole: boolean;
  selected: Bytes | undefined;
  onSelect(key: Bytes): void;
  onNarrow(prefix: Bytes): void;
}

function moveFocus(event: KeyboardEvent): void {
  const row = (event.currentTarget as HTMLElement).parentElement;
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("button")?.focus();
}

/** Only the rows in sight are in the document. */
export function TreeRows({ tree, isWhole, selected, onSelect, onNarrow }: Props) {
  const redraw = useRedraw();
  const [scrollTop, setScrollTop] = useState(0);
  const { rows } = tree;
  const shownCount = Math.ceil(innerHeight / ROW_PX) + 2 * SPARE_ROWS;
  const first = Math.max(Math.min(Math.floor(scrollTop / ROW_PX) - SPARE_ROWS, rows.length - shownCount), 0);

  function toggle(folder: Folder): void {
    tree.toggle(folder);
    redraw();
  }

  return (
    <div class="scroll tree" onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}>
      <ul aria-label="Keys" style={{ height: `${rows.length * ROW_PX}px`, paddingTop: `${first * ROW_PX}px` }}>
        {rows.slice(first, first + shownCount).map(({ depth, item }) =>
          item instanceof Folder ? (
            <li key={`+${item.prefix}`} style={{ "--depth": depth }}>
              <button
                type="button"
                aria-expanded={tree.isOpen(item)}
                onClick={() => toggle(item)}
                onKeyDown={moveFocus}
              >
                <Icon name={tree.isOpen(item) ? "expanded" : "next"} />
                <Stored bytes={item.name} />
                <small>{formatCount(item.keyCount) + (isWhole ? "" : "+")}</small>
              </button>
              <IconButton name="search" label="Scan only this folder" onClick={() => onNarrow(item.prefix)} />
            </li>
          ) : (
            <li key={`-${item.key}`} style={{ "--depth": depth }}>
              <button
                type="button"
                class="leaf"
                aria-current={item.key === selected}
                onClick={() => onSelect(item.key)}
                onKeyDown={moveFocus}
              >
                <Stored bytes={item.name} />
                <TypeBadge type={item.type} />
              </button>
            </li>
          ),
        )}
      </ul>
    </div>
  );
}
