import type { Bytes } from "../bytes.ts";
import { Scan } from "../keys/scan.ts";
import { formatLength, KEY_TYPES } from "../keys/types.tsx";

const STEP_KEYS = 500;
const TOP_KEYS = 50;
const MAX_PREFIXES = 2000;

type SizedKey = { key: Bytes; bytes: number; type?: string; length?: string };

/** Measures every key, and keeps only the largest and the sums by prefix. */
export class SizeSurvey extends Scan {
  largest: SizedKey[] = [];
  /** By the name up to its first colon. Under "" are the keys without one, and those past the limit on prefixes. */
  readonly prefixes = new Map<Bytes, { count: number; bytes: number }>();
  measuredCount = 0;
  measuredBytes = 0;
  /** Why some keys could not be measured. */
  refusal: Error | undefined = undefined;

  protected nextStep() {
    return { count: STEP_KEYS, options: [] };
  }

  protected async take(keys: Bytes[]): Promise<void> {
    const sizes = await this.session.pipeline(
      this.db,
      keys.map((key) => ["MEMORY", "USAGE", key]),
    );
    this.refusal ??= sizes.find((size) => size instanceof Error);
    const sized = keys.flatMap((key, index) =>
      typeof sizes[index] === "number" ? [{ key, bytes: sizes[index] }] : [],
    );
    const floor = this.largest[TOP_KEYS - 1]?.bytes ?? -1;
    const largest = [...this.largest, ...sized.filter(({ bytes }) => bytes > floor)];
    const top: SizedKey[] = largest.sort((a, b) => b.bytes - a.bytes).slice(0, TOP_KEYS);
    await this.describe(top.filter(({ type }) => type === undefined));
    this.largest = top;
    for (const each of sized) this.count(each);
  }

  private count({ key, bytes }: SizedKey): void {
    const own = key.slice(0, key.indexOf(":") + 1);
    const prefix = this.prefixes.has(own) || this.prefixes.size < MAX_PREFIXES ? own : "";
    const sum = this.prefixes.get(prefix) ?? { count: 0, bytes: 0 };
    sum.count++;
    sum.bytes += bytes;
    this.prefixes.set(prefix, sum);
    this.measuredCount++;
    this.measuredBytes += bytes;
  }

  private async describe(entries: SizedKey[]): Promise<void> {
    if (entries.length === 0) return;
    const types = (
      await this.session.pipeline(
        this.db,
        entries.map(({ key }) => ["TYPE", key]),
      )
    ).map(String);
    const lengths = await this.session.pipeline(
      this.db,
      entries.map(({ key }, index) => [KEY_TYPES[types[index]]?.length?.[0] ?? "EXISTS", key]),
    );
    for (const [index, entry] of entries.entries()) {
      entry.type = types[index];
      entry.length = formatLength(entry.type, lengths[index]);
    }
  }
}
