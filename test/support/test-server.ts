import { onTestFinished } from "vitest";
import { nodePlatform, type Platform } from "../../src/platform/platform.ts";
import { type BasicOptions, embed, startEmbedded } from "../../src/server/create-server.ts";
import { ManualClock } from "../../src/testing/manual-clock.ts";
import { auditAndEmpty } from "./audit.ts";
import { RawClient, recordCommands } from "./raw-client.ts";

/**
 * A server for one test, whose data clock is manual. When the test ends, the server is audited for leaks and
 * internal errors, and closed.
 */
export async function startServer(
  config: BasicOptions["config"] = {},
  platform: Partial<Platform> = {},
  modules: BasicOptions["modules"] = [],
) {
  const clock = new ManualClock();
  const instance = await startEmbedded(
    { config, modules },
    { ...nodePlatform(), dataClock: clock, ...platform },
    (line) => {
      if (/Internal error|# +at .*:\d+/.test(line)) console.error(line.trimEnd());
    },
  );
  const server = embed(instance);
  const { engine } = instance;
  onTestFinished(async () => {
    await server.close();
    auditAndEmpty(engine);
  });
  return {
    ...server,
    engine,
    clock,
    connect: () => RawClient.connect(server.port),

    /** Starts to follow the effect log. The result gives the commands logged since it was last called. */
    recordEffects(): () => string[][] {
      const { feed, commands } = recordCommands();
      engine.effects.subscribe(feed);
      return () => {
        engine.effects.flush();
        return commands.splice(0).filter(([name]) => name !== "SELECT");
      };
    },

    /** Starts to follow key events. The result gives those since it was last called, as "event key". */
    recordEvents(): () => string[] {
      const events: string[] = [];
      const note = (_db: unknown, key: unknown, event?: string) => event && events.push(`${event} ${key}`);
      engine.keyspace.observe({ keyChanged: note, keyNoted: note, tableReplaced() {} });
      return () => events.splice(0);
    },
  };
}

export type TestServer = Awaited<ReturnType<typeof startServer>>;
