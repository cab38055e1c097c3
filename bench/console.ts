/** How quickly the console answers on 5M keys and a list of 1M elements. Usage: npm run bench:console */
import type { Locator } from "playwright-core";
import { launchBrowser } from "../test/support/browser.ts";
import { freePort } from "../test/support/server-process.ts";
import { CLIENT_CORE, Contestant, numbered, SERVER_CORE } from "./support/contestants.ts";
import { pingDuring } from "./support/ping.ts";
import { median, table } from "./support/report.ts";

const KEYS = 5_000_000;
const ELEMENTS = 1_000_000;
const PER_COMMAND = 500;
const PREFIXES = ["user", "session", "cache", "order", "item"];

const batch = (index: number) => Array.from({ length: PER_COMMAND }, (_, offset) => index * PER_COMMAND + offset);

const port = await freePort();
const server = await Contestant.start("redshank", ["--console-port", `${port}`], `${SERVER_CORE},${CLIENT_CORE}`);
await server.load(KEYS / PER_COMMAND, (index) => [
  "MSET",
  ...batch(index).flatMap((each) => [numbered(PREFIXES[each % PREFIXES.length], each), "value"]),
]);
await server.load(ELEMENTS / PER_COMMAND, (index) => [
  "RPUSH",
  "queue",
  ...batch(index).map((each) => numbered("job", each)),
]);

const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
page.setDefaultTimeout(120_000);

/** Playwright's own waits back off to half a second, which is too coarse. This looks at each frame. */
async function until(selector: string, pattern: string | RegExp = ""): Promise<void> {
  await page.waitForFunction(
    ([css, source]) => [...document.querySelectorAll(css)].some((each) => new RegExp(source).test(each.textContent)),
    [selector, new RegExp(pattern).source],
  );
}

/** Without Playwright's wait for the element to stand still. */
const click = (target: Locator) => target.dispatchEvent("click");
const button = (name: string) => page.locator("button", { hasText: name }).first();

async function enter(label: string, text: string): Promise<void> {
  await page.locator(`[aria-label="${label}"]`).fill(text);
  await page.keyboard.press("Enter");
}

const STEPS: Record<string, () => Promise<unknown>> = {
  "Nothing, for a second": () => page.waitForTimeout(1000),
  "Open the page, to the first keys": () => page.goto(`http://127.0.0.1:${port}`).then(() => until(".tree li")),
  "Expand a folder": () => click(button("cache")).then(() => until(".leaf")),
  async "Scan another page"() {
    const before = await page.locator(".progress").textContent();
    await click(button("Scan more"));
    await until(".progress[data-state=stopped]", `^(?!${before})`);
  },
  "Filter by a prefix, to the first matches": () =>
    enter("Filter keys", "order:*").then(() => until(".tree li:first-child", "order")),
  "Find a key by its name": () => enter("Filter keys", "queue").then(() => until(".leaf", "queue")),
  "Open the list": () => click(button("queue")).then(() => until("td", numbered("job", 0))),
  "Jump to its middle": () =>
    enter("Go to index", `${ELEMENTS / 2}`).then(() => until("td", numbered("job", ELEMENTS / 2))),
  async "Remove the element there"() {
    await click(page.locator("[aria-label=Remove]").first());
    await click(page.locator("dialog [type=submit]"));
    await until(".facts", (ELEMENTS - 1).toLocaleString("en"));
  },
  "Filter all the keys, for 10 matches": () =>
    enter("Filter keys", "*000123456?").then(() => until(".progress[data-state=done]", "10 keys")),
  async "Measure the sizes of the first 300,000 keys"() {
    await click(page.locator("[href='#biggest']"));
    await click(button("Measure"));
    await until(".view-biggest .heading span", /^([3-9]\d\d|\d,\d+),\d+ keys/);
    await click(page.locator(".view-biggest button", { hasText: "Stop" }));
  },
};

const row = table("Action", "Time, ms", "PINGs", "Median PING, ms", "Longest PING, ms");
for (const [name, step] of Object.entries(STEPS)) {
  let elapsedMs = 0;
  const timed = async () => {
    const startMs = performance.now();
    await step();
    elapsedMs = performance.now() - startMs;
  };
  const waitsMs = await pingDuring(server.server.port, timed, 200);
  row(name, elapsedMs, waitsMs.length, median(waitsMs).toFixed(1), (waitsMs.at(-1) as number).toFixed(1));
}
await browser.close();
await server.stop();
