/** A failure that the user can act on, and needs no stack trace for. */
export class ClientError extends Error {}

/** The server may or may not have run the command that was under way. */
export class ConnectionLost extends ClientError {}
