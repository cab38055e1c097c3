import type { Arguments } from "../../engine/arguments.ts";
import type { Client } from "../../engine/client.ts";
import type { Command } from "../../engine/command.ts";
import type { Engine } from "../../engine/engine.ts";
import type { Redirection, Routing, ScriptScope } from "../../engine/routing.ts";
import { NO_SLOT, slotOf } from "../../keyspace/slots.ts";
import { NONE } from "../../memory/heap.ts";
import type { Slice } from "../../memory/slice.ts";
import { Migrations } from "../../persistence/migration/migrations.ts";
import type { CommandError } from "../../protocol/errors.ts";
import type { Cluster } from "../cluster.ts";
import { hasSlot } from "../slot-bitmap.ts";
import type { Topology } from "../topology.ts";
import { Displaced } from "./displaced.ts";
import {
  CROSS_SLOT,
  DOWN,
  DOWN_FOR_WRITES,
  inScript,
  redirection,
  SCRIPT_CROSSES_SLOTS,
  TRY_AGAIN,
  UNSERVED,
} from "./errors.ts";
import { LostSlots } from "./lost-slots.ts";
import { isAboutChannels, keysOf, writes } from "./request.ts";

/** Serves a command, or says where or why not, by the slot of its keys. */
export class Router implements Routing {
  readonly lost: LostSlots;
  /** That of the first key of the request that was last looked at, and whether another key is in another. */
  private slot = NO_SLOT;
  private isCrossSlot = false;
  private readonly cluster: Cluster;
  private readonly topology: Topology;
  private readonly engine: Engine;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.topology = cluster.topology;
    this.engine = cluster.engine;
    this.lost = new LostSlots(cluster);
    this.engine.scheduler.addJob(this.lost);
    this.engine.scheduler.addJob(new Displaced(cluster));
  }

  refusalOf(client: Client, command: Command, args: Arguments): Redirection | undefined {
    const refusal = this.route(client, command, args);
    client.slot = this.slot;
    // It says that the key is gone from here, which a failover must not undo.
    if (refusal?.message.startsWith("ASK")) this.cluster.shardLog.vouch(client);
    return refusal;
  }

  refusalInScript(scope: ScriptScope, client: Client, command: Command, args: Arguments): CommandError | undefined {
    const refusal = this.route(client, command, args);
    if (refusal !== undefined) return inScript(refusal, command);
    if (this.slot === NO_SLOT || scope.mayCrossSlots) return undefined;
    if (scope.slot === NO_SLOT) scope.slot = this.slot;
    return scope.slot === this.slot ? undefined : SCRIPT_CROSSES_SLOTS;
  }

  private route(client: Client, command: Command, args: Arguments): Redirection | undefined {
    const { topology } = this;
    this.slot = NO_SLOT;
    this.isCrossSlot = false;
    if (command.namesKeys) this.noteKeys(command, args);
    else if (command.name === "exec") this.noteQueue(client);
    const { slot } = this;
    if (slot === NO_SLOT) return undefined;
    const { migrating, forfeited } = topology;
    const isSettled = migrating.size === 0 && (forfeited.size === 0 || !forfeited.has(slot));
    const isPlain = topology.isUp && !this.isCrossSlot && isSettled;
    return isPlain && hasSlot(topology.myself.slots, slot) ? undefined : this.judge(client, command, args, slot);
  }

  private noteQueue({ transaction }: Client): void {
    for (const { command, args } of transaction?.queue ?? []) if (command.namesKeys) this.noteKeys(command, args);
  }

  private noteKeys(command: Command, args: Arguments): void {
    if (command.hasOneKey) this.noteKey(args.at(command.firstKey));
    else if (!command.hasKeysToEnd) for (const { index } of command.keysOf(args) ?? []) this.noteKey(args.at(index));
    else for (let index = command.firstKey; index < args.count; index += command.keyStep) this.noteKey(args.at(index));
  }

  private noteKey(key: Slice): void {
    const slot = slotOf(key);
    if (this.slot === NO_SLOT) this.slot = slot;
    else if (slot !== this.slot) this.isCrossSlot = true;
  }

  /** The checks come in Redis's order. */
  private judge(client: Client, command: Command, args: Arguments, slot: number): Redirection | undefined {
    const { myself, owners, migrating, importing, isUp } = this.topology;
    const owner = owners[slot];
    if (owner === undefined) return UNSERVED;
    if (this.isCrossSlot) return CROSS_SLOT;
    const refusal = isUp ? undefined : this.refusalWhileDown(client, command, args);
    if (refusal !== undefined) return refusal;

    const target = migrating.get(slot);
    const isImporting = importing.has(slot);
    if (owner === myself || isImporting) this.lost.finish(slot);
    if ((target !== undefined || isImporting) && command.name === "migrate") return undefined;
    if (target !== undefined) {
      const { keyCount, missing } = this.census(client, command, args);
      if (missing > 0)
        return missing < keyCount ? TRY_AGAIN : redirection("ASK", slot, target.shardPrimary, this.cluster, client);
    } else if (isImporting && (client.isAsking || command.has("asking"))) {
      const { hasSeveral, missing } = this.census(client, command, args);
      return hasSeveral && missing > 0 ? TRY_AGAIN : undefined;
    }
    if (owner === myself) return undefined;
    const mayRead = owner === myself.primary && (client.readsFromReplica || isAboutChannels(client, command));
    return mayRead && !writes(client, command, args)
      ? undefined
      : redirection("MOVED", slot, owner, this.cluster, client);
  }

  private refusalWhileDown(client: Client, command: Command, args: Arguments): Redirection | undefined {
    const { values } = this.engine.config;
    if (isAboutChannels(client, command)) return values["cluster-allow-pubsubshard-when-down"] ? undefined : DOWN;
    if (!values["cluster-allow-reads-when-down"]) return DOWN;
    return writes(client, command, args) ? DOWN_FOR_WRITES : undefined;
  }

  /** For a slot that is on the move. */
  private census(
    client: Client,
    command: Command,
    args: Arguments,
  ): { keyCount: number; missing: number; hasSeveral: boolean } {
    const keys = isAboutChannels(client, command) ? [] : keysOf(client, command, args);
    return {
      keyCount: keys.length,
      missing: keys.filter((key) => !this.isHere(key)).length,
      hasSeveral: keys.some((key) => !key.equals(keys[0])),
    };
  }

  /**
   * A key that a MIGRATE is sending counts as here even if it has expired or been evicted since. Otherwise a client
   * could write it on the target, just before the old value arrives there. So does a marked one.
   */
  private isHere(key: Slice): boolean {
    const [db] = this.engine.keyspace.databases;
    const record = db.table.entries.find(key);
    if (record !== NONE && !db.isExpired(record)) return true;
    return this.cluster.transit.isMarked(key) || this.engine.feature(Migrations).isSending(key);
  }
}
