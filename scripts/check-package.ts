/**
 * Usage: npm run check:package
 *
 * Installs the last commit into new projects, from `npm pack` and from a git URL, and uses the bins, the API, the types
 * and the programs in the docs there. It needs the npm registry, and takes about a minute.
 */
import assert from "node:assert";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { ServerProcess } from "../test/support/server-process.ts";

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const TYPED_PROGRAM = `
  import { createServer, type RedshankServer } from "redshank";
  import { defineModule } from "redshank/module";
  const hello = defineModule({
    name: "hello",
    version: 1,
    commands: [{ name: "HI", summary: "", arity: 1, run: (call) => call.reply.status("hi") }],
  });
  async function main(): Promise<void> {
    await using server: RedshankServer = await createServer({ clock: "manual", modules: [hello] });
    // @ts-expect-error The types are real.
    server.clock.rewind;
    await server.call("FT.CREATE", "birds", "ON", "JSON", "SCHEMA", "$.name", "TEXT");
    await server.call("JSON.SET", "bird", "$", '{"name":"wading redshanks"}');
    const found = await server.call("FT.SEARCH", "birds", "redshank", "NOCONTENT");
    console.log(await server.call("HI"), await server.call("EVAL", "return 7", 0), String(found));
  }
  main();`;

function run(cwd: string, program: string, ...args: string[]): string {
  return execFileSync(program, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"] }).trim();
}

/** A page's JavaScript blocks as one program, in which each has the imports of all. */
function programOf(page: string): string {
  const blocks = Array.from(
    readFileSync(join(ROOT, page), "utf8").matchAll(/^```js\n(.*?)^```/gms),
    ([, code]) => code,
  );
  const imports = new Set(blocks.flatMap((code) => code.match(/^import .*$/gm) ?? []));
  return [...imports, ...blocks.map((code) => `{\n${code.replace(/^import .*$/gm, "")}}`)].join("\n");
}

async function check(project: string, source: string): Promise<void> {
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  run(project, "npm", "install", source, "ioredis", "typescript", "@types/node@20");
  const bin = (name: string): string => join(project, "node_modules/.bin", name);

  assert.match(run(project, bin("redshank-sentinel"), "--version"), /^Redshank /);
  const server = await ServerProcess.start([bin("redshank")]);
  assert.equal(run(project, bin("redshank-cli"), "-p", `${server.port}`, "BF.ADD", "seen", "a"), "1");
  await server.stop();

  for (const extension of ["mts", "cts"]) writeFileSync(join(project, `typed.${extension}`), TYPED_PROGRAM);
  run(
    project,
    bin("tsc"),
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2022",
    "--types",
    "node",
    "typed.mts",
    "typed.cts",
  );
  for (const file of ["typed.mjs", "typed.cjs"]) assert.equal(run(project, "node", file), "hi 7 1,bird");

  for (const page of ["README.md", "docs/embedding.md"]) {
    writeFileSync(join(project, "page.mjs"), programOf(page));
    run(project, "node", "page.mjs");
  }
  console.log(`${source} works`);
}

const dir = mkdtempSync(join(tmpdir(), "redshank-"));
try {
  const clone = join(dir, "clone");
  run(dir, "git", "clone", "--quiet", ROOT, clone);
  await check(join(dir, "from-git"), `git+${pathToFileURL(clone)}`);
  run(clone, "npm", "ci");
  await check(join(dir, "from-pack"), join(clone, run(clone, "npm", "pack", "--silent").split("\n").at(-1) as string));
} finally {
  rmSync(dir, { recursive: true, force: true });
}
