/**
 * Thrown to end a command with an error reply. The message starts with its code, such as "ERR".
 * It is not an `Error`, because capturing a stack would cost many times what the command does.
 */
export class CommandError {
  readonly message: string;

  constructor(message: string) {
    this.message = message;
  }
}

/** Input that is not RESP. Nothing after it can be trusted, so its connection is closed. */
export class ProtocolError extends Error {}

export const SYNTAX_ERROR = new CommandError("ERR syntax error");
export const WRONG_TYPE = new CommandError("WRONGTYPE Operation against a key holding the wrong kind of value");
export const NOT_AN_INTEGER = new CommandError("ERR value is not an integer or out of range");
export const NOT_A_FLOAT = new CommandError("ERR value is not a valid float");
export const INTEGER_OVERFLOW = new CommandError("ERR increment or decrement would overflow");
export const FLOAT_OVERFLOW = new CommandError("ERR increment would produce NaN or Infinity");
export const NO_SUCH_KEY = new CommandError("ERR no such key");
export const OUT_OF_MEMORY = new CommandError("OOM command not allowed when used memory > 'maxmemory'.");
export const LOADING = new CommandError("LOADING Redis is loading the dataset in memory");
export const READ_ONLY = new CommandError("READONLY You can't write against a read only replica.");

export function wrongArity(commandName: string): CommandError {
  return new CommandError(`ERR wrong number of arguments for '${commandName}' command`);
}
