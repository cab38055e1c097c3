import { Region } from "../memory/region.ts";
import { monotonicClock, type Timer } from "../platform/clock.ts";
import type { Connection, ConnectionEvents, Endpoint, Listener, ListenOptions } from "../platform/network.ts";
import { NodeNetwork } from "../platform/node-network.ts";

/** Hands on what a connection receives, in order, once it has waited. */
class DelayLine implements ConnectionEvents {
  private readonly queue: { dueMs: number; deliver(): void }[] = [];
  private timer: Timer | undefined = undefined;
  private readonly events: ConnectionEvents;
  private readonly network: SlowNetwork;

  constructor(events: ConnectionEvents, network: SlowNetwork) {
    this.events = events;
    this.network = network;
  }

  onData(region: Region, length: number): void {
    if (this.network.latencyMs === 0 && this.queue.length === 0) return this.events.onData(region, length);
    const copy = Region.over(Buffer.from(region.bytes.subarray(0, length)));
    this.hold(() => this.events.onData(copy, length));
  }

  onEnd(): void {
    if (this.queue.length === 0) this.events.onEnd();
    else this.hold(() => this.events.onEnd());
  }

  onDrain(): void {
    this.events.onDrain();
  }

  onClose(): void {
    this.timer?.cancel();
    this.queue.length = 0;
    this.events.onClose();
  }

  private hold(deliver: () => void): void {
    if (this.queue.push({ dueMs: monotonicClock.nowMs() + this.network.latencyMs, deliver }) === 1) this.arm();
  }

  private arm(): void {
    this.timer = monotonicClock.after(this.queue[0].dueMs - monotonicClock.nowMs(), () => {
      const { queue } = this;
      while (queue.length > 0 && queue[0].dueMs <= monotonicClock.nowMs()) queue.shift()?.deliver();
      if (queue.length > 0) this.arm();
    });
  }
}

/** A network on which all that a server's listeners receive can be made late. */
export class SlowNetwork extends NodeNetwork {
  latencyMs = 0;

  override listen(endpoint: Endpoint, options: ListenOptions): Promise<Listener> {
    const onConnection = (connection: Connection): void => {
      const start = connection.start.bind(connection);
      connection.start = (events) => start(new DelayLine(events, this));
      options.onConnection(connection);
    };
    return super.listen(endpoint, { ...options, onConnection });
  }
}
