import { onTestFinished } from "vitest";
import { createServer, type ServerOptions } from "../../src/index.ts";
import { freePort } from "./server-process.ts";

/** A server with a console, for one test. */
export async function startConsole(config: ServerOptions["config"] = {}) {
  const consolePort = await freePort();
  const server = await createServer({ config: { "console-port": consolePort, ...config } });
  onTestFinished(() => server.close());
  return { server, consolePort, origin: `http://127.0.0.1:${consolePort}` };
}
