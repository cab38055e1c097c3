import { useRef } from "preact/hooks";
import { type Info, parseInfo } from "../shared/info.ts";
import { ReplyError } from "./resp.ts";
import { useSession } from "./session.ts";
import { useLoaded } from "./ui/hooks.ts";

export const HISTORY_SECONDS = 300;

/** A rate is for the time since the sample before. It is null where there is none, as after a restart. */
export interface Sample {
  seconds: number;
  commands: number | null;
  hitRate: number | null;
  inputBytes: number | null;
  outputBytes: number | null;
  usedBytes: number;
  residentBytes: number;
}

export interface Status {
  info: Info;
  samples: readonly Sample[];
  isReachable: boolean;
  error: Error | undefined;
}

function sampleOf(info: Info, earlier: Info): Sample {
  const growth = (field: string) => Number(info[field]) - Number(earlier[field]);
  const share = (part: number, whole: number) =>
    info.run_id === earlier.run_id && part >= 0 && whole > 0 ? part / whole : null;
  const rate = (field: string) => share(growth(field), growth("sampled_ms") / 1000);
  return {
    seconds: Number(info.sampled_ms) / 1000,
    commands: rate("total_commands_processed"),
    hitRate: share(growth("keyspace_hits"), growth("keyspace_hits") + growth("keyspace_misses")),
    inputBytes: rate("total_net_input_bytes"),
    outputBytes: rate("total_net_output_bytes"),
    usedBytes: Number(info.used_memory ?? 0),
    residentBytes: Number(info.used_memory_rss ?? 0),
  };
}

/** Reads INFO each second. The times are the browser's, since an embedded server's clock may be a manual one. */
export function useStatus(): Status {
  const session = useSession();
  const latest = useRef<Pick<Status, "info" | "samples">>({ info: {}, samples: [] });
  const { error } = useLoaded(
    async () => {
      const text = await session.inspect<string>("INFO");
      const info = { ...parseInfo(text), sampled_ms: String(Date.now()) };
      const sample = sampleOf(info, latest.current.info);
      const kept = latest.current.samples.filter(({ seconds }) => seconds > sample.seconds - HISTORY_SECONDS);
      latest.current = { info, samples: [...kept, sample] };
    },
    [],
    1000,
  );
  return { ...latest.current, error, isReachable: error === undefined || error instanceof ReplyError };
}
