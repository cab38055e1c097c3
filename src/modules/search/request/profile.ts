import type { ModuleHost, Reply } from "../../../module-api/index.ts";
import { Matches } from "../matches/matches.ts";
import type { Occurrences } from "../matches/occurrences.ts";
import type { Scorer } from "../matches/scorer.ts";
import { type Report, writeReport } from "../report.ts";
import { END } from "../store/ids.ts";

/** Counts and times another's matches. */
class Observed extends Matches {
  readonly type: string;
  count = 0;
  timeMs = 0;
  private readonly inner: Matches;
  private readonly host: ModuleHost;
  private lastCounted = 0;

  constructor(inner: Matches, host: ModuleHost) {
    super(inner.estimate);
    this.type = inner.type;
    this.inner = inner;
    this.host = host;
  }

  override get children(): readonly Matches[] {
    return this.inner.children;
  }

  override get label(): string | undefined {
    return this.inner.label;
  }

  seek(target: number): number {
    const startMs = this.host.clockMs();
    this.id = this.inner.seek(target);
    this.note(startMs, this.id);
    return this.id;
  }

  override accepts(id: number): boolean {
    const startMs = this.host.clockMs();
    const isAccepted = this.inner.accepts(id);
    this.id = this.inner.id;
    this.note(startMs, isAccepted ? id : END);
    return isAccepted;
  }

  score(scorer: Scorer, id: number): number {
    return this.weight * this.inner.score(scorer, id);
  }

  override addOccurrences(out: Occurrences): void {
    this.inner.addOccurrences(out);
  }

  override partsAt(id: number): readonly Matches[] {
    return this.inner.partsAt(id);
  }

  private note(startMs: number, found: number): void {
    this.timeMs += this.host.clockMs() - startMs;
    if (found === END || found === this.lastCounted) return;
    this.lastCounted = found;
    this.count++;
  }
}

/** What FT.PROFILE tells of one query. */
export class Profile {
  private readonly host: ModuleHost;
  /** The terms of a union are only counted. */
  private readonly isLimited: boolean;
  private readonly startMs: number;
  private lapStartMs: number;
  private readonly phases: Record<string, number> = {};
  private readonly processors: Report[] = [];

  constructor(host: ModuleHost, isLimited: boolean) {
    this.host = host;
    this.isLimited = isLimited;
    this.startMs = host.clockMs();
    this.lapStartMs = this.startMs;
  }

  /** For `Execution`. */
  readonly observe = (matches: Matches): Matches =>
    matches instanceof Observed ? matches : new Observed(matches, this.host);

  /** These two account for the time since either was last called. */
  endPhase(name: "Parsing time" | "Pipeline creation time"): void {
    this.phases[name] = this.lap();
  }

  endProcessor(type: string, count: number): void {
    this.addProcessor(type, this.lap(), count);
  }

  addProcessor(type: string, timeMs: number, count: number): void {
    this.processors.push({ Type: type, Time: timeMs, Counter: BigInt(count) });
  }

  /** In RESP2 it is the second of two replies, and in RESP3 the last pair of a map. */
  write(reply: Reply, root: Matches): void {
    const head = { "Total profile time": this.host.clockMs() - this.startMs, ...this.phases, Warning: "None" };
    const lists = {
      "Iterators profile": [this.describe(root, reply.protocol)],
      "Result processors profile": this.processors,
    };
    if (reply.protocol === 2) {
      return writeReport(reply, [
        ...Object.entries(head),
        ...Object.entries(lists).map(([name, list]) => [name, ...list]),
      ]);
    }
    reply.status("profile");
    writeReport(reply, { ...head, ...lists });
  }

  private lap(): number {
    const { lapStartMs } = this;
    this.lapStartMs = this.host.clockMs();
    return this.lapStartMs - lapStartMs;
  }

  private describe(matches: Matches, protocol: number): Report {
    const { type, label, children, estimate } = matches;
    const pairs = {
      Type: type,
      ...(label !== undefined && { Term: label }),
      ...(matches instanceof Observed && { Time: matches.timeMs, Counter: BigInt(matches.count) }),
      ...(children.length === 0 && { Size: BigInt(estimate) }),
    };
    if (children.length === 0) return pairs;
    const isCounted = this.isLimited && type === "UNION" && children.every((child) => child.children.length === 0);
    const parts = isCounted
      ? [`The number of iterators in the union is ${children.length}`]
      : children.map((child) => this.describe(child, protocol));
    if (type === "NOT" || type === "OPTIONAL") return { ...pairs, "Child iterator": parts[0] };
    return protocol === 3
      ? { ...pairs, "Child iterators": isCounted ? parts[0] : parts }
      : [...Object.entries(pairs).flat(), "Child iterators", ...parts];
  }
}
