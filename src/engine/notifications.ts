import type { Database } from "../keyspace/database.ts";
import { EVENTS_BY_CLASS, type KeyEvent, type KeyObserver } from "../keyspace/events.ts";
import { writeText } from "../memory/bytes.ts";
import { Slice } from "../memory/slice.ts";
import type { Engine } from "./engine.ts";

const CORE_EVENTS = new Set<string>(Object.values(EVENTS_BY_CLASS).flat());

/** Not by way of a string, for which the longest key is too long. */
function prefixed(prefix: string, key: Slice): Slice {
  const whole = Slice.allocate(prefix.length + key.length);
  key.copyTo(whole.region, writeText(prefix, whole.region, whole.start));
  return whole;
}

/** Publishes what happens to keys, as `notify-keyspace-events` asks. */
export class Notifications implements KeyObserver {
  private events = new Set<string>();
  private ofModules = false;
  private byKey = false;
  private byEvent = false;
  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
    engine.config.watch("notify-keyspace-events", (letters) => {
      const classes = Object.entries(EVENTS_BY_CLASS).filter(([letter]) => letters.includes(letter));
      this.events = new Set(classes.flatMap(([, events]) => events));
      this.ofModules = letters.includes("d");
      this.byKey = letters.includes("K");
      this.byEvent = letters.includes("E");
      if ((this.events.size > 0 || this.ofModules) && (this.byKey || this.byEvent)) engine.keyspace.observe(this);
      else engine.keyspace.unobserve(this);
    });
  }

  keyChanged(db: Database, key: Slice, event: KeyEvent | undefined): void {
    if (event !== undefined) this.keyNoted(db, key, event);
  }

  keyNoted(db: Database, key: Slice, event: KeyEvent): void {
    const { pubsub } = this.engine;
    if (!pubsub.hasListeners || !(CORE_EVENTS.has(event) ? this.events.has(event) : this.ofModules)) return;
    if (this.byKey) pubsub.publish(prefixed(`__keyspace@${db.index}__:`, key), Slice.from(event));
    if (this.byEvent) pubsub.publish(Slice.from(`__keyevent@${db.index}__:${event}`), key);
  }

  tableReplaced(): void {}
}
