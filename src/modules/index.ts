import type { Module } from "../module-api/index.ts";
import { bloom } from "./bloom/index.ts";
import { json } from "./json/index.ts";
import { ml } from "./ml/index.ts";
import { search } from "./search/index.ts";

/** The modules that every server has, each with the name of the native library that it stands in for. */
export const BUILT_IN_MODULES: readonly { readonly module: Module; readonly library: string }[] = [
  { module: bloom, library: "redisbloom" },
  { module: json, library: "rejson" },
  { module: ml, library: "redis-ml" },
  { module: search, library: "redisearch" },
];
