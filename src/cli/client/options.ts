import type { ConnectionOptions } from "node:tls";
import { encodeUtf8 } from "../../memory/bytes.ts";
import type { Endpoint } from "../../platform/network.ts";
import { tlsOptionsOf } from "../dial.ts";
import { ClientError } from "./client-error.ts";
import type { Format } from "./format.ts";
import { wordsOf } from "./lines.ts";

export const USAGE = `Usage: redshank-cli [option ...] [command [argument ...]]

Talks to Redshank or Redis. Without a command, it prompts for commands, or reads
them from standard input, one on each line.

Connecting
  -h HOST, -p PORT       The server (127.0.0.1 and 6379)
  -s PATH                Its Unix socket
  -u URL                 redis://user:password@host:port/db, or rediss:// for TLS
  -a, --pass PASSWORD    The password. REDISCLI_AUTH is the safer way to give it
  --user NAME            The ACL user
  --no-auth-warning      Do not warn of a password among the arguments
  -n DB                  The database
  -2, -3                 The protocol: RESP2, or RESP3
  -c                     Follow a cluster's redirects
  -t SECONDS             Give up connecting after so long
  --tls                  Use TLS. Each of the next four implies it
  --cacert FILE          Trust this authority instead of the usual ones
  --cert FILE --key FILE Show this certificate
  --sni NAME             Ask for this name, and check the certificate against it
  --insecure             Do not check the certificate

Running
  -x                     Read the last argument from standard input
  --quoted-input         Read "quotes" and their escapes in the arguments
  -r COUNT               Repeat the command; -1 is for ever
  -i SECONDS             Wait between repeats, or between the steps of a scan
  -e                     Stop with status 1 at an error reply
  --eval FILE            Run a Lua script with: key ... , argument ...
  --scan                 List the keys, with --pattern GLOB and --count PER-STEP
  --pipe                 Send standard input as it is, and count the replies
  --pipe-timeout SECONDS How long to wait for its last replies (30; 0 is for ever)

Output
  --raw, --no-raw        Bare values (as in a pipe), or typed ones (as on a terminal)
  --json, --csv          One line for each reply. --json implies -3
  --help, --version`;

/** Words, the user, the password and the pattern are byte strings. */
export interface Options {
  host: string;
  port: number;
  path?: string;
  user?: string;
  password?: string;
  database: number;
  protocol?: 2 | 3;
  connectTimeoutMs: number;
  followsRedirects?: boolean;
  tls?: boolean;
  cacert?: string;
  cert?: string;
  key?: string;
  sni?: string;
  insecure?: boolean;
  hidesAuthWarning?: boolean;
  mode?: "help" | "version" | "scan" | "pipe" | "eval";
  scriptFile?: string;
  pattern?: string;
  scanCount?: number;
  pipeTimeoutMs: number;
  readsLastWord?: boolean;
  hasQuotedInput?: boolean;
  repeats: number;
  intervalMs: number;
  stopsAtError?: boolean;
  format: Format;
  words: string[];
}

/** Where and as whom to connect. */
export interface Target {
  readonly endpoint: Endpoint;
  readonly tls: ConnectionOptions | undefined;
  readonly connectTimeoutMs: number;
  /** The words after AUTH, or none. */
  readonly credentials: readonly string[];
  readonly database: number;
  readonly protocol: number;
}

const PORT_MAX = 65535;
/** The longest that a timer can wait. */
const SECONDS_MAX = Math.floor(2 ** 31 / 1000);

function toInteger(text: string, what: string, least: number, most = Number.MAX_SAFE_INTEGER): number {
  if (/^-?\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new ClientError(`"${text}" is not ${what}`);
}

function toMilliseconds(seconds: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(seconds) && Number(seconds) <= SECONDS_MAX) return Math.ceil(Number(seconds) * 1000);
  throw new ClientError(`"${seconds}" is not a number of seconds`);
}

function fromUrl(text: string): Partial<Options> {
  const url = URL.parse(text);
  // The text is not repeated, since it may hold a password.
  if (url === null || !/^rediss?:$/.test(url.protocol) || !/^(\/\d*)?$/.test(url.pathname) || url.search || url.hash)
    throw new ClientError("-u takes redis://user:password@host:port/db, or rediss:// for TLS");
  const decode = (part: string): string =>
    part.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  // As in redis-cli, a single word before the @ is the password.
  const [user, password] = url.password === "" ? ["", url.username] : [url.username, url.password];
  return {
    ...(url.protocol === "rediss:" && { tls: true }),
    ...(url.hostname !== "" && { host: url.hostname.replace(/^\[(.*)\]$/, "$1") }),
    ...(url.port !== "" && { port: Number(url.port) }),
    ...(url.pathname.length > 1 && { database: Number(url.pathname.slice(1)) }),
    ...(user !== "" && { user: decode(user) }),
    ...(password !== "" && { password: decode(password) }),
  };
}

