import type { Browser, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createServer, type ServerOptions } from "../src/index.ts";
import { HAS_BROWSER, launchBrowser } from "./support/browser.ts";
import { startConsole } from "./support/console.ts";

const binary = (text: string) => Buffer.from(text, "latin1");

describe.skipIf(!HAS_BROWSER)("the console's page", () => {
  let browser: Browser;
  let page: Page;
  /** Script errors, and what the browser logs when the content security policy is broken. */
  const faults: string[] = [];

  beforeAll(async () => {
    browser = await launchBrowser();
    page = await browser.newPage({ viewport: { width: 1100, height: 600 } });
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => faults.push(message.text()));
  });
  afterAll(() => browser.close());

  async function start(config?: ServerOptions["config"]) {
    const { server, origin } = await startConsole(config);
    onTestFinished(async () => {
      await page.goto("about:blank");
      expect(faults.splice(0)).toEqual([]);
    });
    return { server, visit: (view = "keys") => page.goto(`${origin}/#${view}`) };
  }

  const label = (name: string) => page.getByLabel(name, { exact: true });
  const see = (text: string | RegExp) => page.getByText(text).first().waitFor();
  const click = (name: string) => page.getByRole("button", { name, exact: true }).click();
  const choose = (name: string) => page.locator(".tree").getByText(name, { exact: true }).click();
  const inRow = (text: string, action: string) =>
    page.locator("tbody tr", { hasText: text }).getByLabel(action).click();

  async function enter(name: string, text: string): Promise<void> {
    await label(name).fill(text);
    await label(name).press("Enter");
  }

  /** Fills in the dialog and goes ahead. It then closes, unless there is to be a problem. */
  async function answer(values: Record<string, string> = {}, problem?: string): Promise<void> {
    const dialog = page.locator("dialog");
    for (const [name, value] of Object.entries(values)) await dialog.getByLabel(name, { exact: true }).fill(value);
    await dialog.locator("[type=submit]").click();
    await (problem ? see(problem) : dialog.waitFor({ state: "detached" }));
  }

  test("pages through the keys, and filters by text, type and database", async () => {
    const { server, visit } = await start();
    await server.call("MSET", ...Array.from({ length: 5000 }, (_, index) => [`user:${index}`, "x"]).flat());
    await server.call("SADD", "tags", "a");
    await server.call("COPY", "tags", "elsewhere", "DB", 3);
    await visit();
    await choose("user");
    await see("% scanned");
    const progress = page.locator(".progress span.grow");
    const firstPage = await progress.textContent();
    await click("Scan more");
    await expect.poll(() => progress.textContent()).not.toBe(firstPage);
    expect(await page.locator(".tree li").count()).toBeLessThan(60);
    await enter("Filter keys", "user:499?");
    await see(/^10 keys$/);
    await enter("Filter keys", "");
    await label("Type").selectOption("set");
    await see(/^1 key$/);
    await label("Database").selectOption("3");
    await see("elsewhere");
  });

  test("shows stored markup as text, and edits a string without harm to its bytes or its TTL", async () => {
    const { server, visit } = await start();
    const key = binary("<img src=x>\xff");
    await server.call("SET", key, binary("\xff\r\n\\x41<b>"), "EX", 1000);
    await visit();
    await choose("<img src=x>\\xff");
    await label("Value").press("Control+End");
    await label("Value").pressSequentially("é");
    await click("Save");
    await expect.poll(() => server.callBuffer("GET", key)).toEqual(binary("\xff\r\n\\x41<b>\xc3\xa9"));
    expect(await server.call("TTL", key)).toBeGreaterThan(0);
    expect(await page.locator("main img, main b").count()).toBe(0);

    await see("12 bytes");
    await expect.poll(() => page.getByRole("button", { name: "Save" }).isDisabled()).toBe(true);
    await page.getByTitle("Change the time to live").click();
    await answer({ Seconds: "0" }, "at least 1");
    await answer({ Seconds: "" });
    expect(await server.call("TTL", key)).toBe(-1);
    await click("Rename");
    await answer({ Name: "new\\xfe" });
    await page.locator("h2", { hasText: "new\\xfe" }).waitFor();
    await click("Delete key");
    expect(await server.call("EXISTS", binary("new\xfe"))).toBe(1);
    await answer();
    expect(await server.call("DBSIZE")).toBe(0);
  });

  test("edits a list by index, unless the list has moved meanwhile", async () => {
    const { server, visit } = await start();
    await server.call("RPUSH", "list", ...Array.from({ length: 300 }, (_, index) => `e${index % 200}.`));
    await visit();
    await choose("list");
    await enter("Go to index", "250");
    await see("250–299 of 300");
    await page.locator("tbody tr", { hasText: "299" }).waitFor();
    await inRow("e50.", "Remove");
    await answer();
    expect([await server.call("LINDEX", "list", 50), await server.call("LINDEX", "list", 250)]).toEqual([
      "e50.",
      "e51.",
    ]);
    await page.getByText("e50.").waitFor({ state: "detached" });
    await inRow("e51.", "Edit");
    await server.call("LPUSH", "list", "shifts");
    await answer({ Element: "edited" }, "has changed");
    await server.call("LPOP", "list");
    await answer();
    expect(await server.call("LINDEX", "list", 250)).toBe("edited");
  });

  test("edits hashes, sets, sorted sets, streams and long strings, and makes new keys", async () => {
    const { server, visit } = await start();
    await server.call("HSET", "hash", binary("f\xff"), "old");
    await server.call("HEXPIRE", "hash", 1000, "FIELDS", 1, binary("f\xff"));
    await server.call("SADD", "set", "only");
    await server.call("EXPIRE", "set", 1000);
    await server.call("ZADD", "zset", 1, "low");
    await server.call("SETRANGE", "long", 999_996, "tail");
    await visit();

    await choose("hash");
    await inRow("old", "Edit");
    await answer({ Value: "new" });
    expect(await server.callBuffer("HGETALL", "hash")).toEqual([binary("f\xff"), binary("new")]);
    expect(await server.call("HTTL", "hash", "FIELDS", 1, binary("f\xff"))).not.toEqual([-1]);

    await choose("set");
    await inRow("only", "Edit");
    await answer({ Member: "other" });
    expect(await server.call("SMEMBERS", "set")).toEqual(["other"]);
    expect(await server.call("TTL", "set")).toBeGreaterThan(0);

    await choose("zset");
    await inRow("low", "Edit");
    await answer({ Member: "high", Score: "many" }, "A score is");
    await answer({ Score: "inf" });
    expect(await server.call("ZRANGE", "zset", 0, -1, "WITHSCORES")).toEqual(["high", "inf"]);

    await choose("long");
    await see("1,000,000 bytes");
    await enter("Go to index", "-4");
    await inRow("tail", "Edit");
    await answer({ Bytes: "last" });
    expect(await server.call("GETRANGE", "long", -5, -1)).toBe("\0last");

    await click("New key");
    await click("Stream");
    await answer({ Name: "hash", ID: "5-1", Field: "bird", Value: "knot" }, "exists");
    await answer({ Name: "log" });
    await see("knot");
    expect(await server.call("XRANGE", "log", "-", "+")).toEqual([["5-1", ["bird", "knot"]]]);
  });

  test("edits a JSON document whole and by a path, and keeps its integers and its TTL", async () => {
    const { server, visit } = await start();
    await server.call("JSON.SET", "order", "$", '{"id":9007199254740993,"items":[{"name":"<b>thé</b>","price":4.0}]}');
    await server.call("EXPIRE", "order", 1000);
    await visit();
    await choose("order");
    const shown = () => label("Value").inputValue();
    await expect.poll(shown).toContain('\n  "id": 9007199254740993,\n');
    await label("Value").fill((await shown()).replace("thé", "café"));
    await click("Save");
    await expect
      .poll(() => server.call("JSON.GET", "order"))
      .toBe('{"id":9007199254740993,"items":[{"name":"<b>café</b>","price":4.0}]}');
    expect(await server.call("TTL", "order")).toBeGreaterThan(0);

    await enter("Path", ".items[0].price");
    await expect.poll(shown).toBe("4.0");
    await label("Value").fill("{");
    await click("Save");
    await see("EOF while parsing");
    await label("Value").fill("5");
    await click("Save");
    await expect.poll(() => server.call("JSON.GET", "order", "$..price")).toBe("[5]");

    await enter("Path", "$..price");
    await expect.poll(shown).toBe("[\n  5\n]");
    expect(await label("Value").isEditable()).toBe(false);
    await enter("Path", ".nothing");
    await see("does not exist");
  });

  test("summarizes each kind of filter and sketch", async () => {
    const { server, visit } = await start();
    const kinds = [
      ["BF.RESERVE bloom 0.01 1234", "Capacity1234"],
      ["CBF.RESERVE counting 0.01 2345", "Capacity2345"],
      ["CF.RESERVE cuckoo 1000 BUCKETSIZE 7", "Bucket size7"],
      ["CMS.INITBYDIM sketch 345 4", "width345"],
      ["TOPK.RESERVE leaders 17", "k17"],
      ["TDIGEST.CREATE digest COMPRESSION 456", "Compression456"],
    ].map(([command, row]) => ({ words: command.split(" "), row }));
    for (const { words } of kinds) await server.call(words[0], ...words.slice(1));
    await visit();
    for (const { words, row } of kinds) {
      await choose(words[1]);
      await expect.poll(() => page.locator("main tbody tr").allTextContents()).toContain(row);
    }
  });

  test("names a module's type, and leaves it to its commands", async () => {
    const { server, visit } = await start();
    await server.call("ML.MATRIX.SET", "weights", 1, 2, 3, 4);
    await visit();
    await choose("weights");
    await see("begin with ML.MATRIX.");
  });

  test("the command line keeps its state, and asks before it destroys", async () => {
    const { server, visit } = await start();
    await visit("command");
    await enter("Command", 'set k "\\xff é"');
    await enter("Command", "get k");
    await page.locator(".reply", { hasText: '"\\xff \\xc3\\xa9"' }).waitFor();
    await enter("Command", "flushall");
    await see("every key in every database");
    await page.keyboard.press("Enter");
    await enter("Command", "select 2");
    await see("db2>");
    await enter("Command", "blpop never 0");
    await expect.poll(() => server.call("INFO", "clients")).toContain("blocked_clients:1");
    await click("Disconnect");
    await see("Disconnected.");
    await enter("Command", "client info");
    await see("db=2");
    await label("Command").fill("getran");
    await see("GETRANGE");
    await label("Command").press("Tab");
    await see("GETRANGE key start end");
    expect(await server.call("DBSIZE")).toBe(1);
    await enter("Command", "flushall");
    await answer();
    await expect.poll(() => server.call("DBSIZE")).toBe(0);
  });

  test("asks for a login, and has only that user's rights", async () => {
    const { server, visit } = await start({ requirepass: "secret" });
    await server.call("ACL", "SETUSER", "reader", "on", ">pw", "~open", "+@read", "+@transaction");
    await server.call("MSET", "open", "visible", "closed", "hidden");
    await visit();
    await label("User").fill("reader");
    await enter("Password", "wrong");
    await see("WRONGPASS");
    await enter("Password", "pw");
    await choose("closed");
    await see("NOPERM");
    await choose("open");
    await label("Value").fill("changed");
    await click("Save");
    await see("no permissions to run the 'set' command");
    expect(await server.call("GET", "open")).toBe("visible");
    await server.call("ACL", "DELUSER", "reader");
    await expect.poll(() => server.call("CLIENT", "LIST")).not.toContain("name=console");
    await choose("closed");
    await see("Log in");
  });

  test("shows charts, the biggest keys, the slow log, messages and replicas", async () => {
    const { server, visit } = await start({ "slowlog-log-slower-than": 0 });
    const replica = await createServer({ config: { replicaof: `127.0.0.1 ${server.port}` } });
    onTestFinished(() => replica.close());
    await server.call("MSET", "small", "x", "large", "x".repeat(5000));
    await visit("slow");
    await see("MSET small x large");
    await visit("biggest");
    await click("Measure");
    await see("100% scanned");
    expect(await page.getByLabel("Largest keys").locator("tbody tr").first().textContent()).toContain(
      "largeString5,000 bytes",
    );
    await visit("pubsub");
    await click("Subscribe");
    await see("Listening · ");
    await label("Channel").fill("news");
    await enter("Message", "<i>hello</i>");
    await page.locator("td", { hasText: "<i>hello</i>" }).waitFor();
    await visit("overview");
    await page.getByLabel("Throughput").locator("b", { hasText: /\d/ }).waitFor();
    await visit("topology");
    await see(`127.0.0.1:${replica.port}`);
  });

  test("maps a cluster's slots", async () => {
    const { server, visit } = await start({ "cluster-enabled": true });
    await server.call("CLUSTER", "ADDSLOTSRANGE", 0, 99, 200, 200);
    await visit("topology");
    await see("101 of 16,384 assigned");
    await see("0–99, 200");
  });
});
