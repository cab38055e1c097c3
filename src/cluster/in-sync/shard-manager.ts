import type { Alarm } from "../../platform/alarm.ts";
import type { InSync } from "../../replication/in-sync/in-sync.ts";
import type { Manager, View } from "../../replication/in-sync/manager.ts";
import type { Answer, Request } from "../../replication/in-sync/messages.ts";
import { hasLaterLife, isMajority } from "../../replication/in-sync/records.ts";
import type { Link } from "../bus/link.ts";
import type { Cluster } from "../cluster.ts";
import type { ClusterNode } from "../node.ts";
import type { Hello, Message } from "./messages.ts";
import { type Survey, surveyOf } from "./survey.ts";

/** A node ignores a greeting until it knows the sender. */
const GREET_AGAIN_MS = { newLink: 50, otherwise: 500 };
/** How long the usual nodes have to end a refusal or make up a majority, before all others are asked who they are. */
const SEARCH_AFTER_MS = 200;
/** The larger the cluster, the more changes share a survey. */
const SURVEY_GAP_MS_PER_NODE = 0.25;

interface Contact {
  /** The link on which it was last greeted, and when. */
  link: Link | undefined;
  greetedMs: number;
  /** Its last answer, and whether that came on the same link. */
  hello: Hello | undefined;
  isFresh: boolean;
}

/**
 * The cluster as the failover manager of this node's group: it finds the voters, and carries messages over the bus.
 * Only a primary and a replica that claims need voters. They ask for what they need, so the others send nothing.
 */
