import type { Bytes } from "../bytes.ts";
import { formatDate, formatMicroseconds } from "../format.ts";
import { useSession } from "../session.ts";
import { useAsk } from "../ui/dialog.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { Button, Empty, Header, Meter, Problem, Stored, Table } from "../ui/parts.tsx";
import type { ViewProps } from "../view.ts";
import { joinWords } from "./command-text.ts";

const MAX_ENTRIES = 256;

type Entry = [id: number, seconds: number, usec: number, words: Bytes[], address: Bytes, clientName: Bytes];

export function SlowLog({ isShown }: ViewProps) {
  const session = useSession();
  const ask = useAsk();
  const log = useLoaded(
    () => session.inspect<Entry[]>("SLOWLOG", "GET", MAX_ENTRIES),
    [isShown],
    isShown ? 2000 : undefined,
  );
  const { value: setting } = useLoaded(
    () => session.inspect<string[]>("CONFIG", "GET", "slowlog-log-slower-than"),
    [isShown],
  );
  const entries = log.value ?? [];
  const longestUsec = Math.max(...entries.map(([, , usec]) => usec));
  const thresholdUsec = Number(setting?.[1]);
  const note =
    thresholdUsec < 0 ? "Turned off" : `Commands that took ${formatMicroseconds(thresholdUsec)} or more, newest first`;

  const reset = () =>
    ask({
      title: "Clear the slow log?",
      action: "Clear",
      isDestructive: true,
      submit: () => session.inspect("SLOWLOG", "RESET").then(log.reload),
    });

  return (
    <>
      <Header title="Slow log" note={setting && note}>
        <Button disabled={entries.length === 0} onClick={reset}>
          Clear
        </Button>
      </Header>
      <Problem error={log.error} />
      {log.value?.length === 0 && <Empty>No command has been slow.</Empty>}
      {entries.length > 0 && (
        <div class="scroll">
          <Table
            columns={[
              { title: "When", kind: "medium" },
              { title: "Took", kind: "number" },
              { title: "", kind: "short" },
              { title: "Command" },
              { title: "Client", kind: "medium" },
            ]}
            rows={entries.map(([, seconds, usec, words, address, clientName]) => [
              formatDate(seconds * 1000),
              formatMicroseconds(usec),
              <Meter key="share" share={usec / longestUsec} />,
              <code key="command" title={joinWords(words)}>
                {joinWords(words)}
              </code>,
              <Stored key="client" bytes={clientName || address} />,
            ])}
          />
        </div>
      )}
    </>
  );
}
