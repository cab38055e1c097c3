import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { precedesSecret } from "../../../cli/client/traits.ts";
import type { Bytes } from "../bytes.ts";
import { useSession } from "../session.ts";
import { useAsk } from "../ui/dialog.tsx";
import { submitting, useRedraw } from "../ui/hooks.ts";
import { Button, Feed, Header } from "../ui/parts.tsx";
import type { ViewProps } from "../view.ts";
import { dangerOf, echoOf, splitLine } from "./command-text.ts";
import { useHints } from "./hints.ts";
import { Shell } from "./shell.ts";

const MAX_COMPLETIONS = 12;

export function CommandLine({ isShown, place }: ViewProps) {
  const session = useSession();
  const ask = useAsk();
  const redraw = useRedraw();
  const shell = useMemo(() => Object.assign(new Shell(session, redraw), { db: place.db }), []);
  const input = useRef<HTMLInputElement>(null);
  const history = useRef({ lines: [] as string[], index: 0 }).current;
  const [line, setLine] = useState("");
  const { completions, syntax, summary } = useHints(line);
  useEffect(() => {
    if (isShown) input.current?.focus();
  }, [isShown]);

  function run(words: Bytes[]): void {
    if (!words.some(precedesSecret) && history.lines.at(-1) !== line) history.lines.push(line);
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
      const message = (
        <>
          <code>{`${shell.prompt} ${echoOf(words)}`}</code>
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
    } else if (event.key === "Tab" && !event.shiftKey && completions.length > 0) setLine(`${completions[0]} `);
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
        <code class="clip">{syntax ?? completions.slice(0, MAX_COMPLETIONS).join("  ")}</code>
        <span class="muted clip">{summary}</span>
      </form>
    </>
  );
}
