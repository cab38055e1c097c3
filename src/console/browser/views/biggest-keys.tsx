import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Bytes } from "../bytes.ts";
import { formatBytes, formatCount, formatPercent, plural } from "../format.ts";
import { TypeBadge } from "../keys/types.tsx";
import { useSession } from "../session.ts";
import { DatabasePicker } from "../ui/database-picker.tsx";
import { useRedraw } from "../ui/hooks.ts";
import { Button, Empty, Header, Problem, Stored, Table } from "../ui/parts.tsx";
import type { ViewProps } from "../view.ts";
import { SizeSurvey } from "./size-survey.ts";

const TOP_PREFIXES = 20;

function Results({ survey, onOpen }: { survey: SizeSurvey; onOpen(key: Bytes): void }) {
  const { largest, prefixes, measuredBytes } = survey;
  const topPrefixes = [...prefixes].sort(([, a], [, b]) => b.bytes - a.bytes).slice(0, TOP_PREFIXES);
  return (
    <div class="scroll page split">
      <section class="card" aria-label="Largest keys">
        <Table
          columns={[
            { title: "Key" },
            { title: "Type", kind: "short" },
            { title: "Length", kind: "medium" },
            { title: "Memory", kind: "number" },
          ]}
          rows={largest.map(({ key, bytes, type, length }) => [
            <button key="key" type="button" class="link" onClick={() => onOpen(key)}>
              <Stored bytes={key} />
            </button>,
            <TypeBadge key="type" type={type} />,
            length,
            formatBytes(bytes),
          ])}
        />
      </section>
      <section class="card" aria-label="Prefixes">
        <Table
          columns={[
            { title: "Prefix" },
            ...["Keys", "Memory", "Share"].map((title) => ({ title, kind: "number" as const })),
          ]}
          rows={topPrefixes.map(([prefix, { count, bytes }]) => [
            prefix === "" ? "Others" : <Stored key="prefix" bytes={prefix} />,
            formatCount(count),
            formatBytes(bytes),
            `${((bytes / measuredBytes) * 100).toFixed(1)}%`,
          ])}
        />
      </section>
    </div>
  );
}

export function BiggestKeys(props: ViewProps) {
  const { db } = props.place;
  const session = useSession();
  const redraw = useRedraw();
  const idle = useMemo(() => new SizeSurvey(session, db, redraw), [db]);
  const [started, setStarted] = useState<{ from: SizeSurvey; survey: SizeSurvey }>();
  const survey = started?.from === idle ? started.survey : idle;
  const { state, measuredCount, measuredBytes, progress } = survey;
  useLayoutEffect(() => () => survey.stop(), [survey]);

  function start(): void {
    const next = new SizeSurvey(session, db, redraw);
    setStarted({ from: idle, survey: next });
    void next.run();
  }

  function open(key: Bytes): void {
    props.setPlace({ db, key });
    location.hash = "keys";
  }

  const note = `${plural(measuredCount, "key")} · ${formatBytes(measuredBytes)} · ${formatPercent(progress)} scanned`;
  return (
    <>
      <Header title="Biggest keys" note={survey === idle ? undefined : note}>
        <DatabasePicker {...props} />
        {state === "stopped" && survey !== idle && <Button onClick={() => survey.run()}>Resume</Button>}
        {state === "running" ? (
          <Button onClick={() => survey.stop()}>Stop</Button>
        ) : (
          <Button kind="primary" onClick={start}>
            {survey === idle ? "Measure" : "Measure again"}
          </Button>
        )}
      </Header>
      <Problem error={survey.error ?? survey.refusal} />
      {measuredCount > 0 ? (
        <Results survey={survey} onOpen={open} />
      ) : (
        <Empty>
          {state === "done"
            ? "No key was measured."
            : "Measures each key, a few hundred at a time, so other clients are not held up. You can stop at any point."}
        </Empty>
      )}
    </>
  );
}
