/** A replica before primaries that are scripted: old ones, slow ones and broken ones. */
import { describe, expect, test } from "vitest";
import { sha1Hex } from "../src/scripting/redis-api.ts";
import { encodeCommand, type Word } from "./support/raw-client.ts";
import { requestSnapshot } from "./support/rdb.ts";
import { eventually, HOST, SCRIPTED_ID, startMember, startScriptedPrimary, untilLink } from "./support/replication.ts";
import { words } from "./support/session.ts";
import { runAll } from "./support/specimens.ts";

const MARK = "m".repeat(40);

async function rdbOf(lines: string[], aux = {}): Promise<Buffer> {
  const { client, server } = await startMember();
  await runAll(client, lines.map(words));
  return requestSnapshot(server.engine, () => aux).ended;
}

async function startReplica(config = {}) {
  const [replica, primary] = [await startMember(config), await startScriptedPrimary()];
  await runAll(replica.client, [words("SET old 1"), ["REPLICAOF", HOST, primary.port]]);
  return { replica, primary, link: await primary.accept() };
}

async function startSynced(config = {}, aux = {}) {
  const started = await startReplica(config);
  started.link.sendSnapshot(await rdbOf(["SET text a"], aux), 1000);
  await untilLink(started.replica, "up");
  return started;
}

describe("a snapshot", () => {
  test("takes effect only once it has arrived whole, in pieces of any size", async () => {
    const { replica, link } = await startReplica();
    const rdb = (await rdbOf(["SET new 1"], { "repl-stream-db": 2 })).toString("latin1");
    const bytes = `\n\n+FULLRESYNC ${SCRIPTED_ID} 7\r\n\n$EOF:${MARK}\r\n${rdb}${MARK}`;
    const { stats } = replica.server.engine;
    expect(link.psync).toEqual(["?", "-1"]);
    for (let at = 0; at < bytes.length - 1; at += 7) {
      const end = Math.min(at + 7, bytes.length - 1);
      link.write(bytes.slice(at, end));
      await eventually(() => stats.replicationInputBytes).toBe(end);
    }
    expect(await replica.run("KEYS *")).toEqual(["old"]);
    expect(await replica.info()).toMatchObject({ master_sync_in_progress: "1", master_link_down_since_seconds: "-1" });
    link.write(bytes.slice(-1));
    await eventually(() => link.acknowledged).toContain(7);
    expect(await replica.run("KEYS *")).toEqual(["new"]);
    link.send(words("SET there 1"));
    await eventually(replica.info).toHaveProperty("db2");
  });

  test.each<[string, (rdb: string) => string, string]>([
    ["is cut off", (rdb) => `$${rdb.length}\r\n${rdb.slice(0, -9)}`, "closed"],
    ["is shorter than its length", (rdb) => `$${rdb.length + 1}\r\n${rdb}*`, "shorter"],
    ["is longer than its length", (rdb) => `$${rdb.length - 1}\r\n${rdb}`, "offset"],
    ["is damaged", (rdb) => `$${rdb.length}\r\n${rdb.replace("new", "NEW")}`, "checksum"],
    ["is of a later version", (rdb) => `$${rdb.length}\r\n${rdb.replace(/00\d\d/, "0099")}`, "version is 99"],
    ["has the wrong mark", (rdb) => `$EOF:${MARK}\r\n${rdb}${"x".repeat(40)}`, "mark"],
    ["never comes", () => "-ERR no memory\r\n", "ERR no memory"],
  ])("that %s leaves the old data", async (_, frame, reason) => {
    const { replica, link, primary } = await startReplica();
    link.write(`+FULLRESYNC ${SCRIPTED_ID} 0\r\n${frame((await rdbOf(["SET new 1"])).toString("latin1"))}`);
    if (reason === "closed") link.socket.end();
    expect((await primary.accept()).psync).toEqual(["?", "-1"]);
    expect((await replica.info()).master_link_error).toContain(reason);
    expect(await replica.run("KEYS *")).toEqual(["old"]);
  });
});

