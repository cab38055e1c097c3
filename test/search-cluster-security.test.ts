import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "node:tls";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createServer, type ServerOptions } from "../src/index.ts";
import { makeCertificates } from "./support/certificates.ts";
import { eventually } from "./support/deployment.ts";
import { RawClient } from "./support/raw-client.ts";
import { freePort } from "./support/server-process.ts";
import { error, words } from "./support/session.ts";

/** One on each of the two shards. */
const KEYS = ["item:{b}", "item:{a}"];
const SEARCH = words("FT.SEARCH shop lamp NOCONTENT SORTBY serial");
const dir = mkdtempSync(join(tmpdir(), "redshank-"));

beforeAll(() => makeCertificates(dir));
afterAll(() => rmSync(dir, { recursive: true }));

async function startShards(config: ServerOptions["config"], hasTls = false) {
  const nodes = [];
  for (const [i, key] of KEYS.entries()) {
    const [busPort, tlsPort] = [await freePort(), hasTls ? await freePort() : 0];
    const server = await createServer({
      config: { "cluster-enabled": true, "cluster-port": busPort, "tls-port": tlsPort, ...config },
    });
    onTestFinished(() => server.close());
    await server.call("CLUSTER", "ADDSLOTSRANGE", 8192 * i, 8192 * i + 8191);
    for (const other of nodes) await server.call("CLUSTER", "MEET", "127.0.0.1", other.port, other.busPort);
    nodes.push({ server, key, busPort, port: tlsPort || server.port });
  }
  for (const [serial, { server, key }] of nodes.entries()) {
    await eventually("the cluster is up", async () => `${await server.call("CLUSTER", "INFO")}`.includes("state:ok"));
    await server.call("HSET", key, "title", "lamp", "serial", serial);
  }
  return nodes;
}

async function logIn(client: RawClient, ...credentials: string[]): Promise<RawClient> {
  onTestFinished(() => client.close());
  expect(await client.call("AUTH", ...credentials)).toBe("OK");
  return client;
}

async function expectWholeAnswers(client: RawClient): Promise<void> {
  expect(await client.call(...words("FT.CREATE shop PREFIX 1 item: SCHEMA title TEXT serial NUMERIC"))).toBe("OK");
  expect(await client.call(...SEARCH)).toEqual([2, ...KEYS]);
  expect(await client.call(...words("FT.AGGREGATE shop * GROUPBY 0 REDUCE COUNT 0 AS n"))).toEqual([1, ["n", "2"]]);
}

test("shards log in with requirepass, and go on after it changes", async () => {
  const nodes = await startShards({ requirepass: "first" });
  const client = await logIn(await RawClient.connect(nodes[0].port), "first");
  await expectWholeAnswers(client);
  await nodes[0].server.call("CONFIG", "SET", "requirepass", "second");
  expect(await client.call(...SEARCH)).toEqual(
    error(`127.0.0.1:${nodes[1].port} refused this node's login: WRONGPASS`),
  );
  await nodes[1].server.call("CONFIG", "SET", "requirepass", "second");
  expect(await client.call(...SEARCH)).toEqual([2, ...KEYS]);
});

test("shards log in as masteruser, and answer a user with few keys whom only one node knows", async () => {
  const nodes = await startShards({ masteruser: "node", masterauth: "sesame" });
  for (const { server } of nodes) {
    await server.call(...words("ACL SETUSER node on >sesame ~* +@all -@dangerous +_ft.shard"));
    await server.call(...words("ACL SETUSER default off"));
  }
  await nodes[1].server.call(...words("ACL SETUSER clerk on >pw %R~item:* +@all -@admin"));
  const clerk = await logIn(await RawClient.connect(nodes[1].port), "clerk", "pw");
  await expectWholeAnswers(clerk);
  expect(await clerk.call(...words("FT.DROPINDEX shop DD"))).toEqual(error("NOPERM"));
  await nodes[1].server.call(...words("ACL SETUSER clerk resetkeys ~item:{a}*"));
  expect(await clerk.call(...SEARCH)).toEqual(error("NOPERM"));
});

test("a login that failed is tried again, also where the default user needs none", async () => {
  const nodes = await startShards({ masteruser: "node", masterauth: "sesame" });
  for (const { server } of nodes) await server.call(...words("ACL SETUSER default -_ft.shard"));
  const client = await RawClient.connect(nodes[0].port);
  onTestFinished(() => client.close());
  expect(await client.call(...SEARCH)).toEqual(error("WRONGPASS"));
  for (const { server } of nodes) await server.call(...words("ACL SETUSER node on >sesame ~* +@all"));
  await expectWholeAnswers(client);
});

test("shards ask each other over TLS", async () => {
  const [cert, key, ca] = ["server.crt", "server.key", "ca.crt"].map((name) => join(dir, name));
  const files = { "tls-cert-file": cert, "tls-key-file": key, "tls-ca-cert-file": ca };
  const nodes = await startShards({ ...files, "tls-cluster": true, requirepass: "sesame" }, true);
  const keys = { cert: readFileSync(cert), key: readFileSync(key), ca: readFileSync(ca) };
  const client = await logIn(new RawClient(connect({ host: "127.0.0.1", port: nodes[0].port, ...keys })), "sesame");
  await expectWholeAnswers(client);
  expect(await nodes[1].server.call("CLIENT", "LIST")).toMatch(
    new RegExp(`laddr=127.0.0.1:${nodes[1].port} .*_ft.shard`),
  );
});
