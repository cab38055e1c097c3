import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { getRequestListener } from "@hono/node-server";
import { type WebSocket, WebSocketServer } from "ws";
import { ConfigError } from "../engine/config/option.ts";
import type { Engine } from "../engine/engine.ts";
import type { OpenConsole } from "../server/instance.ts";
import { refusalOf } from "./guard.ts";
import { createRoutes } from "./routes.ts";
import { MAX_MESSAGE_BYTES, SOCKET_PATH } from "./shared/socket.ts";
import { WebSocketConnection } from "./websocket-connection.ts";

const HOST = "127.0.0.1";
/** A page uses up to four. */
const MAX_SESSIONS = 64;
const MAX_CONNECTIONS = 256;
/** For sending a request, and for logging in. */
const PATIENCE_MS = 10_000;

function refuseUpgrade(socket: Duplex, status: string): void {
  socket.on("error", () => {});
  socket.end(`HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`, () => socket.destroy());
}

/** The console keeps no passwords or tokens: a session is an ordinary client, which logs in and speaks RESP. */
function admit(engine: Engine, webSocket: WebSocket, request: IncomingMessage): void {
  const client = engine.clients.accept(new WebSocketConnection(webSocket, request.socket));
  const deadline = engine.platform.clock.after(PATIENCE_MS, () => {
    if (client.identity.mustAuthenticate) client.io.close();
  });
  webSocket.on("close", () => deadline.cancel());
}

export async function listen(engine: Engine): Promise<OpenConsole> {
  const port = engine.config.values["console-port"];
  // Hono would otherwise replace the host program's Request and Response.
  const answer = getRequestListener(createRoutes(engine).fetch, { overrideGlobalObjects: false });
  const server = createServer({ requestTimeout: PATIENCE_MS, connectionsCheckingInterval: PATIENCE_MS }, answer);
  server.maxConnections = MAX_CONNECTIONS;

  // Browsers send no pings, and answers to them would pile up for a peer that does not read.
  const sessions = new WebSocketServer({ noServer: true, maxPayload: MAX_MESSAGE_BYTES, autoPong: false });
  server.on("upgrade", (request, socket, head) => {
    if (refusalOf(request.headers) !== undefined) refuseUpgrade(socket, "403 Forbidden");
    else if (request.url !== SOCKET_PATH) refuseUpgrade(socket, "404 Not Found");
    else if (sessions.clients.size >= MAX_SESSIONS || engine.isStopped)
      refuseUpgrade(socket, "503 Service Unavailable");
    else sessions.handleUpgrade(request, socket, head, (webSocket) => admit(engine, webSocket, request));
  });

  await once(server.listen(port, HOST), "listening").catch(({ message, code }: NodeJS.ErrnoException) => {
    throw Object.assign(new ConfigError(`Unable to listen on console-port: ${message}`, "console-port"), { code });
  });
  server.on("error", (error) => engine.log.warning(`The console could not accept a connection: ${error.message}`));
  engine.log.notice(`The console is at http://${HOST}:${port}`);

  return {
    async close() {
      const closed = [server, sessions].map((each) => new Promise((done) => each.close(done)));
      server.closeAllConnections();
      for (const webSocket of sessions.clients) webSocket.terminate();
      await Promise.all(closed);
    },
  };
}
