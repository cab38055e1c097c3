import { appendFileSync, chmodSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { encodeUtf8 } from "../../memory/bytes.ts";
import { wordsOf } from "./lines.ts";
import { warn } from "./output.ts";
import { precedesSecret } from "./traits.ts";

export const HISTORY_LINES = 1000;
const OWNER_ONLY = 0o600;

/** It errs on the safe side: such a word counts wherever it stands, and so does a line that cannot be read. */
export function mayHoldSecret(line: string): boolean {
  return wordsOf(encodeUtf8(line))?.some(precedesSecret) ?? true;
}

/** The lines of earlier sessions. Each is appended as it comes, so that sessions can share the file. */
export class HistoryFile {
  private path = process.env.REDSHANK_CLI_HISTFILE ?? join(homedir(), ".redshank_cli_history");

  /** Newest first. */
  load(): string[] {
    let lines: string[] = [];
    this.attempt(() => {
      appendFileSync(this.path, "", { mode: OWNER_ONLY });
      // Such as /dev/null, whose mode must stay.
      if (!statSync(this.path).isFile()) return;
      chmodSync(this.path, OWNER_ONLY);
      const all = readFileSync(this.path, "utf8").split(/\r?\n/).filter(Boolean);
      lines = all.slice(-HISTORY_LINES);
      if (all.length > 2 * HISTORY_LINES) writeFileSync(this.path, `${lines.join("\n")}\n`);
    });
    return lines.reverse();
  }

  add(line: string): void {
    if (!mayHoldSecret(line)) this.attempt(() => appendFileSync(this.path, `${line}\n`, { mode: OWNER_ONLY }));
  }

  private attempt(work: () => void): void {
    if (this.path === "") return;
    try {
      work();
    } catch (error) {
      warn(`The history is not kept: ${(error as Error).message}`);
      this.path = "";
    }
  }
}
