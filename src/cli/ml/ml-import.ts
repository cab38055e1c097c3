/** `redshank ml import`. */
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { ConfigError } from "../../engine/config/option.ts";
import { decodeUtf8 } from "../../memory/bytes.ts";
import { ClientError } from "../client/client-error.ts";
import { readOptions, targetOf } from "../client/options.ts";
import { elementsOf, isError, type Reply, textOf } from "../client/reply.ts";
import { Session } from "../client/session.ts";
import { type Model, readModel } from "./model-file.ts";

const USAGE = `Usage: redshank ml import FILE KEY [options]

Stores a scikit-learn model, exported as JSON, at KEY. A model of the same kind
that is there is replaced in one step. The options are those with which
redshank-cli connects, such as -h HOST, -p PORT, -u URL, -a PASSWORD and --tls.`;

/** If the import dies, what it has built goes after so long. */
const DRAFT_SECONDS = "3600";

/** A key in the same slot, and with the same start where that can be. */
function draftKeyOf(key: string): string {
  const hasTag = /^[^{]*\{[^}]+\}/.test(key);
  return `${key}${hasTag || /[{}]/.test(key) ? "" : `{${key}}`}:import:${randomUUID()}`;
}

async function store(session: Session, key: string, { typeName, commands }: Model): Promise<void> {
  const call = async (words: readonly string[]): Promise<Reply> => {
    const reply = await session.call(words);
    const error = [reply, ...elementsOf(reply)].find(isError);
    if (error !== undefined) throw new ClientError(`${words[0]} failed: ${decodeUtf8(textOf(error))}`);
    return reply;
  };
  const present = textOf(await call(["TYPE", key]));
  if (present !== "none" && present !== typeName) throw new ClientError(`the key holds a value of the type ${present}`);
  const draft = draftKeyOf(key);
  try {
    for (const [index, [name, ...words]] of commands.entries()) {
      await call([name, draft].concat(words));
      if (index === 0) await call(["EXPIRE", draft, DRAFT_SECONDS]);
    }
  } catch (error) {
    if (session.isConnected) await session.call(["DEL", draft]);
    throw error;
  }
  for (const words of [["MULTI"], ["PERSIST", draft], ["RENAME", draft, key], ["EXEC"]]) await call(words);
}

export async function runMlTool([verb, file, key, ...flags]: readonly string[]): Promise<void> {
  if ([verb, file].some((word) => word === "-h" || word === "--help")) return console.log(USAGE);
  if (verb !== "import" || key === undefined || file.startsWith("-") || key.startsWith("-"))
    throw new ConfigError(USAGE);
  let session: Session | undefined;
  try {
    const options = readOptions([...flags, key], false);
    if (options.words.length !== 1 || options.mode !== undefined) throw new ConfigError(USAGE);
    const model = readModel(readFileSync(file));
    session = new Session(targetOf(options, process.env.REDISCLI_AUTH), true);
    await store(session, options.words[0], model);
    console.log(`${key} is now ${model.description}`);
  } catch (error) {
    throw error instanceof ClientError ? new ConfigError(error.message) : error;
  } finally {
    session?.disconnect();
  }
}
