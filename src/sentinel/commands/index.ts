import { helpCommand } from "../../commands/help.ts";
import { replyTree } from "../../commands/replies.ts";
import { infoText } from "../../commands/server/info.ts";
import type { InfoFields } from "../../commands/server/info-fields.ts";
import { INFO_SECTIONS, type InfoSection } from "../../commands/server/info-sections.ts";
import { type CommandFamily, defineCommand, type Handler } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { CommandError } from "../../protocol/errors.ts";
import { HELLO_CHANNEL } from "../hello.ts";
import { CRASH_POINTS, Sentinel } from "../sentinel.ts";
import { controlCommands } from "./control.ts";
import { inspectionCommands } from "./inspection.ts";
import { settingCommands } from "./settings.ts";

/** What a Sentinel has in common with a data node. */
const SHARED = /^(ACL|AUTH|CLIENT(?! NO-TOUCH)|COMMAND|HELLO|INFO|PING|PUBLISH|ROLE|SHUTDOWN|P?(UN)?SUBSCRIBE)( |$)/;

function sentinelFields(engine: Engine): InfoFields {
  const { groups, tilt, scripts, crashPoints, nowMs } = engine.feature(Sentinel);
  const fields: InfoFields = {
    sentinel_masters: groups.size,
    sentinel_tilt: Number(tilt.sinceMs !== undefined),
    sentinel_tilt_since_seconds: tilt.sinceMs === undefined ? -1 : Math.floor((nowMs - tilt.sinceMs) / 1000),
    sentinel_running_scripts: scripts.runningCount,
    sentinel_scripts_queue_length: scripts.jobs.length,
    sentinel_simulate_failure_flags: [...crashPoints].reduce(
      (bits, point) => bits | (1 << CRASH_POINTS.indexOf(point)),
      0,
    ),
  };
  for (const [index, { name, primary, downSinceMs, replicas, peers }] of [...groups.values()].entries()) {
    const status = downSinceMs !== undefined ? "odown" : primary.isDown ? "sdown" : "ok";
    fields[`master${index}`] =
      `name=${name},status=${status},address=${primary.host}:${primary.address.port},slaves=${replicas.length},sentinels=${peers.length + 1}`;
  }
  return fields;
}

const SECTIONS: readonly InfoSection[] = [
  ...INFO_SECTIONS.filter(({ title }) => ["Server", "Clients", "Stats", "CPU"].includes(title)),
  { title: "Failover", fields: ({ config }) => ({ in_sync_failover: config.values["in-sync-failover"] }) },
  { title: "Sentinel", fields: sentinelFields },
];

/** The shared commands that do something else here. */
const HANDLERS: Readonly<Record<string, Handler | undefined>> = {
  INFO: ({ engine, reply }, args) => reply.bulkText(infoText(engine, SECTIONS, args)),
  ROLE: ({ engine, reply }) => replyTree(reply, ["sentinel", [...engine.feature(Sentinel).groups.keys()]]),
  PUBLISH({ engine, reply }, args) {
    if (args.text() !== HELLO_CHANNEL)
      throw new CommandError("ERR Only HELLO messages are accepted by Sentinel instances.");
    engine.feature(Sentinel).hear(args.text());
    reply.integer(1);
  },
};

export const sentinelFamily: CommandFamily = {
  group: "sentinel",
  commands: [
    defineCommand({
      name: "SENTINEL",
      summary: "Inspects and steers a Sentinel.",
      since: "2.8.4",
      arity: -2,
      flags: ["admin"],
    }),
    ...inspectionCommands,
    ...controlCommands,
    ...settingCommands,
    helpCommand("SENTINEL", "6.2.0"),
  ],
};

/** Every command of an instance in Sentinel mode, given those of a data node. */
export function familiesOfSentinel(families: readonly CommandFamily[]): CommandFamily[] {
  return [
    ...families.map(({ group, commands }) => ({
      group,
      commands: commands
        .filter(({ name }) => SHARED.test(name))
        .map((spec) => ({ ...spec, run: HANDLERS[spec.name] ?? spec.run })),
    })),
    sentinelFamily,
  ];
}
