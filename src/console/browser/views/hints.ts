import { type Argument, describe } from "../../../cli/client/syntax.ts";
import { fieldsOf, type Reply } from "../resp.ts";
import { type Session, useSession } from "../session.ts";
import { useLoaded } from "../ui/hooks.ts";

function argumentsIn(reply: Reply | undefined): Argument[] {
  return ((reply ?? []) as Reply[]).map(fieldsOf).map((fields) => {
    const flags = ((fields.flags ?? []) as Reply[]).map(String);
    return {
      name: String(fields.display_text ?? fields.name),
      type: String(fields.type),
      token: fields.token as string | undefined,
      isOptional: flags.includes("optional"),
      isMultiple: flags.includes("multiple"),
      repeatsToken: flags.includes("multiple_token"),
      parts: argumentsIn(fields.arguments),
    };
  });
}

async function readNames(session: Session): Promise<string[]> {
  return (await session.inspect<string[]>("COMMAND", "LIST"))
    .map((name) => name.replace("|", " ").toUpperCase())
    .sort();
}

/** One command at a time, since describing them all would hold the server up. */
async function readDoc(session: Session, name: string) {
  const [, doc] = await session.inspect<Reply[]>("COMMAND", "DOCS", name.replace(" ", "|"));
  const { summary, arguments: args, subcommands } = fieldsOf(doc);
  return { name, summary: String(summary), syntax: subcommands ? undefined : `${name} ${describe(argumentsIn(args))}` };
}

/** The commands that begin as the line does, and the description of the one that it names. */
export function useHints(line: string): { completions: string[]; syntax?: string; summary?: string } {
  const session = useSession();
  const { value: names = [] } = useLoaded(() => readNames(session), []);
  const typed = line.trimStart().toUpperCase();
  const name = names.findLast((each) => `${typed} `.startsWith(`${each} `));
  const { value: doc } = useLoaded(async () => (name ? readDoc(session, name) : undefined), [name]);
  const completions = typed === "" ? [] : names.filter((each) => each.startsWith(typed));
  return { completions, ...(doc?.name === name ? doc : undefined) };
}
