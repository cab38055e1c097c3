/** Node has no file locks, so a lock is something else that the kernel takes back when its process ends. */
import { createHash } from "node:crypto";
import { closeSync, constants, existsSync, openSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";

type Release = () => void;

/** On macOS and the BSDs, `open` takes this flag, for which Node has no name. */
const O_EXLOCK = 0x20;
const FLOCK_CONFLICT_STATUS = 1;

/** A socket whose name is not in the file system. Binding one does not wait for the event loop. */
function holdSocket(name: string): Release | undefined {
  const server = createServer((socket) => socket.destroy()).on("error", () => {});
  server.listen({ path: name, exclusive: true }).unref();
  return server.listening ? () => void server.close() : undefined;
}

function holdExclusiveOpen(path: string): Release | undefined {
  try {
    const descriptor = openSync(path, constants.O_CREAT | constants.O_NONBLOCK | O_EXLOCK);
    return () => closeSync(descriptor);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EAGAIN") return undefined;
    throw error;
  }
}

/**
 * A socket's name is seen only in one network namespace. A lock that flock(1) takes on our descriptor outlives that
 * program, and is seen wherever the file is.
 */
function holdOnLinux(path: string, name: string): Release | undefined {
  const releaseSocket = holdSocket(`\0${name}`);
  if (releaseSocket === undefined) return undefined;
  // Kept open, the folder cannot pass its number on to another.
  const descriptors = [openSync(dirname(path), "r")];
  const release = (): void => {
    releaseSocket();
    for (const descriptor of descriptors) closeSync(descriptor);
  };
  if (!existsSync(path)) return release;
  descriptors.push(openSync(path, "r+"));
  const { spawnSync } = process.getBuiltinModule("node:child_process");
  const { status, stderr } = spawnSync("flock", ["-n", "0"], { stdio: [descriptors[1], "ignore", "pipe"] });
  if (status !== FLOCK_CONFLICT_STATUS || stderr.length > 0) return release;
  release();
  return undefined;
}

export function lock(path: string): Release | undefined {
  // Many paths can lead to one folder.
  const { dev, ino } = statSync(dirname(path), { bigint: true });
  const digest = createHash("sha1").update(`${dev} ${ino} ${basename(path)}`);
  const name = `redshank-${digest.digest("hex")}`;
  if (process.platform === "linux") return holdOnLinux(path, name);
  return process.platform === "win32" ? holdSocket(`\\\\?\\pipe\\${name}`) : holdExclusiveOpen(join(tmpdir(), name));
}
