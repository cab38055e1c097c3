/** JSON documents, as RedisJSON 2.8 has them. docs/json.md is the manual. */
import { defineModule } from "../../module-api/index.ts";
import { arrappend, arrinsert, arrpop, arrtrim } from "./commands/arrays.ts";
import { INSPECTION_COMMANDS } from "./commands/inspection.ts";
import { get, mget } from "./commands/reading.ts";
import { clear, del, forget } from "./commands/removing.ts";
import { numincrby, nummultby, numpowby, strappend, toggle } from "./commands/scalars.ts";
import { merge, mset, set } from "./commands/setting.ts";
import { JSON_TYPE } from "./data-type.ts";

export const json = defineModule({
  name: "ReJSON",
  version: 20819,
  types: [JSON_TYPE],
  commands: [
    ...[get, mget, set, mset, merge, del, forget, clear],
    ...[arrappend, arrinsert, arrpop, arrtrim, numincrby, nummultby, numpowby, toggle, strappend],
    ...INSPECTION_COMMANDS,
  ],
});
