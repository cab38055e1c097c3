import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Bytes } from "../bytes.ts";
import { fieldsOf, pairsOf, type Reply } from "../resp.ts";
import { type Session, useSession } from "../session.ts";
import { useAsk } from "../ui/dialog.tsx";
import { submitting, useLoaded, useRedraw } from "../ui/hooks.ts";
import { Button, Feed, Header } from "../ui/parts.tsx";
import type { ViewProps } from "../view.ts";
import { dangerOf, formatSyntax, hasSecret, joinWords, splitLine } from "./command-text.ts";
import { Shell } from "./shell.ts";

const MAX_SUGGESTIONS = 12;

type Doc = { name: string; syntax: string; summary: string };

function docsIn(reply: Reply | undefined): Doc[] {
  return pairsOf((reply ?? []) as Reply[]).flatMap(([name, fields]) => {
    const { summary, arguments: args, subcommands } = fieldsOf(fields);
    const doc = {
      name: String(name).replace("|", " ").toUpperCase(),
      syntax: formatSyntax(args),
      summary: String(summary ?? ""),
    };
    return [doc, ...docsIn(subcommands)];
  });
}

async function loadDocs(session: Session): Promise<Doc[]> {
  return docsIn(await session.inspect("COMMAND", "DOCS")).sort((a, b) => (a.name < b.name ? -1 : 1));
}

export function CommandLine({ isShown, place }: ViewProps) {
  const session = useSession();
  const ask = useAsk();
  const redraw = useRedraw();
  const shell = useMemo(() => Object.assign(new Shell(session, redraw), { db: place.db }), []);
  const input = useRef<HTMLInputElement>(null);
  const history = useRef({ lines: [] as string[], index: 0 }).current;
  const [line, setLine] = useState("");
  const { value: docs = [] } = useLoaded(() => loadDocs(session), []);
  useEffect(() => {
    if (isShown) input.current?.focus();
  }, [isShown]);

  const typed = line.trimStart().toUpperCase();
  const doc = docs.findLast(({ name }) => `${typed} `.startsWith(`${name} `));
  const suggestions = typed === "" ? [] : docs.filter(({ name }) => name.startsWith(typed));

  function run(words: Bytes[]): void {
    if (!hasSecret(words) && history.lines.at(-1) !== line) history.lines.push(line);
    history.index = history.lines.length;
    setLine("");
    void shell.run(words);
  }

  function submit(): void {
    try {
      const words = splitLine(line);
      if (words.length === 0) return;
      const danger = dangerOf(words);
      if (danger === undefined) return run(words);
      const shown = joinWords(hasSecret(words) ? words.slice(0, 2) : words);
      const message = (
        <>
          <code>{`${shell.prompt} ${shown}`}</code>
          <p>{danger}</p>
        </>
      );
      ask({ title: "Run this command?", message, action: "Run", isDestructive: true, submit: () => run(words) });
    } catch (error) {
      shell.print("error", (error as Error).message);
    }
  }

  function onKeyDown(event: KeyboardEvent): void {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (step !== undefined) {
      history.index = Math.min(Math.max(history.index + step, 0), history.lines.length);
      setLine(history.lines[history.index] ?? "");
    } else if (event.key === "Tab" && !event.shiftKey && suggestions.length > 0) setLine(`${suggestions[0].name} `);
    else return;
    event.preventDefault();
  }

  return (
    <>
      <Header title="Command line" note="Tab completes a command, and the arrows recall earlier ones">
        <Button disabled={!shell.isConnected} onClick={() => shell.disconnect()}>
          Disconnect
        </Button>
        <Button onClick={() => shell.clear()}>Clear</Button>
      </Header>
      <Feed>
        {shell.entries.map(({ id, kind, text }) => (
          <pre key={id} class={kind}>
            {text}
          </pre>
        ))}
        {shell.waitingCount > 0 && <pre class="note waiting">Waiting for the reply. Disconnect gives up.</pre>}
      </Feed>
      <form class="prompt" onSubmit={submitting(submit)}>
        <label>
          <b>{shell.prompt}</b>
          <input
            ref={input}
            class="grow"
            aria-label="Command"
            autocomplete="off"
            spellcheck={false}
            value={line}
            onInput={(event) => setLine(event.currentTarget.value)}
            onKeyDown={onKeyDown}
          />
        </label>
        <code class="clip">
          {doc?.syntax
            ? `${doc.name} ${doc.syntax}`
            : suggestions
                .slice(0, MAX_SUGGESTIONS)
                .map(({ name }) => name)
                .join("  ")}
        </code>
        <span class="muted clip">{doc?.summary}</span>
      </form>
    </>
  );
}
