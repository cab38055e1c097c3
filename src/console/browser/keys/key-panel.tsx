import { useEffect, useMemo } from "preact/hooks";
import type { Bytes } from "../bytes.ts";
import { formatBytes, formatDuration } from "../format.ts";
import type { Reply } from "../resp.ts";
import { useSession } from "../session.ts";
import { useAsk } from "../ui/dialog.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { IconButton } from "../ui/icons.tsx";
import { Empty, Problem, Stored } from "../ui/parts.tsx";
import type { Place } from "../view.ts";
import { CollectionEditor } from "./collection-editor.tsx";
import { COLLECTIONS, LONG_STRING } from "./collections.tsx";
import { type EditorProps, type KeyFacts, StoredKey } from "./stored-key.ts";
import { formatLength, KEY_TYPES, TypeBadge } from "./types.tsx";
import { JsonEditor, MAX_EDITED_BYTES, ModuleSummary, StringEditor } from "./value-editors.tsx";

interface Props {
  /** A new one, even for the same key, loads the key again. */
  place: Place;
  name: Bytes;
  onGone(name: Bytes): void;
  onRenamed(name: Bytes, type: string): void;
}

const numberIn = (reply: Reply | undefined) => (typeof reply === "number" && reply >= 0 ? reply : undefined);

/** A fact that the user may not ask for is left out. */
async function readFacts(stored: StoredKey): Promise<KeyFacts> {
  const { name } = stored;
  const type = String(await stored.call("TYPE"));
  const lengthCommand = KEY_TYPES[type]?.length?.[0];
  const [ttl, bytes, encoding, length] = await stored.pipeline([
    ["PTTL", name],
    ["MEMORY", "USAGE", name],
    ["OBJECT", "ENCODING", name],
    ...(lengthCommand ? [[lengthCommand, name]] : []),
  ]);
  const ttlMs = numberIn(ttl);
  return {
    type,
    length: numberIn(length),
    bytes: numberIn(bytes),
    encoding: lengthCommand && typeof encoding === "string" ? encoding : undefined,
    expiresMs: ttlMs === undefined ? undefined : Date.now() + ttlMs,
  };
}

function Editor(props: EditorProps) {
  const { type, length = 0 } = props.facts;
  if (type === "ReJSON-RL") return <JsonEditor {...props} />;
  if (type === "string" && length <= MAX_EDITED_BYTES) return <StringEditor {...props} />;
  const collection = type === "string" ? LONG_STRING : COLLECTIONS[type];
  return collection ? <CollectionEditor {...props} collection={collection} /> : <ModuleSummary {...props} />;
}

export function KeyPanel({ place, name, onGone, onRenamed }: Props) {
  const session = useSession();
  const ask = useAsk();
  const stored = useMemo(() => new StoredKey(session, place.db, name), []);
  const { value: facts, error, reload } = useLoaded(() => readFacts(stored), [place]);
  const isGone = facts?.type === "none";
  const secondsLeft =
    facts?.expiresMs === undefined ? undefined : Math.max(Math.ceil((facts.expiresMs - Date.now()) / 1000), 0);

  useEffect(() => {
    if (isGone) onGone(name);
  }, [isGone]);

  const rename = () =>
    ask({
      title: "Rename the key",
      fields: [{ label: "Name", value: name }],
      action: "Rename",
      async submit([newName]) {
        if ((await stored.call("RENAMENX", newName)) === 0) throw new Error("A key with that name exists.");
        onGone(name);
        onRenamed(newName, facts?.type ?? "");
      },
    });

  const remove = () =>
    ask({
      title: "Delete this key?",
      message: <Stored bytes={name} />,
      action: "Delete",
      isDestructive: true,
      submit: () => stored.call("UNLINK").then(reload),
    });

  const changeExpiry = () =>
    ask({
      title: "Time to live",
      message: "The key is deleted after this many seconds. Leave it empty to keep the key.",
      fields: [{ label: "Seconds", value: String(secondsLeft ?? ""), kind: "plain" }],
      action: "Save",
      async submit([text]) {
        const seconds = text.trim();
        // EXPIRE would take 0 as an order to delete.
        if (!/^([1-9]\d*)?$/.test(seconds)) throw new Error("Give a whole number of seconds, at least 1.");
        await (seconds === "" ? stored.call("PERSIST") : stored.call("EXPIRE", seconds));
        reload();
      },
    });

  const isShown = facts !== undefined && !isGone;
  return (
    <section class="panel" aria-label="Key">
      <header class="bar heading">
        {isShown && <TypeBadge type={facts.type} />}
        <h2 class="grow clip">
          <Stored bytes={name} />
        </h2>
        <IconButton name="refresh" label="Reload" onClick={reload} />
        <IconButton name="edit" label="Rename" disabled={isGone} onClick={rename} />
        <IconButton name="remove" label="Delete key" disabled={isGone} onClick={remove} />
      </header>
      <Problem error={error} />
      {isGone && <Empty>This key does not exist any more.</Empty>}
      {isShown && (
        <>
          <div class="bar facts">
            {[
              ["Length", formatLength(facts.type, facts.length)],
              ["Memory", facts.bytes && formatBytes(facts.bytes)],
              ["Encoding", facts.encoding],
            ].map(
              ([label, text]) =>
                text && (
                  <span key={label}>
                    <span class="muted">{label}</span> {text}
                  </span>
                ),
            )}
            <span>
              <span class="muted">TTL</span>{" "}
              <button type="button" class="link" title="Change the time to live" onClick={changeExpiry}>
                {secondsLeft === undefined ? "none" : formatDuration(secondsLeft)}
              </button>
            </span>
          </div>
          <Editor key={facts.type} stored={stored} facts={facts} reload={reload} />
        </>
      )}
    </section>
  );
}
