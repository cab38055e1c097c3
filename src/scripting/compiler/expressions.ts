/** Compiles expressions to steps that leave their values in registers. */
import type * as Lua from "luaparse";
import type { Origin } from "../runtime/site.ts";
import type { FunctionBuilder } from "./function-builder.ts";
import { NIL, Operations, textOf, truthOf } from "./operations.ts";
import {
  argumentsOf,
  type CallNode,
  firstLine,
  isCall,
  isParenthesized,
  lastLine,
  startOf,
  stringValue,
} from "./parse.ts";
import type { Variable } from "./scopes.ts";
import type { Operand } from "./unit.ts";

/** A constructor with more fields than this fills its table in steps, so that it needs few registers. */
const MAX_FIELDS_AT_ONCE = 50;

/** Other numbers are constants, so that scripts which differ only in an ID or a time get the same code. */
const MAX_INLINE_NUMBER = 1024;

/** Compiles an inner function. `name` is the variable of a `local function`. */
export type CompileFunction = (node: Lua.FunctionDeclaration, name?: Variable) => FunctionBuilder;

export const GLOBALS: Operand = { code: "environment.globals" };

/** The values of a list of expressions. `rest` names the results of a call or `...` at its end. */
export interface ValueList {
  readonly values: Operand[];
  readonly rest?: string;
}

export function printList({ values, rest }: ValueList): string {
  const array = `[${values.map(({ code }) => code).join(", ")}]`;
  return rest === undefined ? array : `prepend(${array}, ${rest})`;
}

function literal(code: string, type: Operand["type"]): Operand {
  return { code, constant: code, type };
}

export class Expressions {
  readonly operations: Operations;
  private readonly builder: FunctionBuilder;
  private readonly compileFunction: CompileFunction;

  constructor(builder: FunctionBuilder, compileFunction: CompileFunction) {
    this.builder = builder;
    this.operations = new Operations(builder);
    this.compileFunction = compileFunction;
  }

  /** One value, which later calls cannot change. It takes at most one register, the first that is free. */
  value(node: Lua.Expression): Operand {
    const { top } = this.builder;
    const operand = this.operand(node);
    return this.builder.variableOf(node)?.isBoxed && operand.constant === undefined ? this.copy(operand, top) : operand;
  }

  /** Like `value`, but a local variable is read only when it is used, as Lua's operators do. */
  operand(node: Lua.Expression): Operand {
    switch (node.type) {
      case "NilLiteral":
        return NIL;
      case "BooleanLiteral":
        return literal(`${node.value}`, "boolean");
      case "NumericLiteral":
      case "StringLiteral": {
        const value = node.type === "StringLiteral" ? stringValue(node) : Number(node.value);
        return this.builder.unit.openLiteral(startOf(node), node.raw, value) ?? this.constant(value);
      }
    }
    const { builder } = this;
    const variable = builder.variableOf(node);
    if (variable !== undefined) return this.variable(variable);
    // The first operand may borrow the register of the result, so that a long chain needs only one.
    const { top } = builder;
    const target = builder.allocate();
    builder.top = top;
    const result = this.compute(node, target);
    builder.top = top + 1;
    return result;
  }

  constant(value: string | number): Operand {
    const { unit } = this.builder;
    if (typeof value === "string") return unit.text(value);
    return Number.isInteger(value) && value <= MAX_INLINE_NUMBER
      ? literal(`(${value})`, "number")
      : unit.constant(value);
  }

  /** The same value in the register numbered `top`, which becomes the last in use. */
  copy(operand: Operand, top = this.builder.top): Operand {
    const { builder } = this;
    builder.top = top;
    const code = builder.allocate();
    if (code !== operand.code) builder.emit(`${code} = ${operand.code};`);
    return { ...operand, code };
  }

  /** A value in a register of its own. */
  fresh(node: Lua.Expression): Operand {
    const { top } = this.builder;
    return this.copy(this.operand(node), top);
  }

