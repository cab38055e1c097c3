import {
  type Arguments,
  addInt64,
  CommandError,
  INT64_MAX,
  type Int64,
  type ModuleCall,
  multiplyInt64,
  Slice,
} from "../../../module-api/index.ts";
import { expectedKind } from "../errors.ts";
import { isLegacy } from "../path/compile.ts";
import { Document, type Node } from "../storage/document.ts";
import { FALSE, isNumeric, NULL, TRUE } from "../storage/packed.ts";
import { replyAs } from "./replies.ts";
import {
  input,
  jsonCommand,
  LEGACY_ROOT,
  parseOperand,
  printer,
  replyInteger,
  replyResults,
  updateEach,
} from "./support.ts";

const NUMBERS = ["integer", "number"] as const;
const PACKED_TRUE = Slice.from(Uint8Array.of(TRUE));
const PACKED_FALSE = Slice.from(Uint8Array.of(FALSE));

interface Operation {
  /** Undefined on overflow. */
  exact(a: Int64, b: Int64): Int64 | undefined;
  /** Right at least in its low 64 bits. */
  wrapped(a: bigint, b: bigint): bigint;
  rounded(a: number, b: number): number;
}

function signedAt(document: Document, node: Node): Int64 | undefined {
  const value = document.kind(node) === "integer" ? document.integer(node) : undefined;
  return typeof value === "bigint" && value > INT64_MAX ? undefined : value;
}

/** Appends the result to `input`. */
function calculate(call: ModuleCall, operation: Operation, document: Document, node: Node, operand: Document): void {
  if (!isNumeric(operand.kind(operand.root))) throw new CommandError("bad input number");
  const a = signedAt(document, node);
  const b = signedAt(operand, operand.root);
  if (a === undefined || b === undefined) {
    const result = operation.rounded(document.number(node), operand.number(operand.root));
    if (!Number.isFinite(result)) throw new CommandError("result is not a number");
    input.double(result);
    return;
  }
  const result = operation.exact(a, b);
  // RedisJSON 2.8 wraps around, and what it has done must be repeated.
  if (result === undefined && !call.isReplay) throw new CommandError("ERR numeric overflow");
  const wrapped = result ?? BigInt.asIntN(64, operation.wrapped(BigInt(a), BigInt(b)));
  input.integer(Number.isSafeInteger(Number(wrapped)) ? Number(wrapped) : wrapped);
}

function arithmetic(operation: Operation) {
  return (call: ModuleCall, args: Arguments): void => {
    const { reply } = call;
    const key = args.next();
    const path = args.next();
    const text = args.next();
    let operand: Document | undefined;
    const results = updateEach(call, key, path, {
      kinds: NUMBERS,
      complaint: reply.protocol === 3 ? undefined : "does not contains a number",
      apply(editor, place, node) {
        operand ??= parseOperand(text);
        const result = input.length;
        calculate(call, operation, editor.document, node, operand);
        editor.replace(place, input.slice(result));
        return result;
      },
    });
    const none = input.length;
    input.byte(NULL);
    const numbers = Document.over(input.slice());
    const nodes = results.map((node) => node ?? none);
    if (reply.protocol === 3) {
      reply.array(nodes.length);
      for (const node of nodes) replyAs(reply, "EXPAND", numbers, node);
    } else if (isLegacy(path)) {
      replyAs(reply, "STRING", numbers, nodes.findLast((node) => node !== none) as Node);
    } else {
      reply.bulk(printer.begin().list(numbers, nodes).slice());
    }
  };
}

export const numincrby = jsonCommand("changes", {
  name: "JSON.NUMINCRBY",
  summary: "Adds to the numbers at a path.",
  syntax: "key path number",
  arity: -4,
  run: arithmetic({ exact: addInt64, wrapped: (a, b) => a + b, rounded: (a, b) => a + b }),
});

export const nummultby = jsonCommand("changes", {
  name: "JSON.NUMMULTBY",
  summary: "Multiplies the numbers at a path.",
  syntax: "key path number",
  arity: -4,
  run: arithmetic({ exact: multiplyInt64, wrapped: (a, b) => a * b, rounded: (a, b) => a * b }),
});

/** Modulo 2^64, with the exponent cut to 32 bits. */
function wrappedPower(base: bigint, exponent: bigint): bigint {
  let result = 1n;
  for (const bit of BigInt.asUintN(32, exponent).toString(2)) {
    result = BigInt.asIntN(64, result * result * (bit === "1" ? base : 1n));
  }
  return result;
}

function exactPower(base: Int64, exponent: Int64): Int64 | undefined {
  if (exponent < 0 || exponent >= 2 ** 32 || Math.abs(Number(base)) ** Number(exponent) > 2 ** 64) return undefined;
  return multiplyInt64(BigInt(base) ** BigInt(exponent), 1);
}

export const numpowby = jsonCommand("changes", {
  name: "JSON.NUMPOWBY",
  summary: "Raises the numbers at a path to a power.",
  syntax: "key path number",
  arity: -4,
  run: arithmetic({ exact: exactPower, wrapped: wrappedPower, rounded: (a, b) => a ** b }),
});

export const toggle = jsonCommand("grows", {
  name: "JSON.TOGGLE",
  summary: "Negates the booleans at a path.",
  syntax: "key path",
  since: "2.0.0",
  arity: -3,
  run(call, args) {
    const [key, path] = args.take(2);
    const values = updateEach(call, key, path, {
      kinds: ["boolean"],
      complaint: "not a bool",
      apply(editor, place, node) {
        const value = !editor.document.boolean(node);
        editor.replace(place, value ? PACKED_TRUE : PACKED_FALSE);
        return value;
      },
    });
    replyResults(call.reply, path, values, (reply, value) =>
      isLegacy(path) ? reply.bulkText(`${value}`) : reply.integer(Number(value)),
    );
  },
});

export const strappend = jsonCommand("grows", {
  name: "JSON.STRAPPEND",
  summary: "Appends a JSON string to the strings at a path.",
  syntax: "key [path] value",
  arity: -3,
  run(call, args) {
    const key = args.next();
    const path = args.remaining > 1 ? args.next() : LEGACY_ROOT;
    const text = args.next();
    let suffix: Document | undefined;
    const lengths = updateEach(call, key, path, {
      kinds: ["string"],
      complaint: "not a string",
      apply(editor, place) {
        suffix ??= parseOperand(text);
        if (suffix.kind(suffix.root) !== "string") throw expectedKind("string");
        return editor.appendToString(place, suffix.string(suffix.root));
      },
    });
    replyResults(call.reply, path, lengths, replyInteger);
  },
});
