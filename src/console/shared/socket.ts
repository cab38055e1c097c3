/** A WebSocket at this path is a client of the server. Its messages are a stream of RESP, cut anywhere. */
export const SOCKET_PATH = "/resp";
export const MAX_MESSAGE_BYTES = 64 * 1024;
