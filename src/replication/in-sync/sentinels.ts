import { Arguments } from "../../engine/arguments.ts";
import type { Client } from "../../engine/client.ts";
import type { Command } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import { HELLO_CHANNEL } from "../../engine/replication.ts";
import { Slice } from "../../memory/slice.ts";
import { CommandError } from "../../protocol/errors.ts";
import type { InSync } from "./in-sync.ts";
import type { Manager, View } from "./manager.ts";
import { isAnswer, type Request } from "./messages.ts";
import { isHello, type SentinelHello, shortIdOf, unwrap, wrap } from "./sentinel-hello.ts";

/** A Sentinel that has been silent for longer has no say in the view. */
const HELLO_LIFE_MS = 7000;
const MAX_SENTINELS = 1024;

const NOT_A_SENTINEL = new CommandError("NOPERM Only a user that may run SLAVEOF can vote on the in-sync set");

interface Contact {
  readonly hello: SentinelHello;
  readonly client: Client;
  readonly heardMs: number;
}

/** A data node's Sentinels, as its failover manager. It never connects to them, and knows only what they publish. */
export class Sentinels implements Manager {
  /** By the Sentinel's ID and its name for the group. */
  private readonly contacts = new Map<string, Contact>();
  private readonly channel = Slice.from(HELLO_CHANNEL);
  private readonly engine: Engine;
  private readonly inSync: InSync;

  constructor(engine: Engine, inSync: InSync) {
    this.engine = engine;
    this.inSync = inSync;
  }

  /** Returns whether the message was for this node, and so is to be passed to nobody. */
  hear(client: Client, text: string): boolean {
    const { engine, inSync, contacts } = this;
    const message = unwrap(text);
    if (message === undefined || engine.keyspace.isReplaying) return message !== undefined;
    if (!this.mayVote(client)) throw NOT_A_SENTINEL;
    if (isAnswer(message)) inSync.hear(message);
    if (!isHello(message)) return true;
    const key = `${message.sentinel} ${message.name}`;
    this.forgetSilent();
    if (contacts.size >= MAX_SENTINELS && !contacts.has(key)) return true;
    contacts.set(key, { hello: message, client, heardMs: engine.platform.clock.nowMs() });
    if (!inSync.hasManager) inSync.attach(this);
    inSync.hearOf(message);
    return true;
  }

  view(): View {
    this.forgetSilent();
    const contacts = [...this.contacts.values()];
    const present = contacts
      .filter(({ hello, client }) => client.io.state === "open" && this.subscribersOf(hello).length > 0)
      .map(({ hello }) => hello);
    const configEpoch = Math.max(...present.map((hello) => hello.configEpoch));
    const isUndisputed = present.every(({ isPrimary, isSettled }) => isPrimary && isSettled);
    const isNamed = present.some((hello) => hello.isPrimary && hello.configEpoch === configEpoch);
    const voters = new Set(contacts.map(({ hello }) => hello.voter));
    const unheard = contacts.flatMap(({ hello }) =>
      hello.peers.filter((id) => !this.contacts.has(`${id} ${hello.name}`)),
    );
    // A Sentinel that the others still count keeps its place.
    for (const voter of this.inSync.record?.voters ?? [])
      if (unheard.some((id) => voter.startsWith(shortIdOf(id)))) voters.add(voter);
    return {
      group: undefined,
      // An asynchronous primary that is being replaced must not make itself the only member.
      isPrimary: isNamed && (isUndisputed || this.inSync.isManaged),
      mixed: present.find(({ mixed }) => mixed !== undefined)?.mixed,
      voters: [...voters],
      isComplete:
        unheard.length === 0 && present.length === voters.size && present.every(({ quorum }) => quorum <= voters.size),
      connected: new Set(present.map(({ voter }) => voter)),
      replicas: present.flatMap(({ replicas }) => replicas),
      nodes: present.flatMap(({ nodes }) => nodes),
    };
  }

  send(voter: string, request: Request): void {
    const contact = [...this.contacts.values()].find(({ hello }) => hello.voter === voter);
    for (const client of contact === undefined ? [] : this.subscribersOf(contact.hello)) {
      const output = client.pushOutput();
      output.push(3);
      for (const word of ["message", HELLO_CHANNEL, wrap(request)]) output.bulkText(word);
    }
  }

  /** A vote can stop this server, so the right to publish is not enough. */
  private mayVote({ identity }: Client): boolean {
    const slaveof = this.engine.commands.find("slaveof") as Command;
    const args = new Arguments(["SLAVEOF", "NO", "ONE"].map((word) => Slice.from(word)));
    return !identity.isRestricted || (identity.user !== undefined && !identity.user.denialOf(slaveof, args));
  }

  private forgetSilent(): void {
    const sinceMs = this.engine.platform.clock.nowMs() - HELLO_LIFE_MS;
    for (const [key, { heardMs }] of this.contacts) if (heardMs < sinceMs) this.contacts.delete(key);
  }

  private subscribersOf({ sentinel }: SentinelHello): Client[] {
    const wanted = `sentinel-${shortIdOf(sentinel)}-pubsub`;
    const subscribers = this.engine.pubsub.topics.channels.get(this.channel)?.subscribers ?? [];
    return [...subscribers].filter(({ name }) => name === wanted);
  }
}
