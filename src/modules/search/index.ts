import { defineModule } from "../../module-api/index.ts";
import { INDEX_COMMANDS } from "./commands/indexes.ts";
import { SEARCHING_COMMANDS } from "./commands/searching.ts";
import { TERM_COMMANDS } from "./commands/terms.ts";
import { OPTIONS } from "./options.ts";
import { SAVED_INDEXES } from "./saved-indexes.ts";

export const search = defineModule({
  name: "search",
  version: 21000,
  commands: [...INDEX_COMMANDS, ...SEARCHING_COMMANDS, ...TERM_COMMANDS],
  savedData: [SAVED_INDEXES],
  options: OPTIONS,
});