export class ShardManager implements Manager {
  private survey: Survey;
  private surveyedMs = -Infinity;
  private isSurveyStale = true;
  private shortSinceMs: number | undefined = undefined;
  private group = "";
  private readonly contacts = new Map<ClusterNode, Contact>();
  private readonly alarm: Alarm;
  private readonly inSync: InSync;
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
    this.inSync = cluster.replication.inSync;
    this.survey = surveyOf(cluster.topology);
    this.alarm = cluster.newAlarm(() => this.review());
  }

  /** This node is a refused primary, and all members have joined other shards, as they do once theirs has no slot. */
  get isAbandoned(): boolean {
    const { myself } = this.cluster.topology;
    if (!myself.isRefused || myself.isReplica) return false;
    const elsewhere = [...this.contacts].flatMap(([node, { hello }]) =>
      node.shardId !== myself.shardId && hello?.standing ? [hello.standing] : [],
    );
    return this.inSync.newestRecord?.members?.every((id) => hasLaterLife(id, elsewhere)) ?? false;
  }

  start(): void {
    const { cluster, inSync, alarm } = this;
    cluster.topology.onChange(() => {
      this.isSurveyStale = true;
      alarm.soon();
    });
    inSync.onChange(() => {
      this.describeMyself();
      cluster.shardLog.review();
      cluster.updateState();
    });
    cluster.replication.onChange(() => cluster.shardLog.review());
    this.survey = surveyOf(cluster.topology);
    inSync.attach(this);
    this.describeMyself();
  }

  view(): View {
    const { survey, inSync } = this;
    const { myself } = this.cluster.topology;
    const ids = survey.voters.map((node) => this.voterIdOf(node));
    const known = ids.filter((id) => id !== undefined);
    const knowsAll = known.length === ids.length;
    const live = [...this.contacts.keys()].filter((node) => this.isInTouch(node));
    return {
      group: myself.shardId,
      isPrimary: !myself.isReplica,
      mixed: survey.mixed,
      // One of the present voters may be the primary that has not said who it is.
      voters: [...new Set([...known, ...((!knowsAll && inSync.record?.voters) || [])])],
      isComplete: knowsAll && survey.isComplete && !this.isSurveyStale && !myself.isReplica,
      connected: new Set([myself, ...live].flatMap((node) => this.voterIdOf(node) ?? [])),
      nodes: live.flatMap((node) => (survey.mates.includes(node) && this.contacts.get(node)?.hello?.standing) || []),
    };
  }

  send(voter: string, request: Request): void {
    const { cluster, inSync } = this;
    const isMember = inSync.newestRecord?.members?.includes(inSync.id ?? "");
    if (request.type === "store" && inSync.term === undefined && !isMember) cluster.shardLog.doubt();
    const nodes = [...this.contacts.keys()].filter((node) => this.voterIdOf(node) === voter);
    if (voter !== inSync.voter?.id) return cluster.messenger.send({ type: "in-sync", message: request }, nodes);
    // The others' requests leave first, so that their disks work at the same time as this one.
    cluster.engine.platform.afterPendingIo(() => {
      if (cluster.engine.isStopped) return;
      cluster.bus.flush();
      const answer = inSync.voter?.answer(request);
      if (answer !== undefined) this.hearAnswer(answer);
    });
  }

  /** What the voters have said so far may be old. None counts as connected until it has spoken again. */
  refresh(): void {
    for (const contact of this.contacts.values()) contact.link = undefined;
    this.shortSinceMs = undefined;
    this.alarm.soon();
  }

  onLinkChange(node: ClusterNode): void {
    if (this.contacts.has(node)) this.alarm.soon();
  }

  hear(sender: ClusterNode, message: Message, link: Link): void {
    const { messenger, disputes } = this.cluster;
    const { voter, standing } = this.inSync;
    const reply = (answer: Message | undefined): void =>
      answer && messenger.sendOn({ type: "in-sync", message: answer }, [link]);
    switch (message.type) {
      case "greeting": {
        const { group } = message;
        return reply(voter && { type: "hello", group, voter: voter.id, standing, ...voter.registerOf(group) });
      }
      case "hello":
        return this.hearHello(sender, message, link);
      case "answer":
        return this.hearAnswer(message);
      case "dispute":
        return disputes.answer(message.nonce, link);
      case "ownership":
        return disputes.settle(sender, message);
      default:
        return reply(voter?.answer(message));
    }
  }

  private hearHello(sender: ClusterNode, hello: Hello, link: Link): void {
    const contact = this.contacts.get(sender);
    if (contact?.link !== link || hello.group !== this.cluster.topology.myself.shardId) return;
    contact.hello = hello;
    contact.isFresh = true;
    this.inSync.hearOf(hello);
    this.alarm.soon();
  }

  /** It may be about a shard that this node has left since. */
  private hearAnswer(answer: Answer): void {
    const { shardId } = this.cluster.topology.myself;
    if ((answer.record?.group ?? shardId) !== shardId) return;
    this.inSync.hear(answer);
    this.alarm.soon();
  }

  private voterIdOf(node: ClusterNode): string | undefined {
    return node === this.cluster.topology.myself ? this.inSync.voter?.id : this.contacts.get(node)?.hello?.voter;
  }

  private isInTouch(node: ClusterNode): boolean {
    const contact = this.contacts.get(node);
    return contact?.link !== undefined && contact.isFresh && !contact.link.isClosed;
  }

  private describeMyself(): void {
    const { topology } = this.cluster;
    const { isWilling, isManaged, state } = this.inSync;
    const isRefused = state === "refused";
    topology.setStance(topology.myself, { speaksInSync: true, isWilling, isManaged, isRefused });
  }

  private review(): void {
    const { cluster, inSync, alarm } = this;
    const { topology, peers, failover } = cluster;
    const { myself } = topology;
    if (this.isSurveyStale && alarm.hasPassed(this.surveyedMs + topology.nodes.size * SURVEY_GAP_MS_PER_NODE)) {
      this.survey = surveyOf(topology);
      this.surveyedMs = alarm.nowMs;
      this.isSurveyStale = false;
      for (const node of this.contacts.keys()) if (!peers.has(node)) this.contacts.delete(node);
    }
    if (this.group !== myself.shardId) this.refresh();
    this.group = myself.shardId;
    if (this.isAbandoned) cluster.role.disband();
    inSync.reconsider();
    if (inSync.voter === undefined || (myself.isReplica && !failover.isClaiming)) return;
    inSync.hearOf(inSync.voter.registerOf(myself.shardId));
    for (const node of this.wanted()) this.greet(node);
  }

  /** A primary that has become a replica, or given up its slots, is a voter until each shard has replaced it. */
  private wanted(): Iterable<ClusterNode> {
    const { inSync, alarm, survey } = this;
    const voters = inSync.newestRecord?.voters ?? [];
    const isShort =
      (inSync.isWaiting && inSync.state === "refused") ||
      (inSync.isManaged && !isMajority(this.view().connected, voters));
    this.shortSinceMs = isShort ? (this.shortSinceMs ?? alarm.nowMs) : undefined;
    if (alarm.hasPassed((this.shortSinceMs ?? Infinity) + SEARCH_AFTER_MS)) return this.cluster.others;
    const former = [...this.contacts.keys()].filter((node) => voters.includes(this.voterIdOf(node) ?? ""));
    return new Set([...survey.voters, ...survey.mates, ...former]);
  }

  private greet(node: ClusterNode): void {
    const { alarm, cluster } = this;
    const link = cluster.peers.get(node)?.link;
    if (node === cluster.topology.myself || !node.speaksInSync) return;
    const contact = this.contacts.get(node) ?? { link: undefined, greetedMs: 0, hello: undefined, isFresh: false };
    this.contacts.set(node, contact);
    if (link === undefined) return;
    // A primary that is refused has to learn of any change that lets it claim.
    const isSettled = contact.isFresh && !cluster.topology.myself.isRefused;
    const isNew = !contact.isFresh && alarm.nowMs < link.createdMs + GREET_AGAIN_MS.otherwise;
    const gapMs = GREET_AGAIN_MS[isNew ? "newLink" : "otherwise"];
    if (link === contact.link && (isSettled || !alarm.isDue(contact.greetedMs, gapMs))) return;
    if (link !== contact.link) {
      contact.isFresh = false;
      alarm.soon();
    }
    contact.link = link;
    contact.greetedMs = alarm.nowMs;
    cluster.messenger.sendOn({ type: "in-sync", message: { type: "greeting", group: this.group } }, [link]);
  }
}
