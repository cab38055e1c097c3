import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "./support/scratch.ts";
import { REDSHANK_CLI } from "./support/server-process.ts";
import { startServer } from "./support/test-server.ts";

/** The client in a tmux of its own. */
async function openTerminal(port: number, flags = "", history = "") {
  const folder = scratchFolder({ history });
  const tmux = async (...args: string[]) =>
    (await promisify(execFile)("tmux", ["-u", "-f", "/dev/null", "-S", folder.path("tmux"), ...args])).stdout;
  const client = `REDSHANK_CLI_HISTFILE=${folder.path("history")} ${REDSHANK_CLI.join(" ")} -p ${port} ${flags}`;
  await tmux("new-session", "-d", "-x", "120", "-y", "60", `${client}; echo "status $?"; cat`);
  onTestFinished(async () => void (await tmux("kill-server")));
  const screen = async () => (await tmux("capture-pane", "-p")).replaceAll(`127.0.0.1:${port}`, "server").trimEnd();
  /** Presses the keys, and waits for the screen to end with the text. */
  const press = async (keys: string[], ending: string) => {
    if (keys.length > 0) await tmux("send-keys", ...keys);
    await expect.poll(async () => (await screen()).slice(-ending.length), { interval: 30 }).toBe(ending);
  };
  return { folder, press, enter: (line: string, ending: string) => press([line, "Enter"], ending) };
}

test("the prompt hints, completes, remembers no secret, and survives Ctrl-C", async () => {
  const server = await startServer({ requirepass: "sesame" });
  const { folder, press, enter } = await openTerminal(server.port, "-n 2", "ECHO earlier\n");
  await press([], "Authentication required.\nserver[2]>");
  await enter("auht sesame", "server[2]> auht sesame\nSELECT 2 failed: NOAUTH Authentication required.\nserver[2]>");
  await enter("AUTH sesame", "OK\nserver[2]>");

  await press(["zad"], "> zad");
  await press(["Tab"], "> zadd key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]");
  await press(["z 1"], "> zadd z 1 member [score member ...]");
  await enter(" été", "> zadd z 1 été\n(integer) 1\nserver[2]>");
  await enter("zrange z 0 -1", '1) "été"\nserver[2]>');
  await enter("MULTI", "server[2](TX)>");
  await enter("DISCARD", "OK\nserver[2]>");
  await enter("help get", "group: string\n\nserver[2]>");

  await enter("SUBSCRIBE news", "3) (integer) 1");
  await server.call("PUBLISH", "news", "\x1b[2J");
  await press([], '3) "\\x1b[2J"');
  await press(["C-c"], "server[2]>");
  await enter("DBSIZE", "(integer) 1\nserver[2]>");
  await enter("CONFIG SET requirepass sesame", "OK\nserver[2]>");
  await press(["Up"], "> DBSIZE");
  await press(["C-c"], "OK\nserver[2]>");
  await press(["C-d"], "status 0");

  expect(folder.read("history")).toMatch(/^ECHO earlier\nzadd z 1 .*\nSUBSCRIBE news\nDBSIZE\n$/s);
  expect(statSync(folder.path("history")).mode & 0o777).toBe(0o600);
});

test("even --raw gives a terminal no control character", async () => {
  const server = await startServer();
  await server.call("SET", "k", "é\x1b[2J\rover\u009b\u202e\nnext");
  const { press } = await openTerminal(server.port, "--raw GET k");
  await press([], "é\\x1b[2J\\rover\\xc2\\x9b\\xe2\\x80\\xae\nnext\nstatus 0");
});
