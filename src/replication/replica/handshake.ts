import type { Settings } from "../../engine/config/options.ts";
import type { Engine } from "../../engine/engine.ts";
import { OutgoingTls } from "../../engine/tls.ts";
import { type Steps, waiting } from "../../persistence/steps.ts";
import type { Done } from "../../platform/files.ts";
import type { Address } from "../../platform/network.ts";
import { CommandError } from "../../protocol/errors.ts";
import { Link, type LinkReply, type LinkWord } from "../../protocol/link.ts";
import type { Handshake } from "../in-sync/handshake.ts";
import { LinkError, Wire } from "./wire.ts";

/** The primary has answered, and said no. */
export class Refusal extends LinkError {
  constructor(commandName: string, reply: string) {
    // The error for an unknown command repeats its arguments, and so would put a password in the log.
    super(`${commandName} was refused: ${reply.split(", with args")[0]}`);
  }
}

function consider(handshake: Handshake, reply: LinkReply): string | undefined {
  try {
    return handshake.consider(typeof reply === "string" ? reply : "");
  } catch (error) {
    // An error, such as NOAUTH, says more than that no record was shown.
    throw reply instanceof CommandError
      ? new Refusal("REPLCONF", reply.message)
      : new Refusal("The source", (error as Error).message);
  }
}

/** What the handshake has to do with failover without lost writes. */
export interface Fencing {
  /** The history that the primary is to take over, by a claim, before it is asked anything else. */
  readonly handedOverId: string | undefined;
  readonly handshake: Handshake;
}

function introduction(settings: Readonly<Settings>, { handedOverId }: Fencing): LinkWord[][] {
  const { masteruser, masterauth, "replica-announce-ip": ip } = settings;
  const port =
    settings["replica-announce-port"] || (settings["tls-replication"] && settings["tls-port"]) || settings.port;
  return [
    ...(masterauth === "" ? [] : [["AUTH", ...(masteruser === "" ? [] : [masteruser]), masterauth]]),
    ["REPLCONF", "listening-port", port],
    ...(ip === "" ? [] : [["REPLCONF", "ip-address", ip]]),
    ...(handedOverId === undefined ? [] : [["REPLCONF", "take-over", handedOverId]]),
    ["REPLCONF", "capa", "eof", "capa", "psync2", "capa", "in-sync"],
  ];
}

/**
 * Connects, logs in, and says who this is, all in one round trip, which a managed group follows with another. Only a
 * failed login, a failed handover or the in-sync record ends it.
 */
export function* shakeHands(engine: Engine, endpoint: Address, fencing: Fencing, onConnected: () => void): Steps<Wire> {
  const { values } = engine.config;
  const commands = introduction(values, fencing);
  let finish: Done = () => {};
  // A primary that turns a connection away says why, and closes it.
  let complaint: string | undefined;
  let lastReply: LinkReply = null;
  const link = new Link(engine.platform, engine.pool, {
    endpoint,
    tls: values["tls-replication"] ? engine.feature(OutgoingTls).context : undefined,
    localAddress: values["bind-source-addr"] || undefined,
    timeoutMs: values["repl-timeout"] * 1000,
    owner: { onFailure: ({ reason }) => finish(new LinkError(complaint ?? reason)), onSent: onConnected },
  });
  try {
    yield waiting((done) => {
      finish = done;
      for (const words of commands) {
        link.send(words, (reply) => {
          const error = reply instanceof CommandError ? reply.message : undefined;
          if (error !== undefined && words[0] === "AUTH") return done(new Refusal("AUTH", error));
          if (error !== undefined && words[1] === "take-over") return done(new Refusal("FAILOVER", error));
          complaint ??= error;
          lastReply = reply;
          if (words === commands.at(-1)) done();
        });
      }
    });
    const id = consider(fencing.handshake, lastReply);
    if (id === undefined) return new Wire(engine, link, false);
    yield waiting((done) => {
      finish = done;
      link.send(["REPLCONF", "in-sync", id], (reply) => {
        if (reply instanceof CommandError) fencing.handshake.hearRefusal(reply.message);
        done(reply instanceof CommandError ? new Refusal("REPLCONF", reply.message) : undefined);
      });
    });
    return new Wire(engine, link, true);
  } finally {
    link.close();
  }
}