describe("the stream", () => {
  test("counts a transaction only once it has run, and asks for it again if it is cut off", async () => {
    const { replica, link, primary } = await startSynced();
    const offset = 1000 + link.send(words("SET n 1"));
    const transaction = [["MULTI"], words("SELECT 1"), words("INCR n")];
    const readOffset = offset + link.send(...transaction);
    await eventually(replica.info).toMatchObject({ slave_read_repl_offset: `${readOffset}` });
    await eventually(() => link.acknowledged.at(-1)).toBe(offset);
    link.socket.end();
    const next = await primary.accept();
    expect(next.psync).toEqual([SCRIPTED_ID, `${offset + 1}`]);
    next.write("+CONTINUE\r\n");
    const end = offset + next.send(words("INCR n"), ...transaction, ["EXEC"], words("REPLCONF GETACK *"));
    await eventually(() => next.acknowledged.at(-1)).toBe(end);
    expect([await replica.run("GET n"), (await replica.info()).db1]).toEqual(["2", expect.stringMatching(/^keys=1,/)]);
  });

  test("may have what older and newer versions of Redis send", async () => {
    const script = "redis.call('INCR','by-script') return redis.call('NOSUCH')";
    const { replica, link } = await startSynced({ "proto-max-bulk-len": "1mb" }, { lua: script });
    const length = link.send(
      ["EVALSHA", sha1Hex(script), 0],
      ...[
        "PING",
        "SETEX a 100 v",
        "SET b v EX 100 NX",
        "EXPIRE b 200",
        "HMSET h f v",
        "BRPOPLPUSH none other 0",
        "XADD s MAXLEN = 1 LIMIT 5 1-1 f v",
        "XTRIM s MINID = 0-1 LIMIT 5",
        "SETRANGE long 2000000 x",
        "SETBIT long 20000000 1",
        "HSETEX h PXAT 4102444800000 FIELDS 1 g v",
        "XDELEX s KEEPREF IDS 1 1-1",
        "UNLINK a",
        "SCRIPT FLUSH",
      ].map(words),
    );
    await eventually(() => link.acknowledged.at(-1)).toBe(1000 + length);
    expect([await replica.run("GET by-script"), await replica.run("TTL b")]).toEqual(["1", 200]);
  });

  const commands = (...lines: Word[][]) => lines.map(encodeCommand).join("");

  test.each([
    ["an unknown command", commands(words("VADD k v")), "'VADD' is unknown"],
    ["one that fails", commands(words("LPUSH text v")), "WRONGTYPE"],
    ["one that fails in a transaction", commands(["MULTI"], words("SET half 1"), words("INCR text"), ["EXEC"]), "incr"],
    ["a script that is missing", commands(["EVALSHA", "0".repeat(40), 0]), "NOSCRIPT"],
    ["a database that is missing", commands(words("SELECT 16")), "out of range"],
    ["a command that is no write", commands(words("SHUTDOWN NOSAVE")), "does not belong"],
    ["a wrong length", "*1\r\n$2\r\nPING\r\n", "malformed"],
    ["noise", "noise\r\n", "no command starts here"],
  ])("with %s is neither acknowledged nor continued", async (_, bytes, reason) => {
    const { replica, link, primary } = await startSynced();
    const good = commands(words("SET before 1"));
    link.write(good + bytes + commands(words("SET after 1")));
    const next = await primary.accept();
    expect(next.psync).toEqual(["?", "-1"]);
    expect(Math.max(...link.acknowledged)).toBeLessThanOrEqual(1000 + good.length);
    expect(await replica.info()).toMatchObject({
      master_link_status: "down",
      master_link_error: expect.stringContaining(reason),
      slave_repl_offset: `${1000 + good.length}`,
      unexpected_error_replies: "1",
    });
    expect(await replica.run("MGET before after")).toEqual(["1", null]);
    await replica.run("REPLICAOF NO ONE");
    expect((await replica.info()).master_replid2).toBe("0".repeat(40));
  });

  test("starts in a whole database, whatever number the snapshot gives", async () => {
    const { replica, link } = await startSynced({}, { "repl-stream-db": "1.5" });
    link.send(words("SET there 1"));
    await eventually(replica.info).toHaveProperty("db1");
  });

  test("that cannot be applied stops a replica that is told to panic", async () => {
    const { replica, link } = await startSynced({ "propagation-error-behavior": "panic-on-replicas" });
    link.send(words("LPUSH text v"));
    await replica.client.closed;
    expect(replica.server.engine.isStopped).toBe(true);
  });
});
