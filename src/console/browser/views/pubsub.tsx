import { useEffect, useState } from "preact/hooks";
import { type Bytes, fromText } from "../bytes.ts";
import type { Connection } from "../connection.ts";
import { formatClock, plural } from "../format.ts";
import { pairsOf, type Reply } from "../resp.ts";
import { type Session, useSession } from "../session.ts";
import { submitting, useLoaded, useRedraw } from "../ui/hooks.ts";
import { Button, Empty, Feed, Header, Problem, Stored, startOf, Table } from "../ui/parts.tsx";
import type { ViewProps } from "../view.ts";

const MAX_MESSAGES = 200;
const MAX_MESSAGE_BYTES = 1024;
const MAX_CHANNELS = 100;

type Message = { ms: number; channel: Bytes; payload: Bytes };

async function readChannels(session: Session): Promise<[Reply, Reply][]> {
  const names = (await session.inspect<Bytes[]>("PUBSUB", "CHANNELS")).sort().slice(0, MAX_CHANNELS);
  return pairsOf(await session.inspect<Reply[]>("PUBSUB", "NUMSUB", ...names));
}

function Publisher() {
  const session = useSession();
  const [channel, setChannel] = useState("");
  const [message, setMessage] = useState("");
  const [outcome, setOutcome] = useState<number | Error>();
  const publish = () =>
    session.call<number>(0, "PUBLISH", fromText(channel), fromText(message)).then(setOutcome, setOutcome);
  return (
    <>
      <Problem error={outcome instanceof Error ? outcome : undefined} />
      <form class="bar pager" onSubmit={submitting(publish)}>
        <input
          aria-label="Channel"
          placeholder="Channel"
          required
          value={channel}
          onInput={(event) => setChannel(event.currentTarget.value)}
        />
        <input
          aria-label="Message"
          placeholder="Message"
          class="grow"
          value={message}
          onInput={(event) => setMessage(event.currentTarget.value)}
        />
        {typeof outcome === "number" && <span class="muted">Sent to {plural(outcome, "subscriber")}</span>}
        <button type="submit">Publish</button>
      </form>
    </>
  );
}

export function PubSub({ isShown }: ViewProps) {
  const session = useSession();
  const redraw = useRedraw();
  const [typed, setTyped] = useState("*");
  const [pattern, setPattern] = useState<string>();
  const [error, setError] = useState<Error>();
  const [feed, setFeed] = useState({ messages: [] as Message[], count: 0, isLive: false });
  const { value: channels = [] } = useLoaded(() => readChannels(session), [isShown], isShown ? 3000 : undefined);

  useEffect(() => {
    if (pattern === undefined) return;
    const heard: typeof feed = { messages: [], count: 0, isLive: false };
    let isWanted = true;
    function fail(reason: Error): void {
      if (!isWanted) return;
      setError(reason);
      setPattern(undefined);
    }
    async function subscribe(connection: Connection): Promise<void> {
      connection.onClose = fail;
      connection.onPush = (reply) => {
        const [channel, payload] = (reply as Bytes[]).slice(-2);
        heard.count++;
        if (
          heard.messages.push({ ms: Date.now(), channel, payload: startOf(payload, MAX_MESSAGE_BYTES) }) > MAX_MESSAGES
        )
          heard.messages.shift();
        redraw();
      };
      // A user may be allowed a channel by name, but not the same text as a pattern.
      await connection.call(/[*?[]/.test(pattern as string) ? "PSUBSCRIBE" : "SUBSCRIBE", fromText(pattern as string));
      heard.isLive = true;
      redraw();
    }
    const opening = session.connect();
    opening.then(subscribe).catch(fail);
    setFeed(heard);
    setError(undefined);
    return () => {
      isWanted = false;
      heard.isLive = false;
      opening.then((connection) => connection.close()).catch(() => {});
      redraw();
    };
  }, [pattern]);

  const shown = feed.count > MAX_MESSAGES ? `, the last ${MAX_MESSAGES} shown` : "";
  return (
    <>
      <Header title="Pub/sub" note={feed.isLive ? `Listening · ${plural(feed.count, "message")}${shown}` : undefined}>
        <form class="inline" onSubmit={submitting(() => setPattern(pattern === undefined ? typed : undefined))}>
          <input
            aria-label="Channel or pattern"
            class="stored"
            required
            disabled={pattern !== undefined}
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
          <button type="submit" class={pattern === undefined ? "primary" : undefined}>
            {pattern === undefined ? "Subscribe" : "Unsubscribe"}
          </button>
        </form>
        <Button
          disabled={feed.count === 0}
          onClick={() => {
            Object.assign(feed, { messages: [], count: 0 });
            redraw();
          }}
        >
          Clear
        </Button>
      </Header>
      <Problem error={error} />
      <div class="columns">
        {feed.count === 0 ? (
          <Empty>{feed.isLive ? "No message yet." : "Subscribe to a channel or a pattern to see its messages."}</Empty>
        ) : (
          <Feed>
            <Table
              columns={[{ title: "Time", kind: "short" }, { title: "Channel", kind: "medium" }, { title: "Message" }]}
              rows={feed.messages.map(({ ms, channel, payload }) => [
                formatClock(ms),
                <Stored key="channel" bytes={channel} />,
                <Stored key="payload" bytes={payload} />,
              ])}
            />
          </Feed>
        )}
        <aside class="scroll">
          <Table
            columns={[{ title: "Active channels" }, { title: "Subscribers", kind: "number" }]}
            rows={channels.map(([name, count]) => [<Stored key="name" bytes={name as Bytes} />, String(count)])}
          />
          {channels.length === 0 && <Empty>None has a subscriber by name.</Empty>}
        </aside>
      </div>
      <Publisher />
    </>
  );
}
