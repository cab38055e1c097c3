/** What a command line must know of a command. The web console's uses this too, so it needs nothing of Node. */

/** The commands, options and settings that a password follows. */
const BEFORE_SECRET = /^(auth2?|setuser|requirepass|(master|primary)(auth|user)|[\w-]+-pass)$/i;

const REPORTS =
  /^(info|lolwut|client (list|info)|cluster (nodes|info)|memory (doctor|malloc-stats)|latency (doctor|graph)|debug htstats(-key)?)( |$)/i;

export function precedesSecret(word: string): boolean {
  return BEFORE_SECRET.test(word);
}

/** Whether the command replies with a page of text, which is shown as it is in every format. */
export function isReport(words: readonly string[]): boolean {
  return REPORTS.test(words.slice(0, 2).join(" "));
}
