/** Reading a typed command, and writing a reply, in redis-cli's manner. */
import { precedesSecret } from "../../../cli/client/traits.ts";
import { type Bytes, fromEscaped, fromText, quote, toDisplay } from "../bytes.ts";
import { formatCount } from "../format.ts";
import { Literal, type Reply, ReplyError } from "../resp.ts";

const WORD = /[ \t\r\n]*([^ \t\r\n"']*)(?:"((?:\\.|[^"\\])*)"|'((?:\\'|\\(?!')|[^'\\])*)')?(?=[ \t\r\n]|$)/gsy;
const MAX_LINES = 1000;
const MAX_STRING_BYTES = 64 * 1024;

export function splitLine(line: string): Bytes[] {
  const matches = [...line.matchAll(WORD)];
  if (matches.reduce((length, [text]) => length + text.length, 0) < line.length)
    throw new Error("A quote is not closed, or is closed inside a word.");
  return matches
    .filter(([, bare, double, single]) => bare !== "" || double !== undefined || single !== undefined)
    .map(
      ([, bare, double = "", single = ""]) =>
        fromText(bare + single.replaceAll("\\'", "'")) + fromEscaped(double, true),
    );
}

export function joinWords(words: readonly Bytes[]): string {
  return words.map((word) => (/^[!#-&(-[\]-~]+$/.test(word) ? word : quote(word))).join(" ");
}

/** Each pattern is for a command's first two words. */
const DANGERS: [RegExp, string][] = [
  [/^FLUSHALL /, "It deletes every key in every database."],
  [/^FLUSHDB /, "It deletes every key in this database."],
  [/^(DEL|DELEX|UNLINK|GETDEL|MIGRATE) /, "It deletes keys."],
  [/^(RENAME|RESTORE|SWAPDB|\w+STORE) /, "It can replace keys that exist."],
  [
    /^(HDEL|HGETDEL|SREM|ZREM\w*|LREM|LTRIM|XDEL\w*|XACKDEL|XTRIM|XGROUP (DESTROY|DELCONSUMER)$|JSON\.(DEL|FORGET|CLEAR|ARRTRIM) )/,
    "It removes data from a key.",
  ],
  [
    /^(FT\.(DROP\w*) |\w+\.(DEL|RESET) |(SCRIPT|FUNCTION) (FLUSH|DELETE|RESTORE)$)/,
    "It discards something that the server holds.",
  ],
  [/^(EVAL|EVALSHA|FCALL) /, "A script can change or delete any key."],
  [/^SHUTDOWN /, "It stops the server, and this console with it."],
  [/^(REPLICAOF|SLAVEOF|FAILOVER) /, "It changes the server's role, which can replace all its data."],
  [
    /^(CLUSTER (RESET|FORGET|FLUSHSLOTS|DELSLOTS\w*|SETSLOT|FAILOVER|REPLICATE)|SENTINEL (REMOVE|RESET|FAILOVER))$/,
    "It changes which servers hold the data.",
  ],
  [/^(ACL (SETUSER|DELUSER|LOAD)|CLIENT (KILL|PAUSE))$/, "It can cut other clients off."],
  [
    /^(CONFIG (SET|REWRITE|RESETSTAT)$|(SLOWLOG|LATENCY) RESET$|MODULE (UN)?LOAD|DEBUG )/,
    "It changes the server for every client.",
  ],
  [/^KEYS /, "Every other client waits while it lists the keys. SCAN does not make them."],
];

/** Why a command should be confirmed, if it should. */
export function dangerOf(words: readonly Bytes[]): string | undefined {
  const [name, second = "", ...rest] = words.map((word) => word.toUpperCase());
  const expiresAtOnce = /^H?P?EXPIRE$/.test(name) && Number(rest[0]) <= 0;
  if (expiresAtOnce) return "A time that is not in the future deletes at once.";
  if (name === "COPY" && rest.includes("REPLACE")) return "It can replace a key that exists.";
  return DANGERS.find(([pattern]) => pattern.test(`${name} ${second}`))?.[1];
}

/** As a command is echoed: what may be a password is left out. */
export function echoOf(words: readonly Bytes[]): string {
  const secretStart = words.findIndex(precedesSecret) + 1;
  return secretStart > 0 && secretStart < words.length
    ? `${joinWords(words.slice(0, secretStart))} (hidden)`
    : joinWords(words);
}

function* linesOf(reply: Reply): Generator<string> {
  if (!Array.isArray(reply)) {
    yield formatScalar(reply);
    return;
  }
  if (reply.length === 0) yield "(empty array)";
  const width = String(reply.length).length + 2;
  for (const [index, element] of reply.entries()) {
    let label = `${index + 1}) `;
    for (const line of linesOf(element)) {
      yield label.padStart(width) + line;
      label = "";
    }
  }
}

function formatScalar(reply: Exclude<Reply, Reply[]>): string {
  if (reply === null) return "(nil)";
  if (typeof reply === "number") return `(integer) ${reply}`;
  if (reply instanceof ReplyError) return `(error) ${toDisplay(reply.message)}`;
  if (reply instanceof Literal) return toDisplay(reply.text.replaceAll("\r\n", "\n"));
  if (reply.length <= MAX_STRING_BYTES) return quote(reply);
  return `${quote(reply.slice(0, MAX_STRING_BYTES))}… (${formatCount(reply.length)} bytes in all)`;
}

export function formatReply(reply: Reply): string {
  const lines: string[] = [];
  let length = 0;
  for (const line of linesOf(reply)) {
    if (lines.length === MAX_LINES || length > 4 * MAX_STRING_BYTES)
      return `${lines.join("\n")}\n… (the rest is not shown)`;
    lines.push(line);
    length += line.length;
  }
  return lines.join("\n");
}
