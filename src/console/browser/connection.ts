import { MAX_MESSAGE_BYTES, SOCKET_PATH } from "../shared/socket.ts";
import { fromArray, toArray } from "./bytes.ts";
import { type Command, encode, type Reply, ReplyError, ReplyReader } from "./resp.ts";

const MAX_REPLY_MB = 64;

/** One client of the server. */
export class Connection {
  /** Hears the replies that no call waits for, such as published messages. */
  onPush: (reply: Reply) => void = () => {};
  onClose: (reason: Error) => void = () => {};
  closeReason: Error | undefined = undefined;
  private readonly socket = new WebSocket(`ws://${location.host}${SOCKET_PATH}`);
  private readonly waiting: {
    count: number;
    replies: Reply[];
    resolve(replies: Reply[]): void;
    reject(error: Error): void;
  }[] = [];
  private readonly reader = new ReplyReader((reply) => this.receive(reply));

  static open(): Promise<Connection> {
    return new Promise((resolve, reject) => {
      const connection = new Connection();
      connection.socket.onopen = () => resolve(connection);
      connection.socket.onerror = () => reject(new Error("The server cannot be reached, or has too many sessions."));
    });
  }

  private constructor() {
    this.socket.binaryType = "arraybuffer";
    this.socket.onclose = () => this.close("The server closed the connection.");
    this.socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) => {
      if (this.reader.unfinishedBytes + data.byteLength <= MAX_REPLY_MB * 2 ** 20)
        this.reader.feed(fromArray(new Uint8Array(data)));
      else this.close(`The reply is over ${MAX_REPLY_MB} MB, which is too much for the console.`);
    };
  }

  /** The replies go to `onPush`. */
  send(commands: readonly Command[]): void {
    const bytes = toArray(commands.map(encode).join(""));
    for (let at = 0; at < bytes.length; at += MAX_MESSAGE_BYTES)
      this.socket.send(bytes.subarray(at, at + MAX_MESSAGE_BYTES));
  }

  /** An error reply is given like any other. */
  pipeline(commands: readonly Command[]): Promise<Reply[]> {
    return new Promise((resolve, reject) => {
      if (this.closeReason !== undefined) return reject(this.closeReason);
      if (commands.length === 0) return resolve([]);
      this.waiting.push({ count: commands.length, replies: [], resolve, reject });
      this.send(commands);
    });
  }

  /** An error reply is thrown. */
  async call<T extends Reply = Reply>(...command: Command): Promise<T> {
    const [reply] = await this.pipeline([command]);
    if (reply instanceof ReplyError) throw reply;
    return reply as T;
  }

  close(reason = "Disconnected."): void {
    if (this.closeReason !== undefined) return;
    this.closeReason = new Error(reason);
    this.socket.close();
    for (const { reject } of this.waiting.splice(0)) reject(this.closeReason);
    this.onClose(this.closeReason);
  }

  private receive(reply: Reply): void {
    const [first] = this.waiting;
    if (first === undefined) this.onPush(reply);
    else if (first.replies.push(reply) === first.count) this.waiting.shift()?.resolve(first.replies);
  }
}
