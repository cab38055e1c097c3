import { clearLine, createInterface, type Interface, moveCursor } from "node:readline";
import { styleText } from "node:util";
import { HISTORY_LINES, mayHoldSecret } from "./history.ts";

export interface LineEditorOwner {
  /** The words that may replace the last, unfinished one. */
  complete(line: string): [candidates: string[], unfinished: string];
  /** Faint text for after the end of the line, in ASCII. */
  hint(line: string): string;
  /** Ctrl-C came while no line was being asked for. */
  onInterrupt(): void;
}

/** Node's line editor, with hints. Lines that are typed or pasted ahead wait for their turn. */
export class LineEditor {
  private readonly readline: Interface;
  private readonly owner: LineEditorOwner;
  private typedAhead: string[] = [];
  private wake: (() => void) | undefined = undefined;
  private isClosed = false;
  private isHintShown = false;
  private hintDrawing: NodeJS.Immediate | undefined = undefined;

  constructor(owner: LineEditorOwner, history: string[]) {
    this.owner = owner;
    this.readline = createInterface({
      input: process.stdin,
      output: process.stdout,
      prompt: "",
      history,
      historySize: HISTORY_LINES,
      completer: (line: string) => owner.complete(line),
    });
    this.readline.on("history", (lines) => lines.length > 0 && mayHoldSecret(lines[0]) && lines.shift());
    this.readline.on("SIGINT", () => this.interrupt());
    this.readline.on("line", (line) => {
      this.typedAhead.push(line);
      this.wake?.();
    });
    this.readline.on("close", () => {
      this.isClosed = true;
      this.wake?.();
    });
    if (this.readline.terminal && process.env.TERM !== "dumb")
      process.stdin.prependListener("keypress", () => this.renewHint());
  }

  /** Undefined at the end of the input. */
  async ask(prompt: string): Promise<string | undefined> {
    if (this.typedAhead.length === 0 && !this.isClosed) {
      this.readline.setPrompt(prompt);
      this.readline.prompt(true);
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
      this.wake = undefined;
      this.readline.setPrompt("");
    }
    return this.typedAhead.shift();
  }

  close(): void {
    this.readline.close();
  }

  /** Ctrl-C stops the command that runs, or else clears the line, or else ends the input. */
  private interrupt(): void {
    const isAsking = this.wake !== undefined;
    this.typedAhead = [];
    if (isAsking && this.readline.line === "") return this.close();
    this.readline.write(null, { ctrl: true, name: "e" });
    this.readline.write(null, { ctrl: true, name: "u" });
    if (!isAsking) this.owner.onInterrupt();
  }

  /** The editor knows nothing of the hint, so it is wiped before each key is handled, and drawn afterwards. */
  private renewHint(): void {
    if (this.isHintShown) clearLine(process.stdout, 1);
    this.isHintShown = false;
    clearImmediate(this.hintDrawing);
    this.hintDrawing = setImmediate(() => this.drawHint());
  }

  private drawHint(): void {
    const { line, cursor } = this.readline;
    if (this.wake === undefined || cursor < line.length) return;
    const room = process.stdout.columns - this.readline.getCursorPos().cols - 1;
    const hint = this.owner.hint(line).slice(0, Math.max(room, 0));
    if (hint === "") return;
    process.stdout.write(styleText("dim", hint));
    moveCursor(process.stdout, -hint.length, 0);
    this.isHintShown = true;
  }
}
