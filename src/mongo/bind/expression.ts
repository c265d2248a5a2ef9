import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { isAttribute, misplacedAttribute } from "../language/attribute.js";
import { asWritten } from "../language/decode.js";
import { shownAs } from "../language/query.js";
import { documentIn, listOf, prefixesOf, typeOf } from "../language/values.js";
import {
  at,
  built,
  child,
  computed,
  constant,
  either,
  isArray,
  itemsOf,
  list,
  marked,
  type Operation,
  type Shape,
  storedIn,
  typesOf,
  UNKNOWN,
} from "../lineage/shape.js";
import { briefInstant } from "../lineage/time.js";
import { bindComparison, bindInColumn, isComparison, isLiteral } from "./comparison.js";
import { bindOperator, oneOf, words } from "./operators.js";
import { bindSort } from "./sort.js";
import { isColumn, misplacedColumn } from "./values/columns.js";
import { checkConstant, type Findings } from "./values/findings.js";
import { type Bound, type Frame, withVariables } from "./values/frame.js";
import { branchesAsDates, instantIn, screenedInstant } from "./values/stored-time.js";

/** Binds an operator's argument, and gives the shape of the operator's result. */
type Binder = (argument: unknown, frame: Frame) => Bound;

/** Past this, a written list is told apart only by the types of its items. */
const MAX_CONSTANTS = 20;

export function bindExpression(expression: unknown, frame: Frame): Bound {
  return bind(expression, frame, false);
}

/** An operator that runs over the documents of a group or a window. */
export function bindAccumulator(accumulator: unknown, frame: Frame): Bound {
  return bind(accumulator, frame, true);
}

function bind(expression: unknown, frame: Frame, isAccumulator: boolean): Bound {
  if (typeof expression === "string" && expression.startsWith("$")) {
    return { value: expression, shape: resolve(expression, frame) };
  }
  if (Array.isArray(expression)) {
    if (expression.length > MAX_CONSTANTS && expression.every((item) => isLiteral(item) && !isDocument(item)))
      return {
        value: expression,
        shape: list(either(...[...new Set(expression.map(typeOf))].map(computed))),
      };
    const items = expression.map((item) => bindExpression(item, frame));
    return {
      value: items.map(({ value }) => value),
      shape: list(either(...items.map(({ shape }) => shape))),
    };
  }
  if (isAttribute(expression)) throw misplacedAttribute();
  if (!isDocument(expression)) return { value: expression, shape: constant(expression, typeOf(expression)) };

  const keys = Object.keys(expression);
  const operator = keys.find((key) => key.startsWith("$"));
  if (!operator) {
    const { value, shapes } = bindFields(expression, frame);
    return { value, shape: built(shapes) };
  }
  if (keys.length > 1) throw new ToolExecutionError(`${quote(operator)} must be alone in its object.`);
  const argument: unknown = expression[operator];
  const { findings, step } = frame;
  if (operator === "$column") throw misplacedColumn();
  if (operator === "$segment")
    throw new ToolExecutionError("$segment works in a filter, not in an expression.");
  if (isComparison(operator, argument)) {
    const [subject, other] = argument;
    if (operator === "$in" && isColumn(other))
      return {
        value: bindInColumn(bindExpression(subject, frame), other, frame, asWritten(subject)),
        shape: UNKNOWN,
      };
    if (argument.every(isLiteral)) checkConstant(subject, operator, frame.current, findings);
    const operands = argument.map((operand) => bindCompared(operand, frame));
    return { value: bindComparison(operator, operands, frame), shape: UNKNOWN };
  }
  const operation: Operation = { operator, written: asWritten(argument), operands: [], isAccumulator, step };
  findings.account.operations.push(operation);
  if (operator === "$instant") {
    const time = bindExpression(argument, frame);
    operation.operands = [time.shape];
    const brief = briefInstant(time.value, time.shape, findings.calendar.zone);
    return {
      value: screenedInstant(time, findings) ?? shownAs(instantIn(time, findings), brief),
      shape: [{ kind: "computed", type: "Date", origin: operation }],
    };
  }
  const { value, shape } =
    SPECIAL.get(operator)?.(argument, { ...frame, operation }) ??
    bindOperator(
      operation,
      argument,
      listOf(argument).map((operand) => bindExpression(operand, frame)),
      frame,
    );
  return { value: { [operator]: value }, shape };
}

