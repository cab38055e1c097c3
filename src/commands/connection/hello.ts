import { DEFAULT_USER } from "../../engine/acl/users.ts";
import { type CommandSpec, defineCommand } from "../../engine/command.ts";
import { describeModules } from "../../engine/modules.ts";
import { REDIS_VERSION } from "../../engine/version.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError, SYNTAX_ERROR } from "../../protocol/errors.ts";
import { argumentsFrom } from "../acl/users.ts";
import { replyTree } from "../replies.ts";
import { checkedName } from "./client.ts";

const flags: CommandSpec["flags"] = ["noscript", "loading", "stale", "fast", "no_auth", "allow_busy"];

const NO_PASSWORD_SET = new CommandError(
  "ERR AUTH <password> called without any password configured for the default user. " +
    "Are you sure your configuration is correct?",
);
const NOT_AUTHENTICATED = new CommandError(
  "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH <user> <pass> " +
    "option can be used to authenticate the client and select the RESP protocol version at the same time",
);

const auth = defineCommand({
  name: "AUTH",
  summary: "Logs this connection in as a user, or as the default one.",
  syntax: "[username] password",
  since: "1.0.0",
  arity: -2,
  flags,
  acl: ["connection"],
  secrets: argumentsFrom(1),
  run({ engine: { access }, client, reply }, args) {
    if (args.remaining > 2) throw SYNTAX_ERROR;
    if (args.remaining === 1 && access.users.default.takesAnyPassword) throw NO_PASSWORD_SET;
    const userName = args.remaining === 2 ? args.next() : Slice.from(DEFAULT_USER);
    access.authenticate(client, args.at(0), userName, args.next());
    reply.ok();
  },
});

const hello = defineCommand({
  name: "HELLO",
  summary: "Chooses the protocol version, logs in if asked to, and describes the server.",
  syntax: "[protover:int [AUTH (username password)] [SETNAME clientname]]",
  since: "6.0.0",
  arity: -1,
  flags,
  acl: ["connection"],
  secrets(args) {
    const options = argumentsFrom(1)(args);
    return options.filter((index) => args.at(index - 1).is("AUTH") || (index > 1 && args.at(index - 2).is("AUTH")));
  },
  run({ engine, client, reply }, args) {
    const notAVersion = new CommandError("ERR Protocol version is not an integer or out of range");
    const protocol = args.hasNext ? args.integer(notAVersion) : reply.protocol;
    if (protocol !== 2 && protocol !== 3) throw new CommandError("NOPROTO unsupported protocol version");
    let { name } = client;
    let credentials: Slice[] | undefined;
    while (args.hasNext) {
      if (args.remaining >= 3 && args.accept("AUTH")) credentials = args.take(2);
      else if (args.remaining >= 2 && args.accept("SETNAME")) name = checkedName(args.text());
      else throw new CommandError(`ERR Syntax error in HELLO option '${args.text()}'`);
    }
    if (credentials !== undefined) engine.access.authenticate(client, args.at(0), credentials[0], credentials[1]);
    if (client.identity.mustAuthenticate) throw NOT_AUTHENTICATED;
    client.setName(name);
    reply.protocol = protocol;
    replyTree(reply, {
      server: "redis",
      version: REDIS_VERSION,
      proto: protocol,
      id: client.id,
      mode: engine.config.shownMode,
      role: engine.config.mode === "sentinel" ? undefined : engine.config.values.replicaof ? "replica" : "master",
      modules: describeModules(engine.modules),
    });
  },
});

export const helloCommands = [auth, hello];
