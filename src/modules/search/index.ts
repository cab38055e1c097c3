import { defineModule } from "../../module-api/index.ts";
import { AGGREGATE_COMMANDS } from "./aggregate/commands.ts";
import { forClustersToo } from "./cluster/commands.ts";
import { applyArguments, CONFIG_COMMANDS } from "./commands/config.ts";
import { DOCUMENT_COMMANDS } from "./commands/documents.ts";
import { INDEX_COMMANDS } from "./commands/indexes.ts";
import { info } from "./commands/info.ts";
import { profile } from "./commands/profile.ts";
import { withRepeatableForms } from "./commands/repeatable.ts";
import { SEARCHING_COMMANDS } from "./commands/searching.ts";
import { TERM_COMMANDS } from "./commands/terms.ts";
import { OPTIONS } from "./options.ts";
import { REDISEARCH_INDEXES } from "./redisearch-format.ts";
import { SAVED_INDEXES } from "./saved-indexes.ts";
import { DICTIONARY_COMMANDS, savedDictionaries } from "./spelling/dictionaries.ts";
import { spellcheck } from "./spelling/spellcheck.ts";
import { SUGGESTION_COMMANDS, suggestionsType } from "./suggest/commands.ts";

export const search = defineModule({
  name: "search",
  version: 21005,
  commands: withRepeatableForms(
    forClustersToo([
      ...INDEX_COMMANDS,
      ...SEARCHING_COMMANDS,
      ...DOCUMENT_COMMANDS,
      ...AGGREGATE_COMMANDS,
      ...TERM_COMMANDS,
      ...SUGGESTION_COMMANDS,
      ...DICTIONARY_COMMANDS,
      spellcheck,
      ...CONFIG_COMMANDS,
      info,
      profile,
    ]),
  ),
  types: [suggestionsType],
  savedData: [SAVED_INDEXES, REDISEARCH_INDEXES, savedDictionaries],
  options: OPTIONS,
  start: applyArguments,
});
