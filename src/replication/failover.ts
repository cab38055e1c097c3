import type { Engine } from "../engine/engine.ts";
import type { Timer } from "../platform/clock.ts";
import type { Address } from "../platform/network.ts";
import type { Replica } from "./primary/replica.ts";
import type { Replicas } from "./primary/replicas.ts";
import type { Handover } from "./replica/primary-link.ts";

export interface FailoverRequest {
  /** Left out, the first replica to catch up is taken. */
  readonly target?: Address;
  readonly timeoutMs?: number;
  /** At the timeout, go on with the target although it has not caught up. */
  readonly isForced: boolean;
}

interface Roles {
  readonly inSync: { readonly hold: { readonly isClear: boolean } };
  follow(address: Address, handover: Handover): void;
  promote(): void;
}

export function isAt(replica: Replica, { host, port }: Address): boolean {
  return replica.host.toLowerCase() === host.toLowerCase() && replica.offer.port === port;
}

/** FAILOVER: a primary holds back writes until a replica has them all, follows it, and has it take over. */
export class Failover {
  /** As INFO names it. */
  state: "no-failover" | "waiting-for-sync" | "failover-in-progress" = "no-failover";
  /** The one that waits for its replica. */
  private request: FailoverRequest | undefined = undefined;
  private timer: Timer | undefined = undefined;
  private readonly engine: Engine;
  private readonly replicas: Replicas;
  private readonly roles: Roles;

  constructor(engine: Engine, replicas: Replicas, roles: Roles) {
    this.engine = engine;
    this.replicas = replicas;
    this.roles = roles;
  }

  begin(request: FailoverRequest): void {
    const { log, pause, platform } = this.engine;
    const { target, timeoutMs, isForced } = request;
    log.notice(`FAILOVER requested to ${target ? `${target.host}:${target.port}` : "any replica"}`);
    this.state = "waiting-for-sync";
    this.request = request;
    pause.holdWrites(this, true);
    if (timeoutMs !== undefined) {
      this.timer = platform.clock.after(timeoutMs, () =>
        isForced && target ? this.handOver(target) : this.abort("no replica has caught up in time"),
      );
    }
    this.awaitSuccessor(request);
  }

  abort(reason: string): void {
    if (this.state === "no-failover") return;
    this.engine.log.notice(`FAILOVER aborted: ${reason}`);
    this.roles.promote();
    this.end();
  }

  private awaitSuccessor(request: FailoverRequest): void {
    const { replicas, engine } = this;
    const isFit = (replica: Replica): boolean =>
      replica.isCaughtUp && (request.target ? isAt(replica, request.target) : replica.offer.port > 0);
    replicas.whenSettled(
      // Replies that still wait for another member would be given up.
      () => this.request !== request || (replicas.all.some(isFit) && this.roles.inSync.hold.isClear),
      () => {
        const successor = replicas.all.find(isFit);
        if (this.request !== request || successor === undefined || engine.isStopped) return;
        this.handOver(request.target ?? { host: successor.host, port: successor.offer.port });
      },
    );
  }

  private handOver(target: Address): void {
    this.engine.log.notice(`Failing over to ${target.host}:${target.port}`);
    this.timer?.cancel();
    this.request = undefined;
    this.state = "failover-in-progress";
    this.roles.follow(target, { onAccepted: () => this.end(), onRefused: (reason) => this.abort(reason) });
  }

  private end(): void {
    this.timer?.cancel();
    this.request = undefined;
    this.state = "no-failover";
    this.engine.pause.holdWrites(this, false);
  }
}
