import { defineConfig } from "rolldown";
import { consolePage } from "./scripts/console-page.js";

// The Lua compiler, and with it `luaparse`, is a file of its own that the first script requires.
const lazyLuaCompiler = {
  name: "lazy-lua-compiler",
  resolveId(source) {
    if (source === "./compiler/index.ts") return "./lazy-lua-compiler";
    return source === "./lua-compiler.cjs" ? { id: source, external: true } : null;
  },
  load: (id) =>
    id === "./lazy-lua-compiler"
      ? 'let compiler; export const translate = (...args) => (compiler ??= require("./lua-compiler.cjs")).translate(...args);'
      : null,
};

// Node reads a file several times faster if it is all ASCII. With comments left out too, start-up has less to scan.
const asciiOnly = {
  name: "ascii-only",
  generateBundle(_options, bundle) {
    const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
    for (const chunk of Object.values(bundle)) chunk.code = chunk.code.replace(/[\u0080-\uffff]/g, escaped);
  },
};

// One CommonJS chunk holds the server, because V8 treats what a function declares as constants, and what an
// ES module declares or imports as variables. That is a tenth of the time of a GET.
const server = defineConfig({
  input: {
    index: "./src/index.ts",
    module: "./src/module-api/index.ts",
    redshank: "./src/cli/redshank.ts",
    "redshank-sentinel": "./src/cli/redshank-sentinel.ts",
    "lua-compiler": "./src/scripting/compiler/index.ts",
  },
  plugins: [lazyLuaCompiler, asciiOnly],
  platform: "node",
  external: /^[^./]/,
  optimization: { inlineConst: { mode: "all", pass: 3 } },
  output: {
    dir: "dist",
    format: "cjs",
    strict: true,
    cleanDir: true,
    comments: false,
    entryFileNames: "[name].cjs",
    chunkFileNames: "[name].cjs",
    codeSplitting: {
      groups: [
        // Left alone, what `redshank/module` shares with the server would become a chunk of its own.
        { name: "server", test: /src[\\/](server[\\/](instance|local-connection)|module-api[\\/]index)\.ts$/ },
        // To `import` a CommonJS file, Node first scans it for exports, slowly. So the entry holds nothing else.
        { name: "embedding", test: /src[\\/]testing[\\/]/ },
      ],
    },
  },
});

// A build of its own: code shared with the server would split that chunk, and the client must not load it.
const client = defineConfig({
  input: "./src/cli/redshank-cli.ts",
  platform: "node",
  output: { file: "dist/redshank-cli.cjs", format: "cjs", strict: true, codeSplitting: false },
});

export default [server, client, consolePage];
