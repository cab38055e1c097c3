import type { Arguments } from "../arguments.ts";
import type { Command } from "../command.ts";
import type { User } from "./user.ts";

/** Who a client is, and whether it has proved it. `AccessControl` keeps it up to date. */
export class Identity {
  /** Undefined until the client is admitted. */
  user: User | undefined = undefined;
  isAuthenticated = false;
  /** It has not authenticated, and the default user does not let it off. */
  mustAuthenticate = true;
  /** While false, the client may do anything and the dispatcher asks no more. */
  isRestricted = true;

  get userName(): string {
    return this.user?.name ?? "";
  }

  /** For a command that can reach keys which it does not name, as SORT's patterns do. */
  mayUseAllKeys(prefix: string, rights: number, command: Command, args: Arguments): boolean {
    if (!this.isRestricted) return true;
    const selectors = this.user?.selectors ?? [];
    return selectors.some(
      (each) => each.keys.allowsPrefix(prefix, rights) && each.denialOf(command, args) === undefined,
    );
  }
}