  /** The key of `base.name` or `base[index]`. */
  key(node: Lua.MemberExpression | Lua.IndexExpression): Operand {
    if (node.type === "MemberExpression") return this.constant(node.identifier.name);
    // Such a literal is never left open, since error messages quote it.
    return node.index.type === "StringLiteral" ? this.constant(stringValue(node.index)) : this.operand(node.index);
  }

  /** Whether the expression gives any number of values when it ends a list. */
  isOpen(node: Lua.Expression, call?: Lua.Node): boolean {
    return (
      (isCall(node) || node.type === "VarargLiteral") && !isParenthesized(this.builder.unit.chunk.text, node, call)
    );
  }

  /** `call` is the call whose arguments these are. */
  list(nodes: Lua.Expression[], call?: Lua.Node): ValueList {
    const last = nodes.at(-1);
    if (last === undefined || !this.isOpen(last, call)) return { values: nodes.map((node) => this.value(node)) };
    return { values: nodes.slice(0, -1).map((node) => this.value(node)), rest: this.results(last) };
  }

  /** Exactly `count` values, in the next `count` registers. */
  adjusted(nodes: Lua.Expression[], count: number): Operand[] {
    const { builder } = this;
    const { top } = builder;
    const last = nodes.at(-1);
    const spreads = last !== undefined && nodes.length < count && this.isOpen(last);
    const values = (spreads ? nodes.slice(0, -1) : nodes).map((node) => this.fresh(node));
    if (spreads) builder.emit(`result = listOf(${this.results(last)});`);
    for (let i = 0; values.length < count; i++) {
      values.push(this.copy(spreads ? { code: `result[${i}]` } : NIL, top + values.length));
    }
    builder.top = top + count;
    return values.slice(0, count);
  }

  /** Evaluates the function and the arguments, and returns the code that makes the call. */
  call(node: CallNode): string {
    const { base } = node;
    const args = argumentsOf(node);
    const line = node.type === "CallExpression" ? lastLine(base) : firstLine(args[0]);
    const isMethod = base.type === "MemberExpression" && base.indexer === ":";
    const receivers = isMethod ? [this.value(base.base)] : [];
    const callee = isMethod
      ? this.lookUp(receivers[0], this.key(base), "method", this.builder.allocate(), line)
      : this.value(base);
    const { values, rest } = this.list(args, node);
    return this.operations.call(callee, [...receivers, ...values], rest, line);
  }

  /** Leaves a closure in `target`, unless the function is static. */
  closure(node: Lua.FunctionDeclaration, target: string, variable?: Variable): Operand {
    const { builder } = this;
    const { name, isStatic, upvalues } = this.compileFunction(node, variable);
    if (isStatic) return literal(name, "function");
    const homes = upvalues.map((upvalue) => builder.homeOf(upvalue));
    const made = builder.unit.usesEnvironments ? `enclose(${[name, GLOBALS.code, ...homes]})` : `${name}(${homes})`;
    builder.emit(`${target} = ${made};`);
    return { code: target, type: "function" };
  }

  private variable(variable: Variable): Operand {
    const { builder } = this;
    const origin = { kind: variable.owner === builder.scope ? "local" : "upvalue", name: variable.name } as const;
    const { type, constant, value } = builder.unit.declared.get(variable) ?? {};
    const operand = { code: constant ?? builder.placeOf(variable), type, constant, value, origin };
    return origin.kind === "upvalue" && variable.isBoxed && constant === undefined ? this.copy(operand) : operand;
  }

  private lookUp(base: Operand, key: Operand, kind: Origin["kind"], target: string, line: number): Operand {
    const { unit } = this.builder;
    const origin = { kind, name: (key.origin === undefined ? textOf(key) : undefined) ?? "?" };
    const member = unit.member(base === GLOBALS ? unit.chunk.fixedGlobals : base.value, key.value);
    if (member !== undefined) return { ...member, origin };
    this.operations.index(base, key, target, line);
    return { code: target, origin };
  }

