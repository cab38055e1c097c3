import { type Model, State, type Step } from "./checker.ts";
import { DATA, FOLDER, MAX_WRITES, Nodes, SERVING } from "./nodes.ts";
import type { Rules } from "./rules.ts";
import { Budget, range } from "./steps.ts";
import { isMajority, MAX_RECORDS, NO_RECORD, OPEN, sizeOf, Voters } from "./voters.ts";

/** Restarts that keep the synced log, orders to replicate, and faults of the network have no bound. */
export interface GroupBounds {
  nodes: number;
  voters: number;
  spareVoters?: number;
  writes: number;
  claims: number;
  memberChanges?: number;
  voterChanges?: number;
  /** Proposals to turn asynchronous. */
  openings?: number;
  /** Restarts of a node without its data, or without its folder. */
  dataLosses?: number;
  voterLosses?: number;
  /** Start before the first record, rather than with A serving and every node a member. */
  isNew?: boolean;
  /** Promises to a claim that has ended, or whose answer is lost. They only make voters refuse more, at many states. */
  hasUnheardPromises?: boolean;
}

const NAMES = "ABC";

/** One primary with its replicas and voters, under a failover manager that may order anything at any time. */
export function groupModel(bounds: GroupBounds, rules: Rules): Model {
  const state = new State();
  const voters = new Voters(state, rules, bounds.voters, bounds.spareVoters ?? 0);
  const nodes = new Nodes(state, rules, voters, bounds.nodes);
  const highestEpoch = state.bytes(1);
  const steps = stepsOf(state, bounds, rules, nodes, voters, highestEpoch);
  if (!bounds.isNew) {
    highestEpoch[0] = 1;
    const record = voters.proposeFirst(1, (1 << nodes.count) - 1, voters.known());
    for (const v of range(voters.count)) voters.store(v, record);
    nodes.own.fill(record);
    nodes.phase[0] = SERVING;
    for (let n = 1; n < nodes.count; n++) nodes.follow(n, 0);
  }
  return {
    state,
    steps,
    normalize: () => voters.normalize(),
    loss: () => lossIn(nodes, voters),
    recovers: () => needsOperator(nodes, voters) || recover(nodes, voters, highestEpoch[0], bounds.writes),
  };
}

function stepsOf(
  state: State,
  bounds: GroupBounds,
  rules: Rules,
  nodes: Nodes,
  voters: Voters,
  highestEpoch: Uint8Array,
): Step[] {
  const [writes, claims, memberChanges, voterChanges, openings, dataLosses, voterLosses] = (
    ["writes", "claims", "memberChanges", "voterChanges", "openings", "dataLosses", "voterLosses"] as const
  ).map((name) => new Budget(state, bounds[name]));
  const steps: Step[] = [];
  const add = (name: string, run: () => boolean, budget?: Budget) =>
    steps.push(...(budget?.step(name, run) ?? [{ name, run }]));
  const epochs = range(bounds.claims).map((i) => i + (bounds.isNew ? 1 : 2));
  const idNames = range(nodes.count * (bounds.dataLosses ? 2 : 1)).map(
    (id) => NAMES[id % nodes.count] + (id < nodes.count ? "" : "'"),
  );
  const voterNames = range(voters.count).map((v) => `v${v}`);
  const toggles = range(1 << voters.count).filter((set) => sizeOf(set) === (rules.oneVoter ? 1 : 2));

  for (const n of range(nodes.count)) {
    const node = NAMES[n];
    add(`${node} takes a write`, () => nodes.write(n, writes.used), writes);
    add(`${node} replies to clients`, () => nodes.commit(n));
    add(`${node} receives and acknowledges`, () => nodes.receive(n));
    for (const p of range(nodes.count)) if (p !== n) add(`${node} follows ${NAMES[p]}`, () => nodes.follow(n, p));
    for (const epoch of epochs) {
      const claim = () => {
        if (epoch > highestEpoch[0] + 1 || !nodes.claim(n, epoch)) return false;
        highestEpoch[0] = Math.max(highestEpoch[0], epoch);
        return true;
      };
      add(`${node} claims epoch ${epoch}`, claim, claims);
    }
    for (const v of range(voters.count)) add(`v${v} promises ${node}`, () => nodes.getPromise(n, v));
    add(`${node} proposes its first record`, () => nodes.decide(n, false));
    if (bounds.isNew || bounds.openings)
      add(`${node} proposes its first record, with all`, () => nodes.decide(n, false, 0, (1 << nodes.count) - 1));
    if (bounds.openings) add(`${node} proposes to stay open`, () => nodes.decide(n, true));
    add(`${node} adopts its proposal`, () => nodes.adopt(n));
    for (const set of range(1 << idNames.length))
      if (set & ((1 << n) | (1 << (n + nodes.count))))
        add(`${node} proposes the members ${namesIn(set, idNames)}`, () => nodes.changeMembers(n, set), memberChanges);
    add(`${node} proposes to open`, () => nodes.changeMembers(n, OPEN), openings);
    for (const set of toggles) {
      const change = `to add or remove ${namesIn(set, voterNames)}`;
      add(`${node} proposes ${change}`, () => nodes.changeVoters(n, set), voterChanges);
      if (!rules.keepVoters) add(`${node} proposes first ${change}`, () => nodes.decide(n, false, set), voterChanges);
    }
    add(`${node} steps down`, () => nodes.stepDown(n));
    add(`${node} restarts`, () => nodes.restart(n));
    add(`${node} restarts without its data`, () => nodes.lose(n, DATA), dataLosses);
    add(`${node} restarts without its folder`, () => nodes.lose(n, FOLDER), dataLosses);
    add(`${node} syncs from an unmanaged server`, () => nodes.beOverwritten(n));
  }
  for (const v of range(voters.count)) {
    for (let record = 1; record <= MAX_RECORDS; record++)
      add(`v${v} stores record ${record}`, () => nodes.deliver(record, v));
    for (const epoch of bounds.hasUnheardPromises ? epochs : [])
      add(`v${v} promises epoch ${epoch} unheard`, () => epoch <= highestEpoch[0] && voters.promise(v, epoch));
    add(`v${v} restarts`, () => voters.restart(v));
    add(`v${v} loses its file`, () => voters.loseFile(v), voterLosses);
  }
  return steps;
}

