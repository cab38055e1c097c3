import { recordsOf } from "../../shared/info.ts";
import { formatCompact } from "../format.ts";
import { useSession } from "../session.ts";
import type { ViewProps } from "../view.ts";
import { useLoaded } from "./hooks.ts";

/** For a user who may not ask how many there are. */
const USUAL_COUNT = 16;
const MAX_LISTED = 256;

export function DatabasePicker({ status, place, setPlace }: ViewProps) {
  const session = useSession();
  const { value: count = USUAL_COUNT } = useLoaded(async () => {
    if (session.mode === "cluster") return 1;
    return Number((await session.inspect<string[]>("CONFIG", "GET", "databases"))[1]);
  }, []);
  const sizes = new Map(recordsOf(status.info, /^db(\d+)$/).map(([db, { keys }]) => [Number(db), Number(keys)]));
  const listed = new Set([...Array(Math.min(count, MAX_LISTED)).keys(), ...sizes.keys()]);
  return (
    <select
      aria-label="Database"
      value={place.db}
      onChange={(event) => setPlace({ db: Number(event.currentTarget.value) })}
    >
      {[...listed].map((db) => (
        <option key={db} value={db}>
          {sizes.has(db) ? `db${db} · ${formatCompact(sizes.get(db) as number)}` : `db${db}`}
        </option>
      ))}
    </select>
  );
}
