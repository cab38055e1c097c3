/** How the command-line tools reach a server. */
import { readFileSync } from "node:fs";
import { connect, isIP, type Socket } from "node:net";
import type { ConnectionOptions } from "node:tls";
import type { Endpoint } from "../platform/network.ts";

export interface TlsFlags {
  readonly tls?: boolean;
  readonly cacert?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly sni?: string;
  readonly insecure?: boolean;
}

export function labelOf(endpoint: Endpoint): string {
  if ("path" in endpoint) return endpoint.path;
  const { host, port } = endpoint;
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/**
 * Any of the flags asks for TLS. As between nodes, a certificate of the user's own authority is good whatever name it
 * is for, unless they give a name.
 */
export function tlsOptionsOf(flags: TlsFlags, Mistake: new (message: string) => Error): ConnectionOptions | undefined {
  const { tls, cacert, cert, key, sni, insecure } = flags;
  if (!tls && !insecure && (cacert ?? cert ?? key ?? sni) === undefined) return undefined;
  if ((cert === undefined) !== (key === undefined)) throw new Mistake("--cert and --key go together");
  const read = (path?: string): Buffer | undefined => (path === undefined ? undefined : readFileSync(path));
  const options: ConnectionOptions = { rejectUnauthorized: !insecure };
  if (sni !== undefined) options.servername = sni;
  else if (cacert !== undefined) options.checkServerIdentity = () => undefined;
  try {
    const { createSecureContext } = process.getBuiltinModule("node:tls");
    return { ...options, secureContext: createSecureContext({ ca: read(cacert), cert: read(cert), key: read(key) }) };
  } catch (error) {
    throw new Mistake(`the files for TLS are unusable: ${(error as Error).message}`);
  }
}

export function dial(endpoint: Endpoint, tls: ConnectionOptions | undefined): Socket {
  if (tls === undefined) return connect(endpoint).setNoDelay();
  const servername = "host" in endpoint && !isIP(endpoint.host) ? endpoint.host : undefined;
  const secured = process.getBuiltinModule("node:tls").connect({ ...endpoint, servername, ...tls });
  return secured.setNoDelay();
}

/** The words and the result are byte strings. */
export function encodeCommand(words: readonly (string | number)[]): string {
  return `*${words.length}\r\n${words.map((word) => `$${`${word}`.length}\r\n${word}\r\n`).join("")}`;
}
