import { resolve } from "node:path";
import { decodeUtf8 } from "../../memory/bytes.ts";
import { booleanOption, choiceOption, integerOption, type Option, textOption } from "./option.ts";

const dir: Option<string> = {
  ...textOption({ summary: "The folder that other file names are relative to.", initial: ".", scope: "protected" }),
  parse: (text, previous) => resolve(previous, decodeUtf8(text)),
};

export const PROCESS_OPTIONS = {
  databases: integerOption({
    summary: "How many databases there are. A cluster has one.",
    initial: 16,
    min: 1,
    max: 65536,
    scope: "start",
  }),
  dir,
  logfile: textOption({ summary: "The file to log to. Empty for standard output.", initial: "", scope: "start" }),
  loglevel: choiceOption({
    summary: "The least important level that is logged.",
    choices: ["debug", "verbose", "notice", "warning", "nothing"],
    initial: "notice",
  }),
  pidfile: textOption({ summary: "A file that holds the process ID while it runs.", initial: "", scope: "start" }),
  daemonize: booleanOption({
    summary: "Whether the executable returns once the server is ready, and leaves it running in the background.",
    initial: false,
    scope: "start",
  }),
  supervised: choiceOption({
    summary: "The service manager to tell when the server is ready.",
    choices: ["upstart", "systemd", "auto", "no"],
    initial: "no",
    scope: "start",
  }),
  "set-proc-title": booleanOption({
    summary: "Whether `ps` shows a title in place of the arguments, which may hold a password.",
    initial: true,
    scope: "start",
  }),
  "proc-title-template": textOption({
    summary:
      "That title. It can use `{title}`, `{listen-addr}`, `{port}`, `{tls-port}`, `{unixsocket}` and `{config-file}`.",
    initial: "{title} {listen-addr} {server-mode}",
  }),
};
