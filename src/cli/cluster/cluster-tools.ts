/** `redshank cluster ...`. It speaks only Redis's commands, so the nodes may be Redis too. */

import { parseArgs } from "node:util";
import { PORT_MAX } from "../../engine/config/option.ts";
import { encodeUtf8 } from "../../memory/bytes.ts";
import type { Address } from "../../platform/network.ts";
import { tlsOptionsOf } from "../dial.ts";
import { type Session, ToolError } from "./member.ts";
import { addNode, create, removeNode } from "./membership.ts";
import { finishMoves, rebalance } from "./moving.ts";
import { check, findNode, type Survey, survey } from "./survey.ts";

const USAGE = `Usage: redshank cluster create HOST:PORT... [--replicas N]
       redshank cluster check HOST:PORT [--fix]
       redshank cluster add-node NEW_HOST:PORT HOST:PORT [--replica | --replica-of NODE]
       redshank cluster del-node HOST:PORT NODE
       redshank cluster rebalance HOST:PORT [--weight NODE=WEIGHT]...

HOST:PORT is any node of the cluster. NODE is an address, an ID or the start of one.

  -a, --password TEXT   Or the variable REDISCLI_AUTH
  --user NAME
  --tls                 With --cacert FILE, and --cert FILE --key FILE, as needed
  --timeout SECONDS     For a key to move and for nodes to agree; 60 by default`;

const COMMON_OPTIONS = {
  password: { type: "string", short: "a" },
  user: { type: "string" },
  tls: { type: "boolean" },
  cacert: { type: "string" },
  cert: { type: "string" },
  key: { type: "string" },
  timeout: { type: "string" },
  help: { type: "boolean", short: "h" },
} as const;

const OPTIONS = {
  ...COMMON_OPTIONS,
  replicas: { type: "string" },
  fix: { type: "boolean" },
  replica: { type: "boolean" },
  "replica-of": { type: "string" },
  weight: { type: "string", multiple: true },
} as const;

type Values = ReturnType<typeof readArguments>["values"];

interface Tool {
  /** Undefined for one or more. */
  readonly operandCount?: number;
  readonly options: readonly string[];
  run(session: Session, operands: string[], values: Values): Promise<void>;
}

function readArguments(args: string[]) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw new ToolError(`${(error as Error).message}\n${USAGE}`);
  }
}

function toAddress(text: string): Address {
  const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(text) ?? [];
  if (host === undefined || Number(port) < 1 || Number(port) > PORT_MAX)
    throw new ToolError(`"${text}" is not HOST:PORT`);
  return { host, port: Number(port) };
}

function toNumber(text: string, what: string, pattern = /^\d{1,6}$/): number {
  if (!pattern.test(text)) throw new ToolError(`"${text}" is not ${what}`);
  return Number(text);
}

function weightsOf(cluster: Survey, pairs: readonly string[]): Map<string, number> {
  return new Map(
    pairs.map((pair) => {
      const [name, weight = ""] = pair.split("=");
      const node = findNode(cluster, name);
      if (node.isReplica) throw new ToolError(`${name} is a replica, and can have no slots`);
      return [node.id, toNumber(weight, "a weight", /^\d{1,6}(\.\d+)?$/)];
    }),
  );
}

const TOOLS: Record<string, Tool> = {
  create: {
    options: ["replicas"],
    async run(session, operands, { replicas = "0" }) {
      await create(session, operands.map(toAddress), toNumber(replicas, "a number of replicas"));
      session.report("The cluster is up");
    },
  },
  check: {
    operandCount: 1,
    options: ["fix"],
    async run(session, [entry], { fix }) {
      const cluster = await survey(session, toAddress(entry));
      if (fix) await finishMoves(session, cluster);
      const problems = await check(session, cluster);
      if (problems.length > 0) throw new ToolError(["the cluster is not sound:", ...problems].join("\n  "));
      session.report("All slots are served, and the nodes agree");
    },
  },
  "add-node": {
    operandCount: 2,
    options: ["replica", "replica-of"],
    async run(session, [newcomer, entry], { replica, "replica-of": name }) {
      const cluster = await survey(session, toAddress(entry));
      const primary = name !== undefined ? findNode(cluster, name) : replica ? "any" : undefined;
      await addNode(session, cluster, toAddress(newcomer), primary);
    },
  },
  "del-node": {
    operandCount: 2,
    options: [],
    async run(session, [entry, name]) {
      const cluster = await survey(session, toAddress(entry));
      await removeNode(session, cluster, findNode(cluster, name));
    },
  },
  rebalance: {
    operandCount: 1,
    options: ["weight"],
    async run(session, [entry], { weight = [] }) {
      const cluster = await survey(session, toAddress(entry));
      const weights = weightsOf(cluster, weight);
      await rebalance(session, cluster, ({ id }) => weights.get(id) ?? 1);
    },
  },
};

export async function runClusterTool(args: string[]): Promise<void> {
  const { values, positionals } = readArguments(args);
  if (values.help) return console.log(USAGE);
  const [name, ...operands] = positionals;
  const tool = Object.hasOwn(TOOLS, name) ? TOOLS[name] : undefined;
  if (tool === undefined || operands.length !== (tool.operandCount ?? Math.max(operands.length, 1)))
    throw new ToolError(`wrong arguments\n${USAGE}`);
  const stray = Object.keys(values).find((option) => !(option in COMMON_OPTIONS) && !tool.options.includes(option));
  if (stray !== undefined) throw new ToolError(`"${name}" has no option --${stray}`);
  const { user, password = process.env.REDISCLI_AUTH || undefined, timeout = "60" } = values;
  if (user !== undefined && password === undefined) throw new ToolError("--user needs a password");
  const session: Session = {
    credentials: [user, password].filter((word) => word !== undefined).map(encodeUtf8),
    tls: tlsOptionsOf(values, ToolError),
    timeoutMs: toNumber(timeout, "a number of seconds", /^[1-9]\d{0,5}$/) * 1000,
    members: [],
    report: console.log,
  };
  try {
    await tool.run(session, operands, values);
  } finally {
    for (const member of session.members) member.close();
  }
}
