/** The editors of values that are read and written whole. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { type Bytes, fromText } from "../bytes.ts";
import { formatBytes } from "../format.ts";
import { pairsOf, type Reply } from "../resp.ts";
import { BytesField, bytesOf, type Draft, draftOf } from "../ui/bytes-field.tsx";
import { type Loaded, submitting, useLoaded } from "../ui/hooks.ts";
import { Button, Empty, Problem, Stored, Table } from "../ui/parts.tsx";
import { type EditorProps, expectReply } from "./stored-key.ts";
import { KEY_TYPES } from "./types.tsx";

export const MAX_EDITED_BYTES = 256 * 1024;
const JSON_LAYOUT = ["INDENT", "  ", "NEWLINE", "\n", "SPACE", " "];
/** A path of this form names one value. Others can match many, and are answered with an array of them. */
const DEFINITE_PATH = /^(\.|(\.[\p{L}_][\p{L}\d_]*|\[-?\d+\]|\["[^"\\]*"\])+)$/u;

interface TextProps {
  loaded: Loaded<Bytes | null>;
  /** Without it, the text cannot be edited. */
  save?(value: Bytes, loaded: Bytes): Promise<void>;
  children?: ComponentChildren;
}

function TextEditor({ loaded: { value, error }, save, children }: TextProps) {
  const [edit, setEdit] = useState<{ draft: Draft; isChanged: boolean }>();
  const [saveError, setSaveError] = useState<Error>();

  function revert(): void {
    setEdit(typeof value === "string" ? { draft: draftOf(value), isChanged: false } : undefined);
    setSaveError(undefined);
  }
  useLayoutEffect(revert, [value]);

  async function submit(draft: Draft): Promise<void> {
    try {
      await save?.(bytesOf(draft), value as Bytes);
      setEdit((latest) => (latest?.draft === draft ? { draft, isChanged: false } : latest));
      setSaveError(undefined);
    } catch (problem) {
      setSaveError(problem as Error);
    }
  }

  return (
    <div class="text-editor">
      {children}
      {edit && (
        <BytesField
          label="Value"
          isMultiline
          isReadOnly={save === undefined}
          draft={edit.draft}
          onChange={(draft) =>
            setEdit({ draft, isChanged: edit.isChanged || draft.isEscaped === edit.draft.isEscaped })
          }
        />
      )}
      <Problem error={error ?? saveError} />
      {edit && save && (
        <footer>
          <Button disabled={!edit.isChanged} onClick={revert}>
            Revert
          </Button>
          <Button kind="primary" disabled={!edit.isChanged} onClick={() => submit(edit.draft)}>
            Save
          </Button>
        </footer>
      )}
    </div>
  );
}

export function StringEditor({ stored, facts, reload }: EditorProps) {
  const loaded = useLoaded(() => stored.call<Bytes | null>("GET"), [facts]);
  async function save(value: Bytes, earlier: Bytes): Promise<void> {
    await stored.change(async (connection) => {
      await expectReply(connection, ["GET", stored.name], earlier);
      return [["SET", stored.name, value, "KEEPTTL"]];
    });
    reload();
  }
  return <TextEditor loaded={loaded} save={save} />;
}

/** The server lays the text out and parses it again, so no number passes through a JavaScript double. */
export function JsonEditor({ stored, facts, reload }: EditorProps) {
  const isLarge = (facts.bytes ?? 0) > MAX_EDITED_BYTES;
  const [typed, setTyped] = useState(isLarge ? "" : ".");
  const [path, setPath] = useState(typed);
  const read = ["JSON.GET", stored.name, ...JSON_LAYOUT, fromText(path)];
  const loaded = useLoaded(async () => {
    if (path !== "") return stored.call<Bytes | null>("JSON.GET", ...read.slice(2));
    throw new Error(
      `The document takes ${formatBytes(facts.bytes ?? 0)}. Give the path of a part, or . for all of it.`,
    );
  }, [facts, path]);

  async function save(value: Bytes, earlier: Bytes): Promise<void> {
    await stored.change(async (connection) => {
      await expectReply(connection, read, earlier);
      return [["JSON.SET", stored.name, fromText(path), value]];
    });
    reload();
  }

  return (
    <TextEditor loaded={loaded} save={DEFINITE_PATH.test(path) ? save : undefined}>
      <form class="field" onSubmit={submitting(() => setPath(typed.trim()))}>
        <span>Path: one like .items[0] can be edited, and a query like $..price only read</span>
        <input
          aria-label="Path"
          class="stored"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
      </form>
    </TextEditor>
  );
}

export function ModuleSummary({ stored, facts }: EditorProps) {
  const { summary: command, family } = KEY_TYPES[facts.type] ?? {};
  const { value = [], error } = useLoaded(async () => (command ? stored.call<Reply[]>(command) : []), [facts]);
  if (command === undefined) {
    const commands = family ? `the commands that begin with ${family}` : "its module's commands";
    return <Empty>In the command line, read and change this key with {commands}</Empty>;
  }
  return (
    <div class="scroll">
      <Problem error={error} />
      <Table
        columns={[{ title: command }, { title: "Value" }]}
        rows={pairsOf(value).map(([name, each]) => [String(name), <Stored key="value" bytes={String(each ?? "–")} />])}
      />
    </div>
  );
}
