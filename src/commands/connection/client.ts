import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import { CommandError } from "../../protocol/errors.ts";
import { helpCommand } from "../help.ts";

export const CLIENT_TRAITS = {
  flags: ["noscript", "loading", "stale"],
  acl: ["connection"],
} satisfies Partial<CommandSpec>;
export const ADMIN_TRAITS = {
  ...CLIENT_TRAITS,
  flags: ["admin", ...CLIENT_TRAITS.flags],
} satisfies Partial<CommandSpec>;
const FOR_ALL_NODES = ["request_policy:all_nodes", "response_policy:all_succeeded"];
/** Names are copied into CLIENT LIST, the slow log and the ACL log, and count towards no other limit. */
const MAX_NAME_BYTES = 4096;

/** CLIENT LIST separates its fields with spaces, so none may hold one. */
function checkedWord(text: string, subject: string): string {
  if (text.length > MAX_NAME_BYTES)
    throw new CommandError(`ERR ${subject} cannot be longer than ${MAX_NAME_BYTES} bytes.`);
  if (/[^!-~]/.test(text))
    throw new CommandError(`ERR ${subject} cannot contain spaces, newlines or special characters.`);
  return text;
}

export function checkedName(name: string): string {
  return checkedWord(name, "Client names");
}

const id = defineCommand({
  name: "CLIENT ID",
  summary: "Replies with this connection's number.",
  since: "5.0.0",
  arity: 2,
  ...CLIENT_TRAITS,
  run({ client, reply }) {
    reply.integer(client.id);
  },
});

const getname = defineCommand({
  name: "CLIENT GETNAME",
  summary: "Replies with this connection's name.",
  since: "2.6.9",
  arity: 2,
  ...CLIENT_TRAITS,
  run({ client, reply }) {
    if (client.name === "") reply.null();
    else reply.bulkText(client.name);
  },
});

const setname = defineCommand({
  name: "CLIENT SETNAME",
  summary: "Names this connection.",
  syntax: "connection-name",
  since: "2.6.9",
  arity: 3,
  ...CLIENT_TRAITS,
  tips: FOR_ALL_NODES,
  run({ client, reply }, args) {
    client.setName(checkedName(args.text()));
    reply.ok();
  },
});

const setinfo = defineCommand({
  name: "CLIENT SETINFO",
  summary: "Records which client library this connection uses.",
  syntax: "(LIB-NAME libname | LIB-VER libver)",
  since: "7.2.0",
  arity: 4,
  ...CLIENT_TRAITS,
  tips: FOR_ALL_NODES,
  run({ client, reply }, args) {
    const attribute = args.at(2).toString();
    if (args.accept("LIB-NAME")) client.libraryName = checkedWord(args.text(), attribute);
    else if (args.accept("LIB-VER")) client.libraryVersion = checkedWord(args.text(), attribute);
    else throw new CommandError(`ERR Unrecognized option '${attribute}'`);
    reply.ok();
  },
});

export const clientCommands = [
  defineCommand({ name: "CLIENT", summary: "Inspects and manages connections.", since: "2.4.0", arity: -2 }),
  id,
  getname,
  setname,
  setinfo,
  helpCommand("CLIENT", "5.0.0", ["connection"]),
];