/** A side of a comparison, which is the only place in an expression for the asker's attributes. */
function bindCompared(operand: unknown, frame: Frame): Bound {
  if (isAttribute(operand)) return { value: operand, shape: computed(typeOf(operand.$literal)) };
  if (!Array.isArray(operand) || !operand.some(isAttribute)) return bindExpression(operand, frame);
  const items = operand.map((item) => bindCompared(item, frame));
  return { value: items.map(({ value }) => value), shape: list(either(...items.map(({ shape }) => shape))) };
}

/** Each field is an expression. `special` binds those that are not, or that have another frame. */
export function bindFields(
  fields: Document,
  frame: Frame,
  special: (key: string, value: unknown) => Bound | undefined = () => undefined,
): { value: Document; shapes: Map<string, Shape> } {
  const shapes = new Map<string, Shape>();
  const value = mapValues(fields, (item, key) => {
    const bound = special(key, item) ?? bindExpression(item, frame);
    shapes.set(key, bound.shape);
    return bound.value;
  });
  return { value, shapes };
}

function resolve(reference: string, { findings, current, variables }: Frame): Shape {
  const [, variable, path = ""] = /^\$(?:\$([^.]*)\.?)?(.*)$/s.exec(reference) ?? [];
  const start = variable === undefined ? current : variables.get(variable);
  if (!start)
    throw new ToolExecutionError(`The variable ${quote(`$$${variable}`)} is not defined or not allowed.`);
  if (!path) return start;
  const shape = findings.read(start, path);
  const parents = [start, ...prefixesOf(path).map((prefix) => at(start, prefix))].slice(0, -1);
  return parents.some(isArray) ? list(shape) : shape;
}

/** For an operator with named arguments, whose result is `result` of their shapes. */
function named(result: (of: (key: string) => Shape, findings: Findings) => Shape): Binder {
  return (argument, frame) => {
    const { value, shapes } = bindFields(
      documentIn(argument, "This operator's argument"),
      frame,
      (key, item) =>
        key === "sortBy" ? { value: bindSort(item, frame.current, frame), shape: [] } : undefined,
    );
    return { value, shape: result((key) => shapes.get(key) ?? [], frame.findings) };
  };
}

/** For an operator with a list of arguments. */
function positional(result: (operands: Shape[]) => Shape): Binder {
  return (argument, frame) => {
    const operands = listOf(argument).map((operand) => bindExpression(operand, frame));
    return { value: operands.map(({ value }) => value), shape: result(operands.map(({ shape }) => shape)) };
  };
}

/** For an operator whose `body` is evaluated for each item of its `input`. */
function overItems(body: string, result: (input: Shape, body: Shape, frame: Frame) => Shape): Binder {
  return (argument, frame) => {
    const options = documentIn(argument, "This operator's argument");
    const input = bindExpression(options.input, frame);
    const inner = withVariables(frame, [[String(options.as ?? "this"), itemsOf(input.shape)]]);
    const { value, shapes } = bindFields(options, frame, (key, item) => {
      if (key === "input") return input;
      return key === body ? bindExpression(item, inner) : undefined;
    });
    return { value, shape: result(input.shape, shapes.get(body) ?? [], frame) };
  };
}

function bindReduce(argument: unknown, frame: Frame): Bound {
  const { findings } = frame;
  const options = documentIn(argument, "$reduce");
  const input = bindExpression(options.input, frame);
  const inner = withVariables(frame, [
    ["this", itemsOf(input.shape)],
    ["value", UNKNOWN],
  ]);
  const { value, shapes } = bindFields(options, frame, (key, item) => {
    if (key === "input") return input;
    return key === "in" ? bindExpression(item, inner) : undefined;
  });
  // What goes round the loop is not followed.
  findings.inspect(either(shapes.get("initialValue") ?? [], shapes.get("in") ?? []));
  return { value, shape: UNKNOWN };
}