  /** All the results of a call or of `...`. */
  private results(node: Lua.Expression): string {
    if (!isCall(node)) return "varargs";
    const { builder } = this;
    const { top } = builder;
    const call = this.call(node);
    builder.top = top;
    const target = builder.allocate();
    builder.emitPoint(target, call);
    return target;
  }

  private compute(node: Lua.Expression, target: string): Operand {
    const { builder, operations } = this;
    const line = lastLine(node);
    switch (node.type) {
      case "Identifier":
        return this.lookUp(GLOBALS, this.constant(node.name), "global", target, line);
      case "MemberExpression":
      case "IndexExpression":
        return this.lookUp(this.operand(node.base), this.key(node), "field", target, line);
      case "UnaryExpression":
        return operations.unary(node.operator, this.operand(node.argument), target, line);
      case "BinaryExpression": {
        const left = node.operator === ".." ? this.value(node.left) : this.operand(node.left);
        return operations.binary(node.operator, left, this.operand(node.right), target, line);
      }
      case "LogicalExpression":
        return this.logical(node, target);
      case "TableConstructorExpression":
        this.table(node, target);
        break;
      case "FunctionDeclaration":
        return this.closure(node, target);
      case "VarargLiteral":
        builder.emit(`${target} = varargs[0];`);
        break;
      default:
        builder.emitPoint(target, this.call(node as CallNode), { takesFirst: true });
    }
    return { code: target };
  }

  private logical(node: Lua.LogicalExpression, target: string): Operand {
    const { builder } = this;
    const { top } = builder;
    const left = this.fresh(node.left);
    let right = left;
    builder.emitIf(node.operator === "and" ? truthOf(left) : `!${truthOf(left)}`, () => {
      builder.top = top;
      right = this.fresh(node.right);
    });
    return { code: target, type: left.type === right.type ? left.type : undefined };
  }

  private table({ fields }: Lua.TableConstructorExpression, target: string): void {
    const items = fields.filter((field) => field.type === "TableValue").map(({ value }) => value);
    const named = fields.filter((field) => field.type === "TableKeyString");
    if (fields.length > MAX_FIELDS_AT_ONCE) return this.tableInSteps(fields);
    if (items.length === fields.length) {
      const list = this.list(items);
      return this.builder.emit(`${target} = new Table(${this.listForTable(list)});`);
    }
    if (new Set(named.map(({ key }) => key.name)).size !== fields.length) return this.tableInSteps(fields);
    const values = named.flatMap(({ key, value }) => [this.constant(key.name), this.value(value)]);
    this.builder.emit(`${target} = new Table([], ${printList({ values })});`);
  }

  private listForTable(list: ValueList): string {
    return list.rest === undefined ? printList(list) : `machine.kept(${printList(list)})`;
  }

  private tableInSteps(fields: Lua.TableConstructorExpression["fields"]): void {
    const { builder } = this;
    const table = { code: builder.allocate() };
    const { top } = builder;
    builder.emit(`${table.code} = new Table();`);
    let values: Operand[] = [];
    let storedCount = 0;
    const store = (rest?: string) => {
      builder.emit(`${table.code}.setList(${storedCount + 1}, ${this.listForTable({ values, rest })});`);
      storedCount += values.length;
      values = [];
      builder.top = top;
    };
    for (const field of fields) {
      if (field.type !== "TableValue") {
        const fieldTop = builder.top;
        const key = field.type === "TableKey" ? this.value(field.key) : this.constant(field.key.name);
        this.operations.assign(table, key, this.value(field.value), lastLine(field));
        builder.top = fieldTop;
      } else if (field === fields.at(-1) && this.isOpen(field.value)) store(this.results(field.value));
      else if (values.push(this.value(field.value)) === MAX_FIELDS_AT_ONCE) store();
    }
    if (values.length > 0) store();
  }
}
