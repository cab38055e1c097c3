/** RediSearch logs and replicates each change of a definition in a form that does not mind being done already. */
import { CommandError, type ModuleCommand } from "../../../module-api/index.ts";
import { UNKNOWN_INDEX } from "../access.ts";

/** How a command's error starts where its work is already done. */
export const ALREADY_DONE: Readonly<Record<string, string>> = {
  "FT.CREATE": "Index already exists",
  "FT.ALTER": "Duplicate field in schema",
  "FT.DROPINDEX": UNKNOWN_INDEX,
  "FT.DROP": UNKNOWN_INDEX,
  "FT.ALIASADD": "Alias already exists",
  "FT.ALIASDEL": "Alias does not exist",
};

const REPEATABLE_NAMES: Readonly<Record<string, string>> = {
  "FT.CREATE": "FT._CREATEIFNX",
  "FT.ALTER": "FT._ALTERIFNX",
  "FT.DROPINDEX": "FT._DROPINDEXIFX",
  "FT.DROP": "FT._DROPIFX",
  "FT.ALIASADD": "FT._ALIASADDIFNX",
  "FT.ALIASDEL": "FT._ALIASDELIFX",
};

export function saysAlreadyDone(command: string, error: unknown): boolean {
  return error instanceof CommandError && command in ALREADY_DONE && error.message.startsWith(ALREADY_DONE[command]);
}

function repeatable(command: ModuleCommand): ModuleCommand {
  return {
    ...command,
    name: REPEATABLE_NAMES[command.name],
    summary: `${command.name}, as RediSearch logs and replicates it.`,
    since: "2.0.0",
    run(call, args) {
      try {
        command.run?.(call, args);
      } catch (error) {
        if (!saysAlreadyDone(command.name, error)) throw error;
        call.reply.ok();
      }
    },
  };
}

export function withRepeatableForms(commands: readonly ModuleCommand[]): ModuleCommand[] {
  return [...commands, ...commands.filter(({ name }) => name in REPEATABLE_NAMES).map(repeatable)];
}
