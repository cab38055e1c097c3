import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import UPlot from "uplot";
import { formatClock } from "../format.ts";
import { HISTORY_SECONDS, type Sample } from "../status.ts";

export interface ChartSpec {
  title: string;
  series: { label: string; field: keyof Sample }[];
  format(value: number): string;
  /** The top of the scale, if it is fixed. */
  max?: number;
  isBinary?: boolean;
}

/** A canvas does not follow the style sheet, so these are tones that suit both themes. */
const COLOURS = ["#e0552b", "#4a8fb8"];
const AXIS = { stroke: "#8b8782", font: "11px system-ui, sans-serif", ticks: { show: false } };
const HEIGHT = 170;
const MIN_SPAN_SECONDS = 30;
const POWERS_OF_TWO = Array.from({ length: 50 }, (_, power) => 2 ** power);

function optionsOf({ series, format, max, isBinary }: ChartSpec, onHover: (index?: number) => void): UPlot.Options {
  return {
    width: 0,
    height: HEIGHT,
    padding: [10, 6, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false } },
    hooks: { setCursor: [({ cursor }) => onHover(cursor.idx ?? undefined)] },
    scales: {
      x: {
        range: (_, first, last) => [Math.max(Math.min(first, last - MIN_SPAN_SECONDS), last - HISTORY_SECONDS), last],
      },
      y: { range: (_, _least, most) => [0, max ?? Math.max(most * 1.15, 4)] },
    },
    axes: [
      {
        ...AXIS,
        size: 26,
        space: 90,
        grid: { show: false },
        values: (_, ticks) => ticks.map((each) => formatClock(each * 1000)),
      },
      {
        ...AXIS,
        size: 58,
        incrs: isBinary ? POWERS_OF_TWO : undefined,
        grid: { stroke: "#8b878226", width: 1 },
        values: (_, ticks) => ticks.map(format),
      },
    ],
    series: [
      {},
      ...series.map((_, index) => ({
        stroke: COLOURS[index],
        fill: `${COLOURS[index]}14`,
        width: 1.5,
        points: { show: false },
      })),
    ],
  };
}

export function Chart({ spec, samples }: { spec: ChartSpec; samples: readonly Sample[] }) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<UPlot | undefined>(undefined);
  const [hovered, setHovered] = useState<number>();

  useLayoutEffect(() => {
    const element = box.current as HTMLElement;
    const made = new UPlot(optionsOf(spec, setHovered), [[], ...spec.series.map(() => [])], element);
    const observer = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    observer.observe(element);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [spec]);

  useEffect(() => {
    const values = spec.series.map(({ field }) => samples.map((sample) => sample[field]));
    plot.current?.setData([samples.map(({ seconds }) => seconds), ...values]);
  }, [spec, samples]);

  const sample = samples.at(hovered ?? -1);
  return (
    <section class="card chart" aria-label={spec.title}>
      <header>
        <h3 class="grow">{spec.title}</h3>
        {spec.series.map(({ label, field }, index) => (
          <span key={field} class="dot" style={{ "--tone": COLOURS[index] }}>
            <span class="muted">{label}</span>
            <b>{typeof sample?.[field] === "number" ? spec.format(sample[field]) : "–"}</b>
          </span>
        ))}
      </header>
      <div ref={box} />
    </section>
  );
}
