import { useEffect, useRef, useState } from "preact/hooks";
import { toDisplay } from "./bytes.ts";
import { KeysView } from "./keys/keys-view.tsx";
import { useSession } from "./session.ts";
import { useStatus } from "./status.ts";
import { DialogHost } from "./ui/dialog.tsx";
import { Icon, IconButton } from "./ui/icons.tsx";
import type { Place } from "./view.ts";
import { BiggestKeys } from "./views/biggest-keys.tsx";
import { CommandLine } from "./views/command-line.tsx";
import { Overview } from "./views/overview.tsx";
import { PubSub } from "./views/pubsub.tsx";
import { SlowLog } from "./views/slow-log.tsx";
import { Topology } from "./views/topology.tsx";

const VIEWS = [
  { id: "keys", title: "Keys", View: KeysView, needsData: true },
  { id: "overview", title: "Overview", View: Overview, needsData: true },
  { id: "command", title: "Command line", View: CommandLine },
  { id: "biggest", title: "Biggest keys", View: BiggestKeys, needsData: true },
  { id: "slow", title: "Slow log", View: SlowLog, needsData: true },
  { id: "pubsub", title: "Pub/sub", View: PubSub },
  { id: "topology", title: "Topology", View: Topology },
] as const;

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}

function useHash(): string {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash.slice(1);
}

export function Workspace() {
  const session = useSession();
  const status = useStatus();
  const hash = useHash();
  const [place, setPlace] = useState<Place>({ db: 0 });
  const views = VIEWS.filter((view) => session.mode !== "sentinel" || !("needsData" in view));
  const shown = views.find(({ id }) => id === hash) ?? views[0];
  // A view that has been opened is only hidden afterwards, so its scan, subscription or transcript goes on.
  const opened = useRef(new Set<string>()).current.add(shown.id);
  const { role, tcp_port: port, redshank_version: version } = status.info;

  return (
    <DialogHost>
      <nav class="rail">
        <h1 class="brand">
          <img src="/icon.svg" alt="" />
          <span>Redshank</span>
        </h1>
        {views.map(({ id, title }) => (
          <a key={id} href={`#${id}`} title={title} aria-current={id === shown.id ? "page" : undefined}>
            <Icon name={id} />
            <span>{title}</span>
          </a>
        ))}
        <div class="server" role="status">
          <b class={status.isReachable ? "dot good" : "dot bad"}>
            {status.isReachable ? ({ master: "Primary", slave: "Replica" }[role ?? ""] ?? "Connected") : "Unreachable"}
          </b>
          {port && <span class="muted">{`Port ${port} · v${version}`}</span>}
        </div>
        <footer>
          <span class="grow clip">{toDisplay(session.user)}</span>
          <IconButton name="theme" label="Switch between light and dark" onClick={switchTheme} />
          <IconButton name="leave" label="Log out" onClick={() => session.end()} />
        </footer>
      </nav>
      {views
        .filter(({ id }) => opened.has(id))
        .map(({ id, View }) => (
          <main key={id} class={`view view-${id}`} hidden={id !== shown.id}>
            <View isShown={id === shown.id} status={status} place={place} setPlace={setPlace} />
          </main>
        ))}
    </DialogHost>
  );
}
