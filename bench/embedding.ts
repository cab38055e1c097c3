/** Usage: npm run bench:embedding. It installs the two peers into a temporary folder. */
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { median, table } from "./support/report.ts";

const PROCESSES = 15;
const FURTHER_SERVERS = 50;
const CYCLES = 1000;
const WARM_UP_ROUNDS = 5;
const CALL_PAIRS = 20_000;

/** Each is the body of an async function that starts one and returns how to close it. */
const STARTS = {
  Redshank: `const server = await (await import("redshank")).createServer(); return () => server.close();`,
  "js-redis-server": `const server = await (await import("js-redis-server")).createRedisMock(); return () => server.close();`,
  "ioredis-mock, which has no socket": `const { default: Mock } = await import("ioredis-mock");
    const client = new Mock({ port: 7000 + count++ }); return () => client.disconnect();`,
};

/** Each is the body of an async function that returns an object with `set` and `get`. */
const CALLERS = {
  "server.call": `const server = await (await import("redshank")).createServer();
    return { set: (key, value) => server.call("SET", key, value), get: (key) => server.call("GET", key) };`,
  "ioredis to the same process": `const server = await (await import("redshank")).createServer();
    return new (await import("ioredis")).default(server.url);`,
  "ioredis-mock": `return new (await import("ioredis-mock")).default();`,
};

// Set at launch, a V8 flag would void the code cache of Node's own modules, and slow the first start.
const PRELUDE = `
  let count = 0;
  const settle = async () => {
    process.getBuiltinModule("v8").setFlagsFromString("--expose-gc");
    const gc = process.getBuiltinModule("vm").runInNewContext("gc");
    for (let i = 0; i < 3; i++) { await new Promise((done) => setTimeout(done, 20)); gc(); }
  };
  const timed = async (action) => { const startMs = performance.now(); await action(); return performance.now() - startMs; };`;

const dir = mkdtempSync(join(tmpdir(), "redshank-"));
const run = (program: string): number[] =>
  JSON.parse(
    execFileSync(process.execPath, ["--input-type=module", "-e", PRELUDE + program], {
      cwd: dir,
      encoding: "utf8",
    }),
  );

try {
  execFileSync("npm", ["install", "--prefix", dir, "--ignore-scripts", "js-redis-server", "ioredis-mock", "ioredis@5"]);
  symlinkSync(fileURLToPath(new URL("..", import.meta.url)), join(dir, "node_modules/redshank"));

  const row = table("", "Import and first start, ms", "Each further start, ms", "Each further one, resident MB");
  for (const [name, body] of Object.entries(STARTS)) {
    const program = `const start = async () => { ${body} };
      const firstMs = await timed(start);
      await settle();
      const before = process.memoryUsage.rss();
      const furtherMs = await timed(async () => { for (let i = 0; i < ${FURTHER_SERVERS}; i++) await start(); });
      await settle();
      console.log(JSON.stringify([firstMs, furtherMs / ${FURTHER_SERVERS}, (process.memoryUsage.rss() - before) / ${FURTHER_SERVERS}e6]));
      process.exit();`;
    const rounds = Array.from({ length: PROCESSES }, () => run(program));
    row(name, ...[0, 1, 2].map((column) => median(rounds.map((round) => round[column])).toFixed(column === 0 ? 0 : 2)));
  }

  console.log();
  const callRow = table("SET and GET, each awaited", "32 B, µs a command", "64 KB");
  for (const [name, body] of Object.entries(CALLERS)) {
    const micros = run(`const client = await (async () => { ${body} })();
      const pairs = (value) => timed(async () => {
        for (let i = 0; i < ${CALL_PAIRS}; i++) { await client.set("key:" + i % 1000, value); await client.get("key:" + i % 1000); }
      });
      await pairs("warm-up");
      console.log(JSON.stringify([await pairs("v".repeat(32)), await pairs("v".repeat(65536))].map((ms) => ms * 500 / ${CALL_PAIRS})));
      process.exit();`);
    callRow(name, ...micros.map((each) => each.toFixed(1)));
  }

  const [heapKb, bufferKb, residentMb, handles] = run(`
    import { readdirSync } from "node:fs";
    import { connect } from "node:net";
    import { createServer } from "redshank";
    async function cycles() {
      for (let i = 0; i < ${CYCLES}; i++) {
        const server = await createServer();
        await server.call("EVAL", "redis.call('hset', 'h', 'f', 1) redis.call('expire', 'h', 100)", 0);
        const socket = connect(server.port).on("error", () => {});
        await new Promise((done) => socket.once("data", done).write("PING\\r\\nBLPOP queue 100\\r\\n"));
        await server.close();
      }
      await settle();
      const { heapUsed, external, rss } = process.memoryUsage();
      return [heapUsed / 1e3, external / 1e3, rss / 1e6, readdirSync("/proc/self/fd").length];
    }
    // V8 goes on compiling for some thousand cycles, and its code is on the heap too.
    for (let round = 1; round < ${WARM_UP_ROUNDS}; round++) await cycles();
    const warm = await cycles();
    console.log(JSON.stringify((await cycles()).map((figure, i) => Math.round(figure - warm[i]))));`);
  console.log(
    `\nAfter ${WARM_UP_ROUNDS * CYCLES} cycles of create, use and close, ${CYCLES} more add ${heapKb} KB of heap, ${bufferKb} KB of buffers,`,
  );
  console.log(`${residentMb} MB resident and ${handles} descriptors.`);
} finally {
  rmSync(dir, { recursive: true, force: true });
}
