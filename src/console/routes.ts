import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { HttpBindings } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { secureHeaders } from "hono/secure-headers";
import { auth } from "hono/utils/basic-auth";
import type { Engine } from "../engine/engine.ts";
import { formatAddress } from "../platform/stream-connection.ts";
import { LocalConnection, ReplyError } from "../server/local-connection.ts";
import { refusalOf } from "./guard.ts";
import type { Metrics } from "./metrics.ts";
import { type Info, parseInfo } from "./shared/info.ts";

type Env = { Bindings: HttpBindings };

const FILES = [
  { path: "/", file: "index.html", type: "text/html" },
  { path: "/app.js", file: "app.js", type: "text/javascript" },
  { path: "/app.css", file: "app.css", type: "text/css" },
  { path: "/icon.svg", file: "icon.svg", type: "image/svg+xml" },
];

const NONE = ["'none'"];
const SELF = ["'self'"];
const SECURE_HEADERS = {
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // No string can become markup, even through a mistake of ours.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  xFrameOptions: "DENY",
  strictTransportSecurity: false,
};

/** Asks as a client from the request's address would, with the request's Basic credentials. */
async function readInfo(engine: Engine, { req, env }: Context<Env>): Promise<Info> {
  const { socket } = env.incoming;
  const connection = new LocalConnection("tcp", formatAddress(socket.remoteAddress, socket.remotePort));
  const credentials = auth(req.raw);
  const login = credentials ? [["AUTH", credentials.username || "default", credentials.password]] : [];
  const { io } = engine.clients.accept(connection);
  // The reply may be held back, as by CLIENT PAUSE, for longer than the scraper waits.
  env.outgoing.once("close", () => io.close());
  try {
    const replies = await Promise.all([...login, ["INFO", "everything"]].map((words) => connection.call(words, false)));
    return parseInfo(replies.at(-1) as string);
  } finally {
    io.close();
  }
}

function refuseScrape(context: Context<Env>, error: Error): Response {
  const code = error instanceof ReplyError ? error.message.split(" ")[0] : "";
  if (code !== "NOAUTH" && code !== "WRONGPASS") return context.text(error.message, code === "NOPERM" ? 403 : 503);
  return context.text(error.message, 401, { "WWW-Authenticate": 'Basic realm="Redshank", charset="UTF-8"' });
}

export function createRoutes(engine: Engine): Hono<Env> {
  const routes = new Hono<Env>();
  routes.use(secureHeaders(SECURE_HEADERS));
  routes.use(async (context, next) => {
    const { headers } = context.env.incoming;
    const refusal = refusalOf(headers);
    context.header("Cache-Control", "no-store");
    if (refusal !== undefined) return context.text(refusal, 403, { Connection: "close" });
    if (Number(headers["content-length"]) > 0 || headers["transfer-encoding"] !== undefined)
      return context.text("No request to the console has a body.", 413, { Connection: "close" });
    return next();
  });

  // The "imports" of package.json find the built page, from the bundle and from the source alike.
  const { resolve } = createRequire(import.meta.url);
  for (const { path, file, type } of FILES) {
    routes.get(path, async (context) =>
      context.body(await readFile(resolve(`#console/${file}`), "utf8"), 200, {
        "Content-Type": `${type}; charset=utf-8`,
      }),
    );
  }

  let loadingMetrics: Promise<Metrics> | undefined;
  routes.get("/metrics", async (context) => {
    const info = await readInfo(engine, context).catch((error: Error) => error);
    if (info instanceof Error) return refuseScrape(context, info);
    loadingMetrics ??= import("./metrics.ts").then(({ Metrics }) => new Metrics());
    const metrics = await loadingMetrics;
    return context.text(await metrics.render(info), 200, { "Content-Type": metrics.contentType });
  });

  routes.onError((error, context) => {
    engine.log.warning(`The console failed to answer ${context.req.path}: ${error.message}`);
    return context.text("The console failed; the server's log says why.", 500);
  });
  return routes;
}
