import { openConsole } from "./console/index.ts";
import { createServer as create, type RedshankServer, type ServerOptions } from "./server/create-server.ts";

export type { RedshankServer, ServerOptions } from "./server/create-server.ts";
export { type Argument, ReplyError, type ReplyValue } from "./server/local-connection.ts";

/**
 * Starts a server inside this process, and resolves once its data is loaded. A process can have any number.
 *
 * @example
 * const server = await createServer();
 * await server.call("SET", "bird", "redshank");
 * const client = new Redis(server.url);
 */
export function createServer(options: ServerOptions = {}): Promise<RedshankServer> {
  return create(options, openConsole);
}
