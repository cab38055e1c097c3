import { formatCount, plural } from "../format.ts";
import { useSession } from "../session.ts";
import { useLoaded } from "../ui/hooks.ts";
import { Header, Problem } from "../ui/parts.tsx";
import type { ViewProps } from "../view.ts";
import { type MapNode, readShards, type Shard, type SlotRange } from "./shards.ts";

const SLOT_COUNT = 16384;
const MAX_LISTED_RANGES = 6;
const NOTES: Record<string, string> = {
  standalone: "This server and those that it replicates with",
  cluster: "The cluster, as this node sees it",
  sentinel: "The groups that this Sentinel watches",
};

const countOf = (slots: SlotRange[]) => slots.reduce((sum, [first, last]) => sum + last - first + 1, 0);
const nameOf = ([first, last]: SlotRange) => (first === last ? `${first}` : `${first}–${last}`);
/** The golden angle keeps neighbours apart, however many there are. */
const toneOf = (index: number) => `oklch(0.68 0.11 ${(40 + index * 137.5) % 360})`;

function Branch({ node }: { node: MapNode }) {
  return (
    <li>
      <div class={node.isSelf ? "node self" : "node"}>
        <code class={node.isHealthy ? "dot good" : "dot bad"}>{node.address}</code>
        <span class="badge">{node.role}</span>
        <span class="muted clip">{node.isSelf ? `This server · ${node.detail}` : node.detail}</span>
      </div>
      <ul>
        {node.replicas.map((replica) => (
          <Branch key={replica.address} node={replica} />
        ))}
      </ul>
    </li>
  );
}

function SlotMap({ shards }: { shards: Shard[] }) {
  return (
    <section class="card slots">
      <header>
        <h3 class="grow">Slots</h3>
        <span class="muted">{`${formatCount(countOf(shards.flatMap(({ slots }) => slots)))} of ${formatCount(SLOT_COUNT)} assigned`}</span>
      </header>
      <svg viewBox={`0 0 ${SLOT_COUNT} 1`} preserveAspectRatio="none" role="img" aria-label="Slots by owner">
        {shards.flatMap(({ primary, slots }, index) =>
          slots.map((range) => (
            <rect key={range[0]} x={range[0]} width={countOf([range])} height="1" fill={toneOf(index)}>
              <title>{`${nameOf(range)}: ${primary.address}`}</title>
            </rect>
          )),
        )}
      </svg>
    </section>
  );
}

export function Topology({ isShown }: ViewProps) {
  const session = useSession();
  const { value: shards, error } = useLoaded(() => readShards(session), [isShown], isShown ? 2000 : undefined);
  const isCluster = session.mode === "cluster";
  return (
    <>
      <Header title="Topology" note={NOTES[session.mode]} />
      <Problem error={error} />
      <div class="scroll page">
        {isCluster && shards && <SlotMap shards={shards} />}
        <div class="shards">
          {shards?.map(({ primary, slots, moves }, index) => (
            <section key={primary.address} class="card shard">
              {isCluster && (
                <header>
                  <h3 class="dot" style={{ "--tone": toneOf(index) }}>
                    {plural(countOf(slots), "slot")}
                  </h3>
                  <span class="muted grow clip">
                    {slots.slice(0, MAX_LISTED_RANGES).map(nameOf).join(", ") +
                      (slots.length > MAX_LISTED_RANGES ? ", …" : "")}
                  </span>
                </header>
              )}
              <ul>
                <Branch node={primary} />
              </ul>
              {[...(primary.replicas.length === 0 ? ["No replica"] : []), ...moves].map((text) => (
                <p key={text} class="muted">
                  {text}
                </p>
              ))}
            </section>
          ))}
        </div>
      </div>
    </>
  );
}
