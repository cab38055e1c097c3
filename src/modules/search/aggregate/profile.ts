import { type Arguments, CommandError, type ModuleCall, type ModuleHost } from "../../../module-api/index.ts";
import { Execution } from "../query/execution.ts";
import { prepareQuery } from "../query/query.ts";
import type { Profile } from "../request/profile.ts";
import type { SearchIndex } from "../search-index.ts";
import { Pipeline } from "./pipeline.ts";
import { writePage } from "./reply.ts";
import { AggregateRequest } from "./request.ts";
import type { Row, Stage } from "./stage.ts";

/** Counts the rows that come to a stage, and the time in it and in those after it. */
class ObservedStage implements Stage {
  readonly type: string;
  count = 0;
  timeMs = 0;
  private readonly inner: Stage;
  private readonly host: ModuleHost;

  constructor(inner: Stage, type: string, host: ModuleHost) {
    this.inner = inner;
    this.type = type;
    this.host = host;
  }

  push(row: Row): boolean {
    this.count++;
    return this.timed(() => this.inner.push(row));
  }

  finish(): void {
    this.timed(() => this.inner.finish());
  }

  private timed<Result>(action: () => Result): Result {
    const startMs = this.host.clockMs();
    const result = action();
    this.timeMs += this.host.clockMs() - startMs;
    return result;
  }
}

export function readProfiledRequest(host: ModuleHost, args: Arguments): AggregateRequest {
  const request = new AggregateRequest(host, args);
  if (request.cursor !== undefined) throw new CommandError("FT.PROFILE does not support cursor");
  return request;
}

export function profileAggregate(
  { host, reply }: ModuleCall,
  args: Arguments,
  index: SearchIndex,
  profile: Profile,
): void {
  const request = readProfiledRequest(host, args);
  const query = prepareQuery(index, request.text, request.options);
  profile.endPhase("Parsing time");
  const execution = new Execution(index, query, profile.observe);
  const stages: ObservedStage[] = [];
  const pipeline = new Pipeline(execution, request, (stage, type) => {
    stages.unshift(new ObservedStage(stage, type, host));
    return stages[0];
  });
  profile.endPhase("Pipeline creation time");
  const startMs = host.clockMs();
  const table = pipeline.runAll(execution);
  profile.addProcessor("Index", host.clockMs() - startMs - stages[0].timeMs, stages[0].count);
  for (const [i, { type, timeMs, count }] of stages.entries()) {
    profile.addProcessor(type, timeMs - (stages[i + 1]?.timeMs ?? 0), stages[i + 1]?.count ?? count);
  }
  if (reply.protocol === 2) reply.array(2);
  writePage(reply, table, 1);
  profile.write(reply, execution.root);
}
