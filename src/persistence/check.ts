/** Checks a file by loading it, as a server would, and repairs it by keeping what comes before the fault. */
import { basename, dirname } from "node:path";
import type { Engine } from "../engine/engine.ts";
import { FunctionRegistry } from "../scripting/function-registry.ts";
import { LogFolder } from "./aof/log-folder.ts";
import type { Manifest } from "./aof/manifest.ts";
import { DataError, FileFault } from "./data-error.ts";
import { FileLoader } from "./file-loader.ts";
import { FileLock } from "./file-lock.ts";
import { copyInto, replaceFile } from "./replace-file.ts";
import { cut } from "./restore.ts";
import { writeSnapshot } from "./snapshot-file.ts";
import { describeLog } from "./sources.ts";
import { runBlocking, type Steps } from "./steps.ts";

type Print = (line: string) => void;

interface Subject {
  readonly paths: readonly string[];
  /** What a server that uses the files has locked. */
  readonly lockedPath: string;
  readonly log?: { folder: LogFolder; manifest: Manifest };
}

/** A part of a log makes sense only after those before it, so it stands for the whole log. */
function subjectOf(engine: Engine, path: string): Subject {
  const { platform } = engine;
  const name = /^(.+)\.(?:manifest|\d+\.(?:base|incr)\.(?:aof|rdb))$/s.exec(basename(path))?.[1];
  const folder = name === undefined ? undefined : new LogFolder(platform, dirname(path), name);
  const manifest = folder?.readManifest();
  const paths = manifest?.parts.map((part) => (folder as LogFolder).pathOf(part.name)) ?? [];
  if (folder && manifest && (path === folder.manifestPath || paths.includes(path))) {
    describeLog(engine, paths);
    return { paths, lockedPath: folder.pathOf(name as string), log: { folder, manifest } };
  }
  if (!platform.files.exists(path)) throw new DataError(`there is no file ${path}`);
  if (platform.files.isFolder(path)) throw new DataError(`${path} is a folder. For a log, name its .manifest file`);
  return { paths: [path], lockedPath: path };
}

/** Leaves in the engine what comes before the fault. */
function findFault(engine: Engine, { paths, log }: Subject, print: Print): FileFault | undefined {
  const { keyspace, platform } = engine;
  keyspace.flush(keyspace.databases);
  engine.feature(FunctionRegistry).clear();
  engine.modules?.adopt(new Map());
  engine.updateTime();
  for (const path of paths) {
    const loader = new FileLoader(engine, path);
    const isSnapshot = log === undefined && path.endsWith(".rdb");
    const reading = isSnapshot
      ? loader.readSnapshot(keyspace.databases, { keepsExpired: true })
      : loader.readLog(log?.manifest.partner !== undefined);
    const adopt = (): void => {
      loader.replaceLibraries();
      loader.informModules();
    };
    try {
      for (const _ of reading) keyspace.reclaimer.finish();
      if (isSnapshot) adopt();
    } catch (error) {
      if (!(error instanceof FileFault)) throw error;
      if (error.kind === "snapshot" && error.offset > 0) adopt();
      return error;
    }
    const { snapshot } = loader;
    const details = snapshot
      ? `, RDB version ${snapshot.version}, ${snapshot.isVerified ? "checksum" : "no checksum"}`
      : "";
    print(`${path}: OK, ${platform.files.stat(path).size} bytes${details}`);
  }
  return undefined;
}

function* repair(engine: Engine, { paths, log }: Subject, fault: FileFault, print: Print): Steps {
  const { platform } = engine;
  const { files } = platform;
  const later = paths.slice(paths.indexOf(fault.path) + 1);
  function* keepCopy(path: string): Steps {
    let copy = `${path}.damaged`;
    for (let n = 2; files.exists(copy); n++) copy = `${path}.damaged-${n}`;
    yield* replaceFile(platform, copy, (file) => copyInto(file, files, path, files.stat(path).size));
    print(`${path} is kept as it was in ${copy}`);
  }
  if (fault.kind === "snapshot" && engine.keyspace.keyCount === 0)
    throw new DataError(`no key of ${fault.path} can be read, so it is left as it is`);
  yield* keepCopy(fault.path);
  if (fault.kind === "snapshot") {
    const purpose = log === undefined ? "dump" : "base";
    yield* replaceFile(platform, fault.path, (file) => writeSnapshot(engine, file, purpose, () => {}));
    return print(`${fault.path} now has the keys that could be read. Their values may be damaged too`);
  }
  if (log !== undefined && later.length > 0) {
    for (const path of later) yield* keepCopy(path);
    yield* log.folder.writeManifest({ ...log.manifest, parts: log.manifest.parts.slice(0, -later.length) });
    print("The later files are no longer part of the log");
  }
  print(`${fault.path} is cut at offset ${fault.offset}, by ${files.stat(fault.path).size - fault.offset} bytes`);
  yield* cut(engine, fault);
}

/** Returns whether the file is sound, or has been made so. The engine's data is lost. */
export function checkFile(engine: Engine, path: string, repairs: boolean, print: Print): boolean {
  const lock = new FileLock(engine.platform.files);
  try {
    for (;;) {
      const subject = subjectOf(engine, path);
      if (repairs) lock.take(subject.lockedPath);
      const fault = findFault(engine, subject, print);
      if (fault === undefined) break;
      print(fault.message);
      if (!repairs) {
        const isCut = fault.kind === "tear" && fault.path === subject.paths.at(-1);
        print(
          isCut
            ? "A crash leaves such an end. A server cuts it at start, as --fix does"
            : "--fix keeps what comes before",
        );
        return false;
      }
      runBlocking(repair(engine, subject, fault, print));
    }
  } finally {
    lock.release();
  }
  print(`OK: ${engine.keyspace.keyCount} keys`);
  return true;
}
