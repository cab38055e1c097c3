/**
 * How a failover manager, Sentinel or Cluster, plugs into `InSync` (`replication.inSync`), which does nothing until one
 * has. The manager carries messages and says which node should try. Safety rests on nothing that it says.
 *
 * On a data node:
 * - Call `attach(manager)` once, and `reconsider()` whenever its view changes or a link to a voter opens.
 * - Pass on each `Answer` to `hear`, and each voter's register for this node's group, from its hellos, to `hearOf`.
 * - Announce `standing` and `isWilling` to whoever makes up the views. `onChange` tells when they or `state` change.
 * - While `isManaged`, promote a replica by `claim`. It has become a primary when that calls back without an error.
 *   `Replication.promote` is safe too, but leaves a primary that answers MASTERDOWN until it wins a claim by itself.
 * - Report the node as failed while it is a primary whose `state` is "refused".
 * - Call `leave()` before it follows the primary of another group, or starts a group of its own.
 *
 * On a voter (a data node has one in `inSync.voter`):
 * - Give each `Request` to `Voter.answer`, and send back what that returns. A node's requests to its own voter take
 *   the same path.
 * - Send nodes `Voter.registerOf` their group on each new link, and whenever it changes.
 *
 * Messages may be lost, delayed or repeated. Check what arrives with the guards in `messages.ts` and `records.ts`.
 */
import type { Request } from "./messages.ts";
import type { Standing } from "./records.ts";

export interface View {
  /** The group's ID, if the manager has one. Otherwise one is drawn for the first record. */
  readonly group: string | undefined;
  /** Whether it names this node as the primary. Only such a node claims without being told to. */
  readonly isPrimary: boolean;
  /** Why the group has to be asynchronous, if it has: which peer is Redis, or is not willing. */
  readonly mixed: string | undefined;
  /** The voters that the record should come to list. */
  readonly voters: readonly string[];
  /** Whether those are all that there are, and enough for a first record. */
  readonly isComplete: boolean;
  /** The voters, listed or not, that `send` can reach and whose registers have been passed to `hearOf`. */
  readonly connected: ReadonlySet<string>;
  /** While the group is asynchronous: the replicas that have its data, and so are members from the start. */
  readonly replicas?: readonly string[];
  /** The group's nodes that are up. */
  readonly nodes: readonly Standing[];
}

export interface Manager {
  /** Asked for once in each review. */
  view(): View;
  send(voter: string, request: Request): void;
}

export const NO_MANAGER: Manager = {
  view: () => ({
    group: undefined,
    isPrimary: false,
    mixed: undefined,
    voters: [],
    isComplete: false,
    connected: new Set(),
    nodes: [],
  }),
  send() {},
};
