import { decodeUtf8, encodeUtf8 } from "../../memory/bytes.ts";
import { labelOf } from "../dial.ts";
import { Catalog } from "./catalog.ts";
import { ClientError } from "./client-error.ts";
import { HistoryFile } from "./history.ts";
import { LineEditor, type LineEditorOwner } from "./line-editor.ts";
import { BAD_QUOTES, isExit, splitRepeats, wordsOf } from "./lines.ts";
import type { Options } from "./options.ts";
import { print, warn } from "./output.ts";
import { isError, type Reply, textOf } from "./reply.ts";
import { runCommand } from "./run-command.ts";
import type { Session } from "./session.ts";
import { defuse } from "./text.ts";

/** A command that takes longer has its time shown. */
const SLOW_MS = 500;

const HELP = `Type a command, and Tab to complete a word.
  help COMMAND    Describes a command
  help @GROUP     Describes the commands of a group
  N COMMAND       Runs a command N times
  clear           Clears the screen
  quit, Ctrl-D    Leaves
  Ctrl-C          Stops waiting for a reply, or for messages
`;

function commandIn(line: string): string[] | undefined {
  const words = wordsOf(encodeUtf8(line));
  return words && splitRepeats(words).command;
}

/** The interactive mode. */
export class Prompt implements LineEditorOwner {
  private catalog = new Catalog();
  private running = new AbortController();
  private readonly history = new HistoryFile();
  private readonly session: Session;
  private readonly options: Options;

  constructor(session: Session, options: Options) {
    this.session = session;
    this.options = options;
  }

  async run(): Promise<void> {
    const editor = new LineEditor(this, this.history.load());
    try {
      await this.reportingFailure(() => this.loadCatalog());
      for (;;) {
        const line = await editor.ask(this.label);
        if (line === undefined) return await print("\n");
        const words = wordsOf(encodeUtf8(line));
        if (words === undefined) await print(`${BAD_QUOTES}\n`);
        else if (isExit(words)) return;
        else if (words.length > 0) await this.obey(line, words);
      }
    } finally {
      editor.close();
    }
  }

  complete(line: string): [string[], string] {
    const unfinished = line.slice(line.lastIndexOf(" ") + 1);
    const before = commandIn(line.slice(0, line.length - unfinished.length));
    const fitting = (before === undefined ? [] : this.wordsAfter(before)).filter((word) =>
      word.toUpperCase().startsWith(unfinished.toUpperCase()),
    );
    const inTypedCase = (rest: string): string => (/[a-z]/.test(unfinished) ? rest.toLowerCase() : rest);
    const candidates = [...new Set(fitting)].map((word) => unfinished + inTypedCase(word.slice(unfinished.length)));
    return [candidates.length === 1 ? [`${candidates[0]} `] : candidates, unfinished];
  }

  hint(line: string): string {
    const hint = this.catalog.hintAfter(commandIn(line) ?? []);
    return hint === "" || line.endsWith(" ") ? hint : ` ${hint}`;
  }

  onInterrupt(): void {
    this.running.abort();
    this.session.disconnect();
  }

  private get label(): string {
    const { target, isConnected, isInTransaction } = this.session;
    if (!isConnected && !this.running.signal.aborted) return "not connected> ";
    // A redirect lets the server choose the host's name.
    const address = decodeUtf8(defuse(encodeUtf8(labelOf(target.endpoint))));
    return `${address}${target.database === 0 ? "" : `[${target.database}]`}${isInTransaction ? "(TX)" : ""}> `;
  }

  private wordsAfter(words: readonly string[]): readonly string[] {
    const { catalog } = this;
    if (words.length === 0) return [...catalog.wordsAfter([]), "CLEAR", "EXIT", "HELP"];
    if (words[0].toLowerCase() !== "help") return catalog.wordsAfter(words);
    return [...catalog.wordsAfter(words.slice(1)), ...(words.length === 1 ? catalog.groups : [])];
  }

  private async obey(line: string, words: string[]): Promise<void> {
    const name = words[0].toLowerCase();
    if (name === "help" || name === "?") return print(this.help(words.slice(1).join(" ")));
    if (name === "clear" && words.length === 1) return console.clear();
    const reply = await this.reportingFailure(() => this.send(words));
    // What the server has not taken for a command may be a misspelled AUTH, or a password in the wrong place.
    const isDoubtful = reply === undefined || (isError(reply) && /^ERR unknown|^NOAUTH/.test(textOf(reply)));
    if (!isDoubtful || this.catalog.has(splitRepeats(words).command)) this.history.add(line);
  }

  private async send(words: string[]): Promise<Reply | undefined> {
    const { session, options } = this;
    const { repeats, command } = splitRepeats(words);
    const wasConnected = session.isConnected;
    const startMs = performance.now();
    this.running = new AbortController();
    const { signal } = this.running;
    const reply = await runCommand(session, command, { ...options, repeats, stopsAtError: false, signal });
    const elapsedMs = performance.now() - startMs;
    if (elapsedMs >= SLOW_MS && options.format === "standard") await print(`(${(elapsedMs / 1000).toFixed(2)}s)\n`);
    const mayBeAllowedNow = !wasConnected || /^(auth|hello)$/i.test(command[0]);
    const canAsk = session.isConnected && !session.isInTransaction && reply !== undefined && !isError(reply);
    if (this.catalog.isEmpty && mayBeAllowedNow && canAsk) await this.loadCatalog();
    return reply;
  }

  private help(topic: string): string {
    if (topic === "") return HELP;
    if (this.catalog.isEmpty) return "The server has not described its commands. That takes a login, and Redis 7.\n";
    return `${this.catalog.help(topic) || "There is no such command or group."}\n`;
  }

  private async loadCatalog(): Promise<void> {
    this.catalog = new Catalog(await this.session.call(["COMMAND", "DOCS"]));
  }

  private async reportingFailure<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ClientError)) throw error;
      if (!this.running.signal.aborted) warn(error.message);
      return undefined;
    }
  }
}
