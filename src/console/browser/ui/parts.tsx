import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { type Bytes, toDisplay, toEscaped, toPlainText } from "../bytes.ts";
import { ReplyError } from "../resp.ts";

type Children = { children?: ComponentChildren };

const MAX_SHOWN_BYTES = 400;

/** The start of some bytes, cut between two UTF-8 characters. */
export function startOf(bytes: Bytes, maxBytes: number): Bytes {
  return bytes.length <= maxBytes ? bytes : bytes.slice(0, maxBytes).replace(/[\xc0-\xf7][\x80-\xbf]{0,3}$/, "");
}

/** Stored bytes on one line. Those that need escapes have a colour of their own, so `\xff` is not taken for text. */
export function Stored({ bytes }: { bytes: Bytes }) {
  if (bytes === "") return <span class="muted">(empty)</span>;
  const start = startOf(bytes, MAX_SHOWN_BYTES);
  const text = start.includes("\n") ? undefined : toPlainText(start);
  return (
    <span class={text === undefined ? "stored escaped" : "stored"}>
      {text ?? toEscaped(start)}
      {start.length < bytes.length && "…"}
    </span>
  );
}

export function Button(props: Children & { kind?: "primary" | "danger"; disabled?: boolean; onClick(): void }) {
  const { kind, ...rest } = props;
  return <button type="button" class={kind} {...rest} />;
}

export function Problem({ error }: { error: Error | undefined }) {
  if (error === undefined) return null;
  return (
    <p class="problem" role="alert">
      {error instanceof ReplyError ? toDisplay(error.message) : error.message}
    </p>
  );
}

export function Empty({ children }: Children) {
  return <p class="empty">{children}</p>;
}

export function Header({ title, note, children }: Children & { title: string; note?: string }) {
  return (
    <header class="bar heading">
      <h2>{title}</h2>
      <span class="muted grow clip">{note}</span>
      {children}
    </header>
  );
}

export function Meter({ share }: { share: number }) {
  return (
    <span class="meter">
      <i style={{ width: `${Math.min(share || 0, 1) * 100}%` }} />
    </span>
  );
}

/** `kind` is a class that sets the column's width and alignment. */
export type Column = { title: string; kind?: "number" | "short" | "medium" | "wide" | "actions" };

export function Table({ columns, rows }: { columns: readonly Column[]; rows: readonly ComponentChildren[][] }) {
  return (
    <table>
      <thead>
        <tr>
          {columns.map(({ title, kind }, index) => (
            <th key={index} class={kind}>
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((cells, row) => (
          <tr key={row}>
            {cells.map((cell, index) => (
              <td key={index} class={columns[index].kind}>
                {cell}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** Stays at its end as it grows, unless the reader has scrolled up. */
export function Feed({ children }: Children) {
  const box = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  });
  return (
    <div
      ref={box}
      class="scroll feed"
      role="log"
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        isAtEnd.current = scrollTop + clientHeight >= scrollHeight - 40;
      }}
    >
      {children}
    </div>
  );
}
