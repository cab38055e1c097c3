import { type Info, parseInfo, recordsOf } from "../../shared/info.ts";
import {
  formatBytes,
  formatCompact,
  formatCount,
  formatDuration,
  formatMicroseconds,
  formatPercent,
} from "../format.ts";
import { useSession } from "../session.ts";
import { Chart, type ChartSpec } from "../ui/chart.tsx";
import { useLoaded } from "../ui/hooks.ts";
import { Header, Meter, Problem, Table } from "../ui/parts.tsx";
import type { ViewProps } from "../view.ts";

const TOP_COMMANDS = 8;

const CHARTS: ChartSpec[] = [
  { title: "Throughput", series: [{ label: "Commands a second", field: "commands" }], format: formatCompact },
  {
    title: "Memory",
    series: [
      { label: "Used", field: "usedBytes" },
      { label: "Resident", field: "residentBytes" },
    ],
    format: formatBytes,
    isBinary: true,
  },
  {
    title: "Hit rate",
    series: [{ label: "Reads that found their key", field: "hitRate" }],
    format: formatPercent,
    max: 1,
  },
  {
    title: "Network",
    series: [
      { label: "In", field: "inputBytes" },
      { label: "Out", field: "outputBytes" },
    ],
    format: (bytes) => `${formatBytes(bytes)}/s`,
    isBinary: true,
  },
];

function tilesOf(info: Info): [label: string, figure: string, note: string][] {
  const number = (field: string) => Number(info[field] ?? 0);
  const total = (part: string) => recordsOf(info, /^(db\d+)$/).reduce((sum, [, parts]) => sum + Number(parts[part]), 0);
  const memoryNote =
    number("maxmemory") > 0
      ? `of ${formatBytes(number("maxmemory"))}`
      : `peak ${formatBytes(number("used_memory_peak"))}`;
  const hasFailed = info.aof_last_write_status === "err" || info.rdb_last_bgsave_status === "err";
  return [
    ["Keys", formatCount(total("keys")), `${formatCount(total("expires"))} with a TTL`],
    ["Memory", formatBytes(number("used_memory")), memoryNote],
    ["Clients", formatCount(number("connected_clients")), `${formatCount(number("blocked_clients"))} blocked`],
    ["Expired", formatCount(number("expired_keys")), `${formatCount(number("evicted_keys"))} evicted`],
    [
      "Append-only log",
      info.aof_enabled === "1" ? "On" : "Off",
      hasFailed
        ? "saving has failed"
        : info.aof_enabled === "1"
          ? `${formatBytes(number("aof_current_size"))} on disk`
          : `${formatCompact(number("rdb_changes_since_last_save"))} unsaved writes`,
    ],
    ["Uptime", formatDuration(number("uptime_in_seconds")), `Node ${info.node_version}`],
  ];
}

function TopCommands() {
  const session = useSession();
  const { value: info = {} } = useLoaded(
    async () => parseInfo(await session.inspect<string>("INFO", "commandstats")),
    [],
    3000,
  );
  const commands = recordsOf(info, /^cmdstat_(.+)/)
    .map(([name, { calls, usec }]) => ({ name, calls: Number(calls), usec: Number(usec) }))
    .filter(({ calls }) => calls > 0)
    .sort((a, b) => b.usec - a.usec);
  const totalUsec = commands.reduce((sum, { usec }) => sum + usec, 0);
  return (
    <section class="card">
      <Table
        columns={[
          { title: "Commands that took the most time", kind: "wide" },
          { title: "" },
          ...["Calls", "Each", "In all"].map((title) => ({ title, kind: "number" as const })),
        ]}
        rows={commands
          .slice(0, TOP_COMMANDS)
          .map(({ name, calls, usec }) => [
            <code key="name">{name.replace("|", " ").toUpperCase()}</code>,
            <Meter key="share" share={usec / totalUsec} />,
            formatCount(calls),
            formatMicroseconds(usec / calls),
            formatMicroseconds(usec),
          ])}
      />
    </section>
  );
}

export function Overview({ isShown, status: { info, samples, error } }: ViewProps) {
  return (
    <>
      <Header title="Overview" note="Sampled each second while this page is open" />
      <Problem error={error} />
      {isShown && samples.length > 0 && (
        <div class="scroll page">
          <dl class="card tiles">
            {tilesOf(info).map(([label, figure, note]) => (
              <div key={label}>
                <dt class="muted">{label}</dt>
                <dd class="figure">{figure}</dd>
                <dd class="muted clip">{note}</dd>
              </div>
            ))}
          </dl>
          <div class="halves">
            {CHARTS.map((spec) => (
              <Chart key={spec.title} spec={spec} samples={samples} />
            ))}
          </div>
          <TopCommands />
        </div>
      )}
    </>
  );
}
