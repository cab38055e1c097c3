/** Sends JSON's and Search's commands, sound and damaged, and checks that a replay and a snapshot end up the same. */
import assert from "node:assert";
import type { Engine } from "../../src/engine/engine.ts";
import { Draw } from "../differential/rule.ts";
import { Machine } from "../simulation/machine.ts";
import { relocateEverything } from "../support/audit.ts";
import { encodeCommand, plain, recordCommands, type Word } from "../support/raw-client.ts";
import { CommandMaker } from "./command-maker.ts";
import { EPISODE_COMMANDS } from "./commands.ts";
import { damage, startOn, stopAndAudit, withoutHanging } from "./harness.ts";
import { MockClient } from "./mock-client.ts";
import { DICTIONARIES, drawModuleCommand, INDEXES } from "./module-commands.ts";

/** What has a meaning in a path, a query, an expression or a JSON text. */
const SIGNS = [...`()[]{}"'\\|@$*%-~:,.?\0\xff`, "=>", "..", "\\u", "1e999", "(".repeat(2000), "[".repeat(2000)];
const LONGEST_EXPIRY_MS = 1000;

/** A client that waits for each reply. */
class Caller {
  private readonly mock: MockClient;

  constructor(
    private readonly machine: Machine,
    engine: Engine,
  ) {
    this.mock = new MockClient(engine);
  }

  call(...words: Word[]) {
    const { mock, machine } = this;
    withoutHanging(() => {
      mock.write(encodeCommand(words));
      while (mock.replies.length === 0 && !mock.isClosed) machine.clock.advance(0.5);
    });
    assert(mock.replies.length === 1 && mock.isBetweenReplies, "not exactly one reply");
    assert(!machine.log.includes("Internal error"), machine.log.slice(machine.log.indexOf("Internal error")));
    return plain(mock.replies.pop());
  }

  /** All keys and definitions, and what each index finds, in an order that does not depend on the past. */
  contents(): unknown[] {
    const found = (index: string, query: string) => {
      const reply = this.call("FT.SEARCH", index, query, "NOCONTENT", "LIMIT", 0, 1000, "DIALECT", 2);
      return [index, query, reply.error ?? reply.sort()];
    };
    const stateOf = (key: string) => {
      const type = this.call("TYPE", key);
      return [
        key,
        this.call("PEXPIRETIME", key),
        type === "hash" ? this.call("HGETALL", key).sort() : this.call("DUMP", key),
      ];
    };
    const queries = ["*", "lamp", "-red", "@tags:{la*}", "@price:[2 50]", "@place:[0 49 120 km]"];
    return [
      ...this.call("KEYS", "*").sort().map(stateOf),
      this.call("FT._LIST").sort(),
      ...[...INDEXES, "alias"].flatMap((index) => queries.map((query) => found(index, query))),
      ...DICTIONARIES.map((name) => this.call("FT.DICTDUMP", name)),
    ];
  }
}

function assertSame(actual: unknown[], expected: unknown[], what: string): void {
  for (const [i, part] of expected.entries()) assert.deepEqual({ [what]: actual[i] }, { [what]: part });
}

/** Runs one episode. */
export async function fuzzModules(seed: number): Promise<void> {
  const draw = new Draw(seed);
  const [machine, follower] = [new Machine(seed), new Machine(seed + 1)];
  const engine = await startOn(machine, { appendonly: false });
  const caller = new Caller(machine, engine);
  const effects = recordCommands();
  engine.effects.subscribe(effects.feed);
  const maker = new CommandMaker(draw, () => engine.keyspace.nowMs);
  const declared = engine.commands.all().filter(({ name }) => /^(json|ft)\.(?!config)/.test(name));
  const history: Word[][] = [];
  let nextRead: Word[] | undefined;
  try {
    caller.call("HELLO", draw.pick(2, 3));
    while (history.length < EPISODE_COMMANDS) {
      let words = draw.chance(0.05) ? maker.make(draw.pick(...declared)) : drawModuleCommand(draw);
      if (nextRead !== undefined && draw.chance(0.1)) words = nextRead;
      if (draw.chance(0.1)) words = maker.mutate(words);
      const at = draw.int(1, draw.pick(3, words.length));
      if (draw.chance(0.15) && at < words.length) words = words.with(at, damage(draw, `${words[at]}`, SIGNS));
      history.push(words);
      const reply = caller.call(
        ...(draw.chance(0.03) ? ["EVAL", "return redis.pcall(unpack(ARGV))", 0] : []),
        ...words,
      );
      if (words.includes("WITHCURSOR") && reply?.[1] > 0)
        nextRead = ["FT.CURSOR", draw.pick("READ", "READ", "DEL"), words[1], reply[1]];
      if (draw.chance(0.005)) relocateEverything(engine);
    }

    await machine.run(machine.sleep(LONGEST_EXPIRY_MS));
    caller.call("HELLO", 2);
    const expected = caller.contents();
    engine.effects.flush();
    const replayer = new Caller(follower, await startOn(follower, { appendonly: false }));
    // Its clock stands before all expiry times, so that only the log deletes keys.
    follower.server.engine.keyspace.isReplaying = true;
    for (const effect of effects.commands) assert.equal(replayer.call(...effect)?.error, undefined, `${effect}`);
    follower.server.engine.keyspace.isReplaying = false;
    assertSame(replayer.contents(), expected, "after a replay");
    await stopAndAudit(follower);

    assert.equal(caller.call("SAVE"), "OK");
    await stopAndAudit(machine);
    assertSame(
      new Caller(machine, await startOn(machine, { appendonly: false })).contents(),
      expected,
      "after a restart",
    );
    await stopAndAudit(machine);
  } catch (error) {
    const latest = history.slice(-3).map((words) => JSON.stringify(words.map(String)).slice(0, 600));
    throw new Error(`${(error as Error).stack}\nThe latest commands:\n${latest.join("\n")}`);
  }
}