/** What each flag sets. A function takes the next argument. */
const FLAGS: Readonly<Record<string, Partial<Options> | ((value: string) => Partial<Options>)>> = {
  "-h": (host) => ({ host }),
  "-p": (text) => ({ port: toInteger(text, "a port", 1, PORT_MAX) }),
  "-s": (path) => ({ path }),
  "-u": fromUrl,
  "-a": (text) => ({ password: encodeUtf8(text) }),
  "--pass": (text) => ({ password: encodeUtf8(text) }),
  "--user": (text) => ({ user: encodeUtf8(text) }),
  "--no-auth-warning": { hidesAuthWarning: true },
  "-n": (text) => ({ database: toInteger(text, "a database's number", 0) }),
  "-2": { protocol: 2 },
  "-3": { protocol: 3 },
  "-c": { followsRedirects: true },
  "-t": (text) => ({ connectTimeoutMs: toMilliseconds(text) }),
  "--tls": { tls: true },
  "--cacert": (cacert) => ({ cacert }),
  "--cert": (cert) => ({ cert }),
  "--key": (key) => ({ key }),
  "--sni": (sni) => ({ sni }),
  "--insecure": { insecure: true },
  "-x": { readsLastWord: true },
  "--quoted-input": { hasQuotedInput: true },
  "-r": (text) => ({ repeats: text === "-1" ? Infinity : toInteger(text, "a number of repeats", 0) }),
  "-i": (text) => ({ intervalMs: toMilliseconds(text) }),
  "-e": { stopsAtError: true },
  "--eval": (scriptFile) => ({ mode: "eval", scriptFile }),
  "--scan": { mode: "scan" },
  "--pattern": (text) => ({ pattern: encodeUtf8(text) }),
  "--count": (text) => ({ scanCount: toInteger(text, "a count", 1) }),
  "--pipe": { mode: "pipe" },
  "--pipe-timeout": (text) => ({ pipeTimeoutMs: toMilliseconds(text) }),
  "--raw": { format: "raw" },
  "--no-raw": { format: "standard" },
  "--json": { format: "json" },
  "--csv": { format: "csv" },
  "--help": { mode: "help" },
  "--version": { mode: "version" },
  "-v": { mode: "version" },
};

function toWord(arg: string, isQuoted: boolean | undefined): string {
  // Node has replaced the bytes already, and sending the replacement would store something else than was meant.
  if (arg.includes("\ufffd")) throw new ClientError("An argument is not UTF-8. Give it with -x or --quoted-input");
  const words = isQuoted ? wordsOf(encodeUtf8(arg)) : [encodeUtf8(arg)];
  if (words?.length !== 1) throw new ClientError("With --quoted-input, each argument must be one quoted string");
  return words[0];
}

/** What follows the name is left out, since it may be a password. */
function unknownFlag(arg: string): ClientError {
  const name = arg.startsWith("--") ? arg.split("=")[0] : arg.slice(0, 2);
  if (name in FLAGS) return new ClientError(`Put a space after ${name}`);
  return new ClientError(`Unknown option ${name}. See redshank-cli --help`);
}

function checkCombination({ mode, words, readsLastWord, pattern, scanCount, followsRedirects }: Options): void {
  if ((mode === "scan" || mode === "pipe") && words.length > 0) throw new ClientError(`--${mode} takes no command`);
  if (mode !== "scan" && (pattern ?? scanCount) !== undefined)
    throw new ClientError("--pattern and --count go with --scan");
  if (mode === "pipe" && followsRedirects) throw new ClientError("--pipe cannot follow redirects");
  if (readsLastWord && mode !== "eval" && words.length === 0) throw new ClientError("-x needs a command");
}

/** Flags end where the command starts, so its arguments may begin with a dash. */
export function readOptions(args: readonly string[], isTerminal: boolean): Options {
  const options: Options = {
    host: "127.0.0.1",
    port: 6379,
    database: 0,
    connectTimeoutMs: 0,
    pipeTimeoutMs: 30_000,
    repeats: 1,
    intervalMs: 0,
    format: isTerminal ? "standard" : "raw",
    words: [],
  };
  const rest = args.length === 1 && args[0] === "-h" ? ["--help"] : [...args];
  while (rest[0]?.startsWith("-")) {
    const name = rest.shift() as string;
    const flag = FLAGS[name];
    if (flag === undefined) throw unknownFlag(name);
    if (typeof flag === "function" && rest.length === 0) throw new ClientError(`${name} needs a value`);
    const settings = typeof flag === "function" ? flag(rest.shift() as string) : flag;
    if (settings.mode && options.mode) throw new ClientError(`${name} does not go with --${options.mode}`);
    Object.assign(options, settings);
  }
  options.words = rest.map((arg) => toWord(arg, options.hasQuotedInput));
  checkCombination(options);
  return options;
}

export function targetOf(options: Options, environmentPassword: string | undefined): Target {
  const { host, port, path, user, database, protocol, format, connectTimeoutMs } = options;
  const password = options.password ?? (environmentPassword ? encodeUtf8(environmentPassword) : undefined);
  if (user !== undefined && password === undefined) throw new ClientError("--user needs a password");
  // Node would take either to mean this machine, and an unset shell variable would reach the wrong server.
  if (host === "" || path === "") throw new ClientError("The server's address is empty");
  return {
    endpoint: path === undefined ? { host, port } : { path },
    tls: tlsOptionsOf(options, ClientError),
    connectTimeoutMs,
    credentials: [user, password].filter((word) => word !== undefined),
    database,
    protocol: protocol ?? (format === "json" ? 3 : 2),
  };
}