function bindLet(argument: unknown, frame: Frame): Bound {
  const options = documentIn(argument, "$let");
  const variables = bindFields(documentIn(options.vars, "vars"), frame);
  const body = bindExpression(options.in, withVariables(frame, variables.shapes));
  return { value: { ...options, vars: variables.value, in: body.value }, shape: body.shape };
}

function bindCond(argument: unknown, frame: Frame): Bound {
  const options = Array.isArray(argument) ? undefined : documentIn(argument, "$cond");
  const names = ["if", "then", "else"].filter((name) => options && name in options);
  const operands = (options ? names.map((name): unknown => options[name]) : listOf(argument)).map((operand) =>
    bindExpression(operand, frame),
  );
  const branches = branchesAsDates(operands.slice(1), frame.findings);
  const values = [...operands.slice(0, 1), ...branches].map(({ value }) => value);
  return {
    value: options
      ? { ...options, ...Object.fromEntries(names.map((name, place) => [name, values[place]])) }
      : values,
    shape: either(...branches.map(({ shape }) => shape)),
  };
}

function bindSwitch(argument: unknown, frame: Frame): Bound {
  const { value, shape } = bindExpression(documentIn(argument, "$switch"), frame);
  return { value, shape: either(at(shape, "branches.then"), at(shape, "default")) };
}

function bindGetField(argument: unknown, frame: Frame): Bound {
  const isLong = isDocument(argument) && "field" in argument;
  const options: Document = isLong ? argument : { field: argument };
  const { value, shapes } = bindFields(options, frame);
  const input = shapes.get("input") ?? frame.current;
  // A stored key with dots in it is no path, so only its type is followed.
  const dotted = String(options.field).includes(".") ? storedIn(child(input, options.field)) : [];
  const types = dotted.every(({ isHidden }) => !isHidden) ? typesOf(dotted) : [];
  if (types.length > 0 && !types.includes("Object")) {
    const shape = either(...types.map(computed));
    frame.findings.account.uses.push({ shape: input, isWhole: true });
    return { value: isLong ? value : value.field, shape: isArray(dotted) ? list(shape) : shape };
  }
  const isFixed = typeof options.field === "string" && !/[$.]/.test(options.field);
  if (!isFixed) frame.findings.open(input);
  // What is looked up by a stored value rests on that value.
  const origin = frame.operation && Object.assign(frame.operation, { operands: [shapes.get("field") ?? []] });
  return {
    value: isLong ? value : value.field,
    shape: isFixed ? frame.findings.read(input, options.field) : [{ kind: "computed", origin }],
  };
}

function bindSortArray(argument: unknown, frame: Frame): Bound {
  const options = documentIn(argument, "$sortArray");
  const { value: input, shape } = bindExpression(options.input, frame);
  const isByValue = typeof options.sortBy !== "object";
  if (isByValue) frame.findings.inspect(shape);
  const sortBy: unknown = isByValue ? options.sortBy : bindSort(options.sortBy, shape, frame);
  return { value: { ...options, input, sortBy }, shape };
}

const extremes = named((of, findings) => {
  findings.inspect(of("input"));
  return list(of("input"));
});

const SPECIAL = new Map<string, Binder>([
  [
    "$literal",
    (value) => ({ value, shape: typeof value === "object" ? UNKNOWN : constant(value, typeOf(value)) }),
  ],
  ["$cond", bindCond],
  ["$switch", bindSwitch],
  ["$let", bindLet],
  ["$getField", bindGetField],
  ["$sortArray", bindSortArray],
  ["$reduce", bindReduce],
  ["$map", overItems("in", (_input, body) => list(body))],
  ["$filter", overItems("cond", (input) => input)],
  ["$arrayElemAt", positional(([array = []]) => oneOf(array))],
  ["$slice", positional(([array = []]) => array)],
  ["$shift", named((of) => either(of("output"), of("default")))],
  ...words("$top $bottom").map(
    (name) => [name, named((of) => marked(of("output"), { isPresent: true }))] as const,
  ),
  ...words("$topN $bottomN").map((name) => [name, named((of) => list(of("output")))] as const),
  ...words("$firstN $lastN").map((name) => [name, named((of) => list(of("input")))] as const),
  ...words("$minN $maxN").map((name) => [name, extremes] as const),
]);
