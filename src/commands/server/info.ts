import type { Arguments } from "../../engine/arguments.ts";
import { defineCommand } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { INFO_SECTIONS, type InfoSection } from "./info-sections.ts";

/** Those of the sections that the arguments ask for. */
export function infoText(engine: Engine, sections: readonly InfoSection[], args: Arguments): string {
  const named = new Set(args.hasNext ? args.take().map((name) => name.toString().toLowerCase()) : ["default"]);
  const wantsAll = named.has("all") || named.has("everything");
  return sections
    .filter(({ title, isExtra }) => wantsAll || named.has(title.toLowerCase()) || (named.has("default") && !isExtra))
    .map(({ title, fields, more }) => {
      let text = `# ${title}\r\n`;
      for (const part of [fields(engine), ...(more?.(engine) ?? [])]) {
        for (const name in part) text += `${name}:${part[name]}\r\n`;
      }
      return text;
    })
    .join("\r\n");
}

export const info = defineCommand({
  name: "INFO",
  summary: "Reports on the server, section by section.",
  syntax: "[section...]",
  since: "1.0.0",
  arity: -1,
  flags: ["loading", "stale"],
  acl: ["dangerous"],
  tips: ["nondeterministic_output", "request_policy:all_shards", "response_policy:special"],
  run: ({ engine, reply }, args) => reply.verbatim(infoText(engine, INFO_SECTIONS, args)),
});
