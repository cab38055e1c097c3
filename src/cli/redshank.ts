#!/usr/bin/env node
import { ConfigError } from "../engine/config/option.ts";
import { REDIS_VERSION, REDSHANK_VERSION } from "../engine/version.ts";
import { DataError } from "../persistence/data-error.ts";
import { check } from "./check.ts";
import { serve } from "./serve.ts";

const USAGE = `Usage: redshank [file.conf] [--option value ...] [-]
       redshank sentinel.conf --sentinel
       redshank --shards N [--replicas R] [--option value ...]
       redshank cluster create | check | add-node | del-node | rebalance ...
       redshank check FILE [--fix]
       redshank ml import FILE KEY [-h HOST] [-p PORT] ...

Runs a Redis-compatible server. Options are those of redis.conf, and override the file.
A lone - reads more of them from standard input. Data is kept in the current
folder, or in --dir, and a write is on disk before it is acknowledged.

With --sentinel, or as redshank-sentinel, it watches other servers and replaces
a primary that fails. It keeps its state in its config file.

With --shards, it runs a cluster on this machine, with a process for each node.
"cluster" forms and changes any cluster; see "redshank cluster --help".

"check" verifies a snapshot or an append-only log and, with --fix, repairs it.
"ml import" stores a model that was trained in scikit-learn.

  redshank
  redshank --port 7000 --dir /var/lib/redshank
  redshank --save "" --appendonly no --maxmemory 2gb
  redshank /etc/redis/redis.conf --loglevel verbose

  -h, --help       Show this help
  -v, --version    Show the version`;

async function main(args: string[]): Promise<void> {
  if (args[0] === "-h" || args[0] === "--help") console.log(USAGE);
  else if (args[0] === "-v" || args[0] === "--version") console.log(`Redshank ${REDSHANK_VERSION} v=${REDIS_VERSION}`);
  else if (args[0] === "check") await check(args.slice(1));
  else if (args[0] === "cluster") await (await import("./cluster/cluster-tools.ts")).runClusterTool(args.slice(1));
  else if (args[0] === "ml") await (await import("./ml/ml-import.ts")).runMlTool(args.slice(1));
  else await serve(args);
}

main(process.argv.slice(2)).catch((error: Error) => {
  // A mistake in the setup, or a damaged file, needs no stack trace.
  if (!(error instanceof ConfigError || error instanceof DataError || "syscall" in error)) throw error;
  console.error(`redshank: ${error.message}`);
  process.exitCode = 1;
});
