import { type ComponentChildren, createContext } from "preact";
import { useContext, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Bytes } from "../bytes.ts";
import { BytesField, bytesOf, draftOf } from "./bytes-field.tsx";
import { submitting } from "./hooks.ts";
import { Problem } from "./parts.tsx";

export type Field = { label: string; value?: Bytes; kind?: "multiline" | "plain"; isReadOnly?: boolean };

export interface Question {
  title: string;
  message?: ComponentChildren;
  fields?: readonly Field[];
  /** The label of the button that goes ahead. Without one, the dialog only shows. */
  action?: string;
  isDestructive?: boolean;
  /** Gets the fields' values. If it throws, the dialog shows why and stays open. */
  submit?(values: Bytes[]): unknown;
}

const AskContext = createContext<(question: Question) => void>(() => {});

export function useAsk(): (question: Question) => void {
  return useContext(AskContext);
}

function Dialog({ question, onClose }: { question: Question; onClose(): void }) {
  const { title, message, fields = [], action, isDestructive } = question;
  const dialog = useRef<HTMLDialogElement>(null);
  const [drafts, setDrafts] = useState(() =>
    fields.map(({ value = "", kind }) => draftOf(value, kind === "multiline")),
  );
  const [error, setError] = useState<Error>();
  const [isBusy, setBusy] = useState(false);
  const close = () => dialog.current?.close();
  // The focus goes to the first field or else to Cancel, so a second Enter destroys nothing.
  useLayoutEffect(() => {
    dialog.current?.showModal();
    dialog.current?.querySelector<HTMLElement>(":read-write")?.focus();
  }, []);

  async function submit(): Promise<void> {
    setBusy(true);
    try {
      await question.submit?.(drafts.map(bytesOf));
      close();
    } catch (problem) {
      setError(problem as Error);
      setBusy(false);
    }
  }

  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form onSubmit={submitting(submit)}>
        <h2>{title}</h2>
        {message && <div class="message">{message}</div>}
        {fields.map(({ label, kind, isReadOnly }, index) => (
          <div key={index} class={kind}>
            <BytesField
              label={label}
              draft={drafts[index]}
              isMultiline={kind === "multiline"}
              isReadOnly={isReadOnly}
              onChange={(draft) => setDrafts((earlier) => earlier.with(index, draft))}
            />
          </div>
        ))}
        <Problem error={error} />
        <footer>
          <button type="button" onClick={close}>
            {action ? "Cancel" : "Close"}
          </button>
          {action && (
            <button type="submit" class={isDestructive ? "danger" : "primary"} disabled={isBusy}>
              {action}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

export function DialogHost({ children }: { children: ComponentChildren }) {
  const [asked, setAsked] = useState<{ question: Question; id: number }>();
  const count = useRef(0);
  const [ask] = useState(() => (question: Question) => setAsked({ question, id: count.current++ }));
  const forget = () => setAsked((latest) => (latest === asked ? undefined : latest));
  return (
    <AskContext.Provider value={ask}>
      {children}
      {asked && <Dialog key={asked.id} question={asked.question} onClose={forget} />}
    </AskContext.Provider>
  );
}
