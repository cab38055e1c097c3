/** Creating a Bloom filter and adding to it, so that a replay depends on neither settings nor free memory. */
import { type Arguments, CommandError, type ModuleCall, type Slice, type Word } from "../../../module-api/index.ts";
import { found, NO_ROOM_FOR_FILTER } from "../handlers.ts";
import { ERROR_RATE, INITIAL_SIZE, STRICT_ERROR_RATE } from "../settings.ts";
import { type Addition, BloomFilter, type Plan } from "./filter.ts";
import { BLOOM, DEFAULT_EXPANSION } from "./format.ts";

const FULL = new CommandError("ERR non scaling filter is full");
const NO_ROOM_TO_GROW = new CommandError("ERR problem inserting into filter");

/**
 * RedisBloom's formulas assume a fractional number of independent hashes, so a full filter exceeds its rate, and a
 * small one by more. Asking them for a lower rate makes up for that, and leaves a filter that RedisBloom can go on with.
 */
function strictRate({ errorRate, capacity }: Plan): number {
  return errorRate * (capacity * errorRate < 10 ? 0.5 : 0.8);
}

export function defaultPlan({ host }: ModuleCall): Plan {
  const errorRate = host.setting(ERROR_RATE);
  return { errorRate, capacity: host.setting(INITIAL_SIZE), expansion: DEFAULT_EXPANSION, scales: true };
}

/** Creates the filter, and logs the plan that it was made to. */
export function createFilter(call: ModuleCall, key: Slice, asked: Plan): BloomFilter {
  const isStrict = !call.isReplay && call.host.setting(STRICT_ERROR_RATE);
  const plan = {
    ...asked,
    errorRate: isStrict ? strictRate(asked) : asked.errorRate,
    // BF.RESERVE cannot give an expansion to a filter that does not scale.
    expansion: asked.scales ? asked.expansion : DEFAULT_EXPANSION,
  };
  const filter = call.create(key, BLOOM, (memory) => found(BloomFilter.create(memory, plan), NO_ROOM_FOR_FILTER));
  const growth: Word[] = plan.scales ? ["EXPANSION", plan.expansion] : ["NONSCALING"];
  call.propagate(["BF.RESERVE", key, String(plan.errorRate), plan.capacity, ...growth]);
  return filter;
}

function refusalOf(addition: Addition): CommandError | undefined {
  if (addition === "full") return FULL;
  return addition === "no room" ? NO_ROOM_TO_GROW : undefined;
}

export function addOne(call: ModuleCall, key: Slice, item: Slice): void {
  const existing = call.edit(key, BLOOM);
  const addition = (existing ?? createFilter(call, key, defaultPlan(call))).add(item);
  if (existing === undefined) call.propagate(["BF.ADD", key, item]);
  if (addition === "added") return call.reply.boolean(true);
  call.unchanged(key);
  const refusal = refusalOf(addition);
  if (refusal === undefined) call.reply.boolean(false);
  else call.reply.error(refusal.message);
}

/** Adds the remaining arguments. The reply ends at the first that a full filter refuses. */
export function addMany(call: ModuleCall, key: Slice, args: Arguments, planOf: (call: ModuleCall) => Plan): void {
  const { reply } = call;
  const filter = call.edit(key, BLOOM) ?? createFilter(call, key, planOf(call));
  const added: Word[] = [];
  const mark = reply.mark();
  let replyCount = 0;
  for (let addition: Addition | undefined; args.hasNext && addition !== "full"; replyCount++) {
    const item = args.next();
    addition = filter.add(item);
    if (addition === "added") added.push(item);
    const refusal = refusalOf(addition);
    if (refusal === undefined) reply.boolean(addition === "added");
    else reply.error(refusal.message);
  }
  reply.headerAt(mark, "array", replyCount);
  if (added.length === 0) call.unchanged(key);
  else call.propagate(["BF.MADD", key, ...added]);
}