function namesIn(set: number, names: string[]): string {
  return names.filter((_, i) => set & (1 << i)).join(" ");
}

/** The guarantee ends, for writes up to then, when a primary opens the group or every member has lost its data. */
function voidedUpTo(nodes: Nodes, voters: Voters): number {
  const ended = nodes.endedBy(DATA) | nodes.endedBy(FOLDER);
  let stamp = 0;
  for (let record = 1; record <= MAX_RECORDS; record++) {
    if (!voters.wasStored(record)) continue;
    const isVoid = voters.isOpen(record) ? !voters.isFirstOfEpoch(record) : (voters.members[record] & ~ended) === 0;
    if (isVoid) stamp = Math.max(stamp, voters.stamp[record]);
  }
  return stamp;
}

function lossIn(nodes: Nodes, voters: Voters): string | undefined {
  for (let write = 0; write < MAX_WRITES; write++) {
    const told = nodes.toldUnder[write];
    if (told === 0 || told <= voidedUpTo(nodes, voters)) continue;
    for (let n = 0; n < nodes.count; n++) {
      if (nodes.log[n] & (1 << write)) continue;
      if (nodes.phase[n] === SERVING && voters.stamp[nodes.own[n]] >= told)
        return `${NAMES[n]} serves without write ${write + 1}`;
      if (couldWin(nodes, voters, n)) return `${NAMES[n]} could win a claim without write ${write + 1}`;
    }
  }
  return undefined;
}

/** Whether a record that names the node is the newest among some majority of that record's voters. */
function couldWin(nodes: Nodes, voters: Voters, n: number): boolean {
  for (let record = 1; record <= MAX_RECORDS; record++) {
    if (!(voters.members[record] & (1 << nodes.idOf(n)))) continue;
    if (voters.stamp[nodes.own[n]] > voters.stamp[record]) continue;
    if (nodes.own[n] !== record && !voters.held.includes(record)) continue;
    let notNewer = 0;
    for (let v = 0; v < voters.count; v++) if (voters.stamp[voters.held[v]] <= voters.stamp[record]) notNewer |= 1 << v;
    if (isMajority(notNewer & voters.known(), voters.of(record))) return true;
  }
  return false;
}

/** The two cases in which the group is meant to wait: half of the voters, or the last member, vanished. */
function needsOperator(nodes: Nodes, voters: Voters): boolean {
  let newest = NO_RECORD;
  for (let v = 0; v < voters.count; v++) newest = voters.newer(newest, voters.held[v]);
  for (let n = 0; n < nodes.count; n++) newest = voters.newer(newest, nodes.own[n]);
  if (newest === NO_RECORD) return false;
  const members = voters.members[newest];
  const vanished = members & nodes.endedBy(FOLDER);
  if (vanished !== 0 && (members & ~vanished & ~nodes.endedBy(DATA)) === 0) return true;
  return !isMajority(voters.known(), voters.of(newest));
}

/** The manager tries each node in turn. Service is back once all are members and a new write is acknowledged. */
function recover(nodes: Nodes, voters: Voters, highestEpoch: number, write: number): boolean {
  for (let p = 0; p < nodes.count; p++) {
    if (nodes.claim(p, highestEpoch + 1 + p)) {
      for (let v = 0; v < voters.count; v++) nodes.getPromise(p, v);
      if (!nodes.decide(p, false)) continue;
    }
    nodes.finishProposal(p);
    if (!nodes.write(p, write)) continue;
    let everyone = 0;
    for (let n = 0; n < nodes.count; n++) {
      everyone |= 1 << nodes.idOf(n);
      if (n !== p && nodes.follow(n, p)) nodes.receive(n);
    }
    if (nodes.changeMembers(p, everyone)) nodes.finishProposal(p);
    if (nodes.commit(p) && nodes.toldUnder[write] !== 0 && voters.members[nodes.own[p]] === everyone) return true;
  }
  return false;
}
