const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB"];
const TIME_UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
] as const;

export const formatCount = (count: number): string => WHOLE.format(count);
export const formatCompact = (count: number): string => COMPACT.format(count);
export const formatPercent = (share: number): string => `${ROUGH.format(share * 100)}%`;
export const formatClock = (ms: number): string => new Date(ms).toLocaleTimeString("en-GB");
export const formatDate = (ms: number): string => new Date(ms).toLocaleString("sv");

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), BYTE_UNITS.length - 1);
  return `${(power === 0 ? WHOLE : ROUGH).format(bytes / 1024 ** power)} ${BYTE_UNITS[power]}`;
}

export function formatMicroseconds(usec: number): string {
  if (usec < 1e3) return `${ROUGH.format(usec)} µs`;
  return usec < 1e6 ? `${ROUGH.format(usec / 1e3)} ms` : `${ROUGH.format(usec / 1e6)} s`;
}

/** In its two largest units, as in "3h 20m". */
export function formatDuration(seconds: number): string {
  const largest = TIME_UNITS.findIndex(([, size]) => seconds >= size);
  if (largest < 0) return "0s";
  return TIME_UNITS.slice(largest, largest + 2)
    .map(
      ([unit, size], index) =>
        `${Math.floor((index === 0 ? seconds : seconds % TIME_UNITS[largest][1]) / size)}${unit}`,
    )
    .join(" ");
}
