export default { test: { include: ["vitest.case.mjs"], server: { deps: { external: [/dist/] } } } };
