import { useEffect, useReducer, useRef, useState } from "preact/hooks";

export interface Loaded<T> {
  /** The last that was loaded. It stays while the next one loads. */
  value?: T;
  error?: Error;
  isLoading: boolean;
  reload(): void;
}

/** Loads again when `inputs` change and, with `repeatMs`, that long after each result. A stale result is dropped. */
export function useLoaded<T>(
  load: (signal: AbortSignal) => Promise<T>,
  inputs: unknown[],
  repeatMs?: number,
): Loaded<T> {
  const [state, setState] = useState<Omit<Loaded<T>, "reload">>({ isLoading: true });
  const [round, setRound] = useState(0);
  const reload = () => setRound((count) => count + 1);

  useEffect(() => {
    const control = new AbortController();
    setState((earlier) => ({ ...earlier, isLoading: true }));
    load(control.signal)
      .then(
        (value) => ({ value }),
        (error: Error) => ({ error }),
      )
      .then((result) => control.signal.aborted || setState({ ...result, isLoading: false }));
    return () => control.abort();
  }, [...inputs, round]);

  useEffect(() => {
    // Asking again for what is forbidden would only fill the ACL log.
    if (repeatMs === undefined || state.isLoading || state.error?.message.startsWith("NOPERM")) return;
    const timer = setTimeout(reload, repeatMs);
    return () => clearTimeout(timer);
  }, [state, repeatMs]);

  return { ...state, reload };
}

/** For state that changes in place, and maybe very often: asks for one render in the next frame. */
export function useRedraw(): () => void {
  const [, render] = useReducer<number, void>((count) => count + 1, 0);
  const isRequested = useRef(false);
  return () => {
    if (isRequested.current) return;
    isRequested.current = true;
    requestAnimationFrame(() => {
      isRequested.current = false;
      render();
    });
  };
}

/** A handler for a form's submit event. */
export function submitting(action: () => void): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    action();
  };
}
