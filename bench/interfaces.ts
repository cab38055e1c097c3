/**
 * The same GETs and SETs through each interface, with few and many clients, and with the log on. Memcached is a peer too,
 * if it is installed. Usage: npm run bench:interfaces -- [--peer PATH] [--rounds N] [PATTERN ...]
 */
import { spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as connectTls } from "node:tls";
import { makeCertificates } from "../test/support/certificates.ts";
import { freePort } from "../test/support/server-process.ts";
import { Contestant, cpuNsOf, isChosen, PEER_NAME, ROUNDS, SERVER_CORE } from "./support/contestants.ts";
import { table } from "./support/report.ts";
import { filler } from "./sweep/cases.ts";
import { cpuPerBatch, drive, openAll, type Runner, type Script } from "./sweep/driver.ts";
import { batchesOf, type Subject, scriptOf } from "./sweep/scripts.ts";

const KEYS = 200_000;
const DATA_BYTES = 64_000_000;
const LINES = ["GET K", "SET K V"];

interface Setting {
  readonly way: "TCP" | "Unix socket" | "TLS" | "TCP, everysec" | "TCP, always";
  readonly clients: number;
  readonly depth: number;
  readonly size: number;
}

const SETTINGS: Setting[] = [
  ...[1, 50, 5000].flatMap((clients) => [1, 16].map((depth) => ({ way: "TCP" as const, clients, depth, size: 32 }))),
  ...[8, 1024].map((size) => ({ way: "TCP" as const, clients: 50, depth: 64, size })),
  ...(["Unix socket", "TLS", "TCP, everysec", "TCP, always"] as const).flatMap((way) => [
    { way, clients: 50, depth: 1, size: 32 },
    { way, clients: 50, depth: 16, size: 32 },
    { way, clients: 8, depth: 1, size: 65_536 },
  ]),
];

const nameOf = ({ way, clients, depth, size }: Setting): string =>
  `${way}, ${clients} clients, depth ${depth}, ${size} B`;
const subjectOf = ({ size }: Setting): Subject => ({
  prefix: "key",
  keyCount: Math.min(KEYS, Math.floor(DATA_BYTES / size)),
  size,
});

async function start(who: "redshank" | "peer", setting: Setting): Promise<[Contestant, Socket[]]> {
  const { way, clients } = setting;
  // Redis rewrites its log in a child process, whose time would not be counted.
  const noRewrites = ["--auto-aof-rewrite-percentage", "0"];
  const log = way.startsWith("TCP, ") ? ["--appendonly", "yes", "--appendfsync", way.slice(5), ...noRewrites] : [];
  const contestant = await Contestant.start(who, ["--unixsocket", "server.sock", ...log]);
  const { port, dir } = contestant.server;
  const { keyCount, size } = subjectOf(setting);
  await contestant.load(keyCount, (i) => ["SET", `key:${i}`, filler(size)]);
  if (way === "Unix socket") return [contestant, await openAll(clients, () => connect(join(dir, "server.sock")))];
  if (way !== "TLS") return [contestant, await openAll(clients, () => connect(port, "127.0.0.1"))];
  makeCertificates(dir);
  const tlsPort = await freePort();
  const files = ["tls-cert-file", join(dir, "server.crt"), "tls-key-file", join(dir, "server.key")];
  await contestant.client.call("CONFIG", "SET", "tls-port", tlsPort, "tls-auth-clients", "no", ...files);
  const ca = readFileSync(join(dir, "ca.crt"));
  return [
    contestant,
    await openAll(clients, () => connectTls({ port: tlsPort, host: "127.0.0.1", ca }), "secureConnect"),
  ];
}

/** In memcached's text protocol, with a reply to each request as in RESP. */
function memcachedScript(commands: readonly string[][][]): Script {
  const encode = ([name, key, value]: string[]) =>
    name === "GET" ? `get ${key}\r\n` : `set ${key} 0 0 ${value.length}\r\n${value}\r\n`;
  return { batches: commands.map((batch) => Buffer.from(`${batch.map(encode).join("")}mn\r\n`)), marker: "MN\r\n" };
}

async function withMemcached(
  setting: Setting,
  use: (runnerOf: ((line: string) => Runner) | undefined) => Promise<void>,
) {
  if (setting.way !== "TCP" || spawnSync("memcached", ["-V"]).error) return use(undefined);
  const port = await freePort();
  const options = ["-l", "127.0.0.1", "-p", `${port}`, "-t", "1", "-m", "1024", "-c", "10000", "-u", "nobody"];
  const child = spawn("taskset", ["-c", SERVER_CORE, "memcached", ...options]);
  await sleep(300);
  const sockets = await openAll(setting.clients, () => connect(port, "127.0.0.1"));
  try {
    const subject = subjectOf(setting);
    const all = Array.from({ length: subject.keyCount }, (_, i) => ["SET", `key:${i}`, filler(subject.size)]);
    await drive(sockets.slice(0, 1), memcachedScript([all]), 0);
    await use((line) => ({
      sockets,
      script: memcachedScript(batchesOf(line, subject, setting.depth)),
      cpuNs: () => cpuNsOf(child.pid as number),
    }));
  } finally {
    for (const socket of sockets) socket.destroy();
    child.kill();
  }
}

console.log(`Server CPU in ns a request, the best of ${ROUNDS} rounds. A ratio above 1 favours Redshank.\n`);
const row = table("Setting", "Command", "Redshank", PEER_NAME, "Ratio", "memcached", "Ratio");
for (const setting of SETTINGS.filter((each) => isChosen(nameOf(each)))) {
  const started = [await start("redshank", setting), await start("peer", setting)];
  await withMemcached(setting, async (memcached) => {
    for (const line of setting.way.startsWith("TCP, ") ? LINES.slice(1) : LINES) {
      const script = scriptOf(line, subjectOf(setting), setting.depth);
      const runners: Runner[] = started.map(([each, sockets]) => ({ sockets, script, cpuNs: () => each.cpuNs() }));
      await drive(runners[0].sockets, script, 1000);
      const [ours, ...others] = await cpuPerBatch([...runners, ...(memcached ? [memcached(line)] : [])], ROUNDS);
      const cells = others.flatMap((ns) => [ns / setting.depth, (ns / ours).toFixed(2)]);
      row(nameOf(setting), line.slice(0, 3), ours / setting.depth, ...cells);
    }
  });
  for (const [contestant, sockets] of started) {
    for (const socket of sockets) socket.destroy();
    await contestant.stop();
  }
}
