/** The build of the console's page, which holds Preact and uPlot so that a browser fetches nothing from elsewhere. */
import { readFileSync } from "node:fs";
import { defineConfig } from "rolldown";

const SOURCE = "src/console/browser";

/** Each is its sources, joined. */
const ASSETS = {
  "index.html": [`${SOURCE}/index.html`],
  "icon.svg": [`${SOURCE}/icon.svg`],
  "app.css": ["node_modules/uplot/dist/uPlot.min.css", `${SOURCE}/styles/base.css`, `${SOURCE}/styles/views.css`],
  "licenses.txt": ["node_modules/preact/LICENSE", "node_modules/uplot/LICENSE"],
};

const assets = {
  name: "console-assets",
  generateBundle() {
    for (const [fileName, paths] of Object.entries(ASSETS))
      this.emitFile({ type: "asset", fileName, source: paths.map((path) => readFileSync(path, "utf8")).join("\n") });
  },
};

export const consolePage = defineConfig({
  input: { app: `./${SOURCE}/main.tsx` },
  tsconfig: `./${SOURCE}/tsconfig.json`,
  platform: "browser",
  plugins: [assets],
  output: { dir: "dist/console", minify: true, postBanner: "/*! With Preact and uPlot (MIT): see licenses.txt. */" },
});
