import { execFile } from "node:child_process";
import { once } from "node:events";
import { type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { WebSocket } from "ws";
import { createServer } from "../src/index.ts";
import { startConsole } from "./support/console.ts";
import { encodeCommand } from "./support/raw-client.ts";
import { freePort, REDSHANK, ServerProcess } from "./support/server-process.ts";

async function get(url: string, headers: OutgoingHttpHeaders = {}, body?: string) {
  const sent = request(url, { headers, method: body ? "POST" : "GET", agent: false }).end(body);
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

async function openSocket(origin: string, headers: Record<string, string> = { origin }) {
  const socket = new WebSocket(`${origin}/resp`, { headers });
  await once(socket, "open");
  async function call(...words: string[]): Promise<string> {
    socket.send(encodeCommand(words));
    return String((await once(socket, "message"))[0]);
  }
  return { socket, call };
}

const basic = (credentials: string) => ({ authorization: `Basic ${btoa(credentials)}` });

test("the executable serves the page on loopback, under a strict policy", async ({ onTestFinished }) => {
  const port = await freePort();
  const server = await ServerProcess.start(REDSHANK, ["--console-port", `${port}`]);
  onTestFinished(() => server.stop());
  const page = await get(`http://127.0.0.1:${port}/`, { host: "localhost:1234" });
  expect(page.body).toContain("/app.js");
  expect(page.headers["content-security-policy"]).toMatch(
    /default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect(server.log).toContain(`The console is at http://127.0.0.1:${port}`);
});

test("foreign hosts and origins, bodies and other paths are refused", async () => {
  const { origin, consolePort } = await startConsole();
  const foreign: Record<string, string>[] = [
    { host: `example.test:${consolePort}` },
    { host: "localhost.example.test" },
    { origin: "http://example.test" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
  ];
  for (const headers of foreign) {
    for (const path of ["/", "/metrics"]) expect((await get(origin + path, headers)).status).toBe(403);
    await expect(openSocket(origin, headers)).rejects.toThrow("403");
  }
  expect((await get(origin, {}, "body")).status).toBe(413);
  expect((await get(`${origin}/index.cjs`)).status).toBe(404);
});

test("a session is an ordinary client, with its user's rights", async () => {
  const { server, origin } = await startConsole({ requirepass: "secret" });
  await server.call("ACL", "SETUSER", "reader", "on", ">pw", "~public:*", "+get");
  const { socket, call } = await openSocket(origin);
  expect(await call("GET", "public:a")).toMatch(/^-NOAUTH/);
  expect(await call("AUTH", "reader", "pw")).toBe("+OK\r\n");
  expect(await call("GET", "public:a")).toBe("$-1\r\n");
  expect(await call("GET", "private")).toMatch(/^-NOPERM/);
  await Promise.all([once(socket, "close"), server.call("ACL", "DELUSER", "reader")]);
});

test("messages and sessions are bounded", async () => {
  const { server, origin } = await startConsole();
  const sessions = await Promise.all(Array.from({ length: 64 }, () => openSocket(origin)));
  await expect(openSocket(origin)).rejects.toThrow("503");
  sessions[0].socket.send(Buffer.alloc(64 * 1024 + 1));
  await once(sessions[0].socket, "close");
  await expect.poll(() => server.call("INFO", "clients")).toContain("connected_clients:64\r");
  expect(await (await openSocket(origin)).call("PING")).toBe("+PONG\r\n");
});

test("each instance's metrics are its own figures", async () => {
  const [busy, idle] = [await startConsole(), await startConsole()];
  await busy.server.call("SET", "a", "1", "EX", 100);
  for (const key of ["a", "a", "b"]) await busy.server.call("GET", key);
  await get(`${busy.origin}/metrics`);
  const { body, headers } = await get(`${busy.origin}/metrics`);
  expect(headers["content-type"]).toContain("version=0.0.4");
  expect(body.split("\n")).toEqual(
    expect.arrayContaining([
      "# TYPE redis_keyspace_hits_total counter",
      "redis_keyspace_hits_total 2",
      "redis_keyspace_misses_total 1",
      'redis_commands_total{cmd="get"} 3',
      'redis_db_keys_expiring{db="db0"} 1',
      "redis_connected_clients 2",
      "redis_blocked_clients 0",
    ]),
  );
  expect(body).not.toContain("redis_master_link_up");
  expect((await get(`${idle.origin}/metrics`)).body).toContain("\nredis_keyspace_hits_total 0\n");
});

test("metrics need a user who may run INFO once the default user has a password", async () => {
  const { server, origin } = await startConsole({ requirepass: "secret" });
  await server.call("ACL", "SETUSER", "scraper", "on", ">p:w", "+info");
  await server.call("ACL", "SETUSER", "other", "on", ">pw", "+get");
  const logins = [{}, ...["default:wrong", "other:pw", ":secret", "scraper:p:w"].map(basic)];
  const replies = await Promise.all(logins.map((headers) => get(`${origin}/metrics`, headers)));
  expect(replies.map(({ status }) => status)).toEqual([401, 401, 403, 200, 200]);
  expect(replies.map(({ body }) => body.includes("redis_up"))).toEqual([false, false, false, true, true]);
});

test("a console port that is taken stops the start, and frees the other port", async () => {
  const { consolePort } = await startConsole();
  const port = await freePort();
  await expect(createServer({ port, config: { "console-port": consolePort } })).rejects.toThrow("console-port");
  await (await createServer({ port })).close();
});

test("the console is loaded only when asked for, changes no global, and leaves no handle open", async () => {
  const program = `
    const { createServer } = require("./dist/index.cjs");
    const isLoaded = () => Object.keys(require.cache).some((path) => /console-server|hono|prom-client/.test(path));
    (async () => {
      await (await createServer()).close();
      const [wasLoaded, { Response }, port] = [isLoaded(), globalThis, ${await freePort()}];
      const server = await createServer({ config: { "console-port": port } });
      const socket = new (require("ws"))("ws://127.0.0.1:" + port + "/resp");
      await new Promise((opened) => socket.on("open", opened));
      socket.send("BLPOP never 0\\r\\n");
      require("net").connect(port, "127.0.0.1").on("error", () => {}).write("GET / HT");
      await new Promise((done) => require("http").get("http://127.0.0.1:" + port + "/metrics", (reply) => reply.resume().on("end", done)));
      await server.close();
      console.log(wasLoaded, isLoaded(), Response === globalThis.Response);
    })();`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", program], { timeout: 60_000 });
  expect(stdout).toBe("false true true\n");
});
