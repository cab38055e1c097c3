/** Scripts can invent error codes, so only this many are told apart. */
const MAX_ERROR_CODES = 128;

/** The counters that CONFIG RESETSTAT resets. */
export class Stats {
  connectionsReceived = 0;
  commandsProcessed = 0;
  inputBytes = 0;
  outputBytes = 0;
  reads = 0;
  writes = 0;
  queryBufferDisconnections = 0;
  outputBufferDisconnections = 0;
  evictedClients = 0;
  evictedScripts = 0;
  rejectedConnections = 0;
  errorReplies = 0;
  saves = 0;
  logRewrites = 0;
  fullSyncs = 0;
  partialSyncs = 0;
  refusedPartialSyncs = 0;
  /** Also counted in `inputBytes` and `outputBytes`. */
  replicationInputBytes = 0;
  replicationOutputBytes = 0;
  /** Commands of a primary that failed here. */
  applyFailures = 0;
  /** Handlers that failed through a fault of ours. */
  internalErrors = 0;
  readonly errorsByCode = new Map<string, number>();
  /** Errors come in runs. */
  private lastError = "";
  private lastCode = "ERR";

  countError(message: string): void {
    this.errorReplies++;
    if (message !== this.lastError) this.lastCode = /^\S{1,32}(?= )/.exec(message)?.[0] ?? "ERR";
    this.lastError = message;
    const code = this.lastCode;
    const count = this.errorsByCode.get(code) ?? 0;
    if (count > 0 || this.errorsByCode.size < MAX_ERROR_CODES) this.errorsByCode.set(code, count + 1);
  }
}
