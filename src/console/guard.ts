import type { IncomingHttpHeaders } from "node:http";

/** With any port, so that a tunnel may use another. */
const LOOPBACK_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?$/i;

/**
 * Any page in the user's browser can reach loopback. One that points its own name at 127.0.0.1 shows in Host, and one
 * that calls from elsewhere shows in Origin.
 */
export function refusalOf({ host = "", origin }: IncomingHttpHeaders): string | undefined {
  if (!LOOPBACK_HOST.test(host)) return "The console answers only to localhost, 127.0.0.1 and [::1].";
  if (origin !== undefined && origin !== `http://${host.toLowerCase()}`)
    return "The console answers only its own page.";
  return undefined;
}
