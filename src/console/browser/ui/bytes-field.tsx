import { useState } from "preact/hooks";
import { type Bytes, fromEscaped, fromText, toEscaped, toPlainText } from "../bytes.ts";
import { Problem } from "./parts.tsx";

/** Bytes under edit. They are written with escapes unless plain text can hold them exactly. */
export type Draft = { text: string; isEscaped: boolean };

export function draftOf(bytes: Bytes, isMultiline = true): Draft {
  const text = isMultiline || !bytes.includes("\n") ? toPlainText(bytes) : undefined;
  return { text: text ?? toEscaped(bytes), isEscaped: text === undefined };
}

/** Throws if an escape is malformed. */
export function bytesOf({ text, isEscaped }: Draft): Bytes {
  return isEscaped ? fromEscaped(text) : fromText(text);
}

interface Props {
  label: string;
  draft: Draft;
  isMultiline?: boolean;
  isReadOnly?: boolean;
  onChange(draft: Draft): void;
}

export function BytesField({ label, draft, isMultiline = false, isReadOnly, onChange }: Props) {
  const [error, setError] = useState<Error>();

  function toggleEscapes(): void {
    try {
      const bytes = bytesOf(draft);
      const next = draft.isEscaped ? draftOf(bytes, isMultiline) : { text: toEscaped(bytes), isEscaped: true };
      if (next.isEscaped === draft.isEscaped) throw new Error("These bytes cannot be written without escapes.");
      setError(undefined);
      onChange(next);
    } catch (problem) {
      setError(problem as Error);
    }
  }

  const control = {
    "aria-label": label,
    class: draft.isEscaped ? "escaped" : undefined,
    value: draft.text,
    readOnly: isReadOnly,
    spellcheck: false,
    onInput: (event: Event) => onChange({ ...draft, text: (event.target as HTMLInputElement).value }),
  };
  return (
    <div class="field bytes">
      <span>{label}</span>
      {isMultiline ? <textarea {...control} /> : <input {...control} />}
      <button
        type="button"
        class="toggle"
        title="Write any byte as \xHH"
        aria-pressed={draft.isEscaped}
        onClick={toggleEscapes}
      >
        Escapes
      </button>
      <Problem error={error} />
    </div>
  );
}
