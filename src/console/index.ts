import type { ConsoleOpener } from "../server/instance.ts";

/** The console and its libraries are a chunk of their own, which only an instance with `console-port` loads. */
export const openConsole: ConsoleOpener = async (engine) => (await import("./console-server.ts")).listen(engine);
