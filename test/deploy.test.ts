/** The commands inside the image and the unit, run without a container engine or systemd. */
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "./support/scratch.ts";
import { freePort, REDSHANK, REDSHANK_CLI } from "./support/server-process.ts";

const deployed = (name: string) => fileURLToPath(new URL(`../deploy/${name}`, import.meta.url));

async function setUp() {
  const folder = scratchFolder();
  const port = `${await freePort()}`;
  const env = { PATH: `${folder.path("bin")}:${process.env.PATH}`, HEALTH_CHECK_FLAGS: `-p ${port}` };
  const install = (name: string, script: string) => {
    folder.write(`bin/${name}`, `#!/bin/sh\n${script}\n`);
    chmodSync(folder.path(`bin/${name}`), 0o755);
  };
  install("redshank", `exec ${REDSHANK.join(" ")} "$@"`);
  install("redshank-cli", `exec ${REDSHANK_CLI.join(" ")} "$@"`);
  const run = (script: string, args: string[], more = {}) =>
    spawnSync(deployed(script), args, { env: { ...env, ...more }, encoding: "utf8" });
  async function start([program, ...args]: string[], more = {}) {
    const child = spawn(program, [...args, "--port", port], { cwd: folder.dir, env: { ...env, ...more } });
    const closed = once(child, "close");
    let log = "";
    child.stdout.on("data", (chunk) => (log += chunk));
    onTestFinished(async () => void (child.kill("SIGKILL") && (await closed)));
    await expect.poll(() => log).toContain("Ready to accept");
    return { pid: child.pid, stop: () => child.kill("SIGTERM") && closed };
  }
  return {
    folder,
    install,
    start,
    health: (more = {}) => run("health-check.sh", [], more).status,
    cli: (words: string, more = {}) =>
      run("entrypoint.sh", ["redshank-cli", "-p", port, ...words.split(" ")], more).stdout,
  };
}

test("the entry point passes arguments on, the health check needs no password, and a stop saves", async () => {
  const { folder, start, health, cli } = await setUp();
  const login = { REDISCLI_AUTH: "two words" };
  const first = await start([deployed("entrypoint.sh"), "--requirepass", "two words", "--appendonly", "no"]);
  expect([health(), health(login), health({ REDISCLI_AUTH: "wrong" })]).toEqual([0, 0, 1]);
  expect(cli("SET k v")).toContain("NOAUTH");
  expect(cli("SET k v", login)).toBe("OK\n");
  const settings = JSON.parse(cli("--json CONFIG GET bind protected-mode", login));
  expect(settings).toEqual({ bind: "* -::*", "protected-mode": "yes" });
  expect(await first.stop()).toEqual([0, null]);
  expect([health(), existsSync(folder.path("dump.rdb"))]).toEqual([1, true]);

  await start([deployed("entrypoint.sh"), "redis-server", "--bind", "127.0.0.1"]);
  expect([health(), cli("GET k"), cli("CONFIG GET bind")]).toEqual([0, "v\n", "bind\n127.0.0.1\n"]);
});

test("the unit's command stays in the foreground and reports that it is ready", async () => {
  const { folder, install, start } = await setUp();
  folder.write("redshank.conf", "daemonize yes\n");
  install("systemd-notify", 'echo "$@" > notified');
  const [, command] = /^ExecStart=(.*)$/m.exec(readFileSync(deployed("redshank.service"), "utf8")) as string[];
  const words = command.replace("/etc/redshank", folder.dir).split(" ");
  const server = await start(words, { NOTIFY_SOCKET: folder.path("socket") });
  await expect.poll(() => folder.read("notified")).toBe(`--ready --pid=${server.pid}\n`);
  expect(await server.stop()).toEqual([0, null]);
});
