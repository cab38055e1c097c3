#!/usr/bin/env node
import { ClientError } from "./client/client-error.ts";
import { runClient } from "./client/main.ts";
import { warn } from "./client/output.ts";

// Hides a password among the arguments from `ps`.
process.title = "redshank-cli";

// Whoever read the output, such as `head`, has seen enough.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") warn(error.message);
  process.exit(error.code === "EPIPE" ? 0 : 1);
});

runClient(process.argv.slice(2)).catch((error: Error) => {
  if (!(error instanceof ClientError || "syscall" in error)) throw error;
  warn(error.message);
  process.exitCode = 1;
});
