import type { Engine } from "../engine/engine.ts";
import { Region } from "../memory/region.ts";
import type { ConnectionEvents } from "../platform/network.ts";

/** Runs one command as a client with all rights, which leaves at the first byte of its reply. */
export function runErrand(engine: Engine, words: readonly string[]): void {
  let events: ConnectionEvents | undefined;
  const close = (): void => {
    const told = events;
    events = undefined;
    engine.platform.clock.after(0, () => told?.onClose());
  };
  engine.clients.accept({
    remoteAddress: "module:0",
    localAddress: "module:0",
    kind: "in-process",
    descriptor: -1,
    start(given) {
      events = given;
    },
    send() {
      close();
      return true;
    },
    pauseReading() {},
    resumeReading() {},
    close,
  });
  const request = `*${words.length}\r\n${words.map((word) => `$${word.length}\r\n${word}\r\n`).join("")}`;
  events?.onData(Region.over(Buffer.from(request, "latin1")), request.length);
}
