import type { Word } from "../../support/raw-client.ts";
import { isError, unordered } from "../agreement.ts";
import type { Difference, Draw, Rule, Sequence } from "../rule.ts";

/** Options that change no other command's reply. */
const SETTINGS: Record<string, Word[]> = {
  "maxmemory-samples": [1, 64, "5x", "+5", "05", ""],
  "tcp-keepalive": [0, 300, -1, 2 ** 31],
  "client-query-buffer-limit": ["1gb", "900M", "2000000kB", "1.5gb", "1 gb"],
  "latency-tracking": ["yes", "NO", "1", ""],
  "acl-pubsub-default": ["AllChannels", "resetchannels", "some"],
  "notify-keyspace-events": ["", "KEA", "Elg", "K$m", "Q", "g$lshzxetdE"],
  "client-output-buffer-limit": ["pubsub 1gb 2gb 3", "Replica 1gb 1gb 0", "normal 0 0", "master 0 0 0", "slave x 0 0"],
  databases: [17],
  nosuch: [1],
};

const setting: Sequence = (draw) => {
  const name = draw.pick(...Object.keys(SETTINGS));
  return [
    { make: () => ["CONFIG", "SET", name, draw.pick(...SETTINGS[name])], isFragile: true },
    { make: () => ["CONFIG", "GET", name], isFragile: true },
  ];
};

/** ACLs, client-side caching and clusters all rest on which words are keys. */
const keysOf: Sequence = (draw, anyRule) => {
  const words = ["COMMAND", "GETKEYSANDFLAGS", ...anyRule().make(draw)];
  // Flags were revised up to 7.4.
  return draw.has("7.4") ? [{ make: () => words, agree: unordered(), isFragile: true }] : [];
};

const name = (draw: Draw) => draw.pick("tern", "", "a b", "caf\xe9");

const connection: Sequence = (draw) => {
  const words = draw.pick<Word[]>(
    ["CLIENT", "SETNAME", name(draw)],
    ["CLIENT", draw.pick("GETNAME", "GETREDIR", "TRACKINGINFO", "UNPAUSE", "NOSUCH")],
    [
      "CLIENT",
      "KILL",
      ...draw.pick<Word[]>(["ID", 0], ["USER", "nobody"], ["TYPE", "other"], ["ADDR", "none"], ["none"]),
    ],
    ["CLIENT", "UNBLOCK", draw.pick<Word>(99_999, "one"), ...draw.maybe(draw.pick("ERROR", "TIMEOUT", "NOW"))],
    ["CLIENT", "PAUSE", ...draw.pick<Word[]>([-1], ["soon"], [0, "READ"])],
    // No wrong password here: behind other replies in a pipeline, Redis does not answer it.
    ["AUTH", ...draw.maybe("default", 0.6), "sesame"],
    ["HELLO", ...draw.pick<Word[]>([1], ["x"], [2, "NOSUCH"], [3, "AUTH", "default"])],
    ["ACL", ...draw.pick<Word[]>(["WHOAMI"], ["USERS"], ["DELUSER", "default"], ["GETUSER", "nobody"], ["GENPASS", 0])],
    ["PUBSUB", draw.pick("NUMSUB", "SHARDNUMSUB", "CHANNELS", "NUMPAT"), ...draw.maybe("news")],
    ["MEMORY", "USAGE", "missing", ...draw.maybe(["SAMPLES", draw.pick<Word>(0, -1, "all")])],
  );
  return [{ make: () => words, isFragile: true }];
};

export const rules: Rule[] = [];
export const sequences: Sequence[] = [setting, keysOf, keysOf, connection];

export const differences: Difference[] = [
  {
    reason: "Redis cannot name the key of a PFMERGE without sources, although it runs the command",
    applies: ([first, , name, , source], _ours, theirs) =>
      first === "COMMAND" && name === "PFMERGE" && source === undefined && isError(theirs),
  },
];
