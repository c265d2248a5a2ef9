import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../tools/tool.js";
import { documentIn, listOf, prefixesOf, typeOf } from "../language/values.js";
import {
  at,
  built,
  computed,
  either,
  isArray,
  itemsOf,
  list,
  needing,
  type Shape,
  typesOf,
  UNKNOWN,
} from "../lineage/shape.js";
import { bindAmong, bindComparison, isComparison, isLiteral } from "./comparison.js";
import { doubtBuiltDate, doubtConstant, doubtOrder, doubtSum, doubtZone } from "./doubts.js";
import type { Findings } from "./findings.js";
import { formsOf } from "./literal.js";
import { bindSort } from "./sort.js";

/** What an expression can refer to. */
export interface Frame {
  findings: Findings;
  current: Shape;
  variables: Map<string, Shape>;
}

export interface Bound {
  value: unknown;
  shape: Shape;
}

/** Binds an operator's argument, and gives the shape of the operator's result. */
type Binder = (argument: unknown, frame: Frame) => Bound;

const words = (text: string): string[] => text.split(" ");

const RESULT_TYPES = new Map(
  Object.entries({
    Date: "$toDate $dateFromString $dateFromParts $dateTrunc $dateAdd $dateSubtract",
    String:
      "$toString $dateToString $concat $toLower $toUpper $substr $substrCP $substrBytes $trim $replaceAll $type",
    Number:
      "$toInt $toLong $toDouble $size $count $year $month $week $isoWeek $isoWeekYear $dayOfMonth $dayOfWeek $dayOfYear $hour $minute $strLenCP",
    Decimal128: "$toDecimal",
    ObjectId: "$toObjectId",
    UUID: "$toUUID",
    Object: "$arrayToObject",
    Boolean: "$toBool $and $or $not $isArray $isNumber $anyElementTrue $allElementsTrue",
  }).flatMap(([type, operators]) => words(operators).map((operator) => [operator, type] as const)),
);
const CONVERSIONS = new Map(
  Object.entries({
    date: "Date",
    string: "String",
    decimal: "Decimal128",
    objectId: "ObjectId",
    double: "Number",
  }),
);
const ARITHMETIC = new Set(
  words("$sum $avg $add $subtract $multiply $divide $round $trunc $abs $ceil $floor $mod"),
);
/** These learn nothing about the fields of a document that they are given. */
const BLIND = new Set(words("$size $type $isArray $isNumber $and $or $not $sum $avg"));
const TYPE_TESTS = new Set(words("$type $isNumber $and"));
const IN_A_ZONE = /^\$(year|month|week|isoWeek(Year)?|(isoD|d)ayOf\w+|hour|dateTo(String|Parts)|dateTrunc)$/;
const DATE_ARGUMENTS = new Set(words("date startDate endDate"));
const SET_TESTS = new Set(words("$setIntersection $setDifference $setIsSubset $setEquals"));
const REFLECTIVE = new Set(words("$objectToArray $bsonSize $toHashedIndexKey"));
const CONSTANTS = new Map([
  ["NOW", computed("Date")],
  ...words("REMOVE KEEP PRUNE DESCEND").map((name) => [name, computed("Null")] as const),
]);

/** As accumulators these keep an array whole; as expressions they reduce it to one item. */
const PICKING = new Set(words("$first $last $min $max $mergeObjects"));
/** Operators whose result is made of their operands, by how it is made. */
const PASSING = new Map<string, (operands: Shape) => Shape>([
  ...[...PICKING, "$ifNull", "$locf", "$linearFill"].map((name) => [name, (shape: Shape) => shape] as const),
  ...words("$push $addToSet $concatArrays $reverseArray $setUnion $setIntersection $setDifference").map(
    (name) => [name, list] as const,
  ),
]);
const COMPARING = /^\$(min|max|addToSet|set)/;

export function frameOf(current: Shape, outer: Pick<Frame, "findings"> & Partial<Frame>): Frame {
  const variables = new Map([...(outer.variables ?? CONSTANTS), ["ROOT", current], ["CURRENT", current]]);
  return { findings: outer.findings, current, variables };
}

export function withVariables(frame: Frame, added: Iterable<[string, Shape]>): Frame {
  const variables = new Map([...frame.variables, ...added]);
  return { ...frame, variables, current: variables.get("CURRENT") ?? frame.current };
}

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
    const items = expression.map((item) => bindExpression(item, frame));
    return {
      value: items.map(({ value }) => value),
      shape: list(either(...items.map(({ shape }) => shape))),
    };
  }
  if (!isDocument(expression)) return { value: expression, shape: computed(typeOf(expression)) };

  const keys = Object.keys(expression);
  const operator = keys.find((key) => key.startsWith("$"));
  if (!operator) {
    const { value, shapes } = bindFields(expression, frame);
    return { value, shape: built(shapes) };
  }
  if (keys.length > 1) throw new ToolExecutionError(`${quote(operator)} must be alone in its object.`);
  const argument: unknown = expression[operator];
  if (isComparison(operator, argument)) {
    if (argument.every(isLiteral)) doubtConstant(argument[0], operator, frame.current, frame.findings);
    const operands = argument.map((operand) => bindExpression(operand, frame));
    return { value: bindComparison(operator, operands, frame.findings), shape: UNKNOWN };
  }
  const { value, shape } =
    SPECIAL.get(operator)?.(argument, frame) ?? bindOperator(operator, argument, frame, isAccumulator);
  return { value: { [operator]: value }, shape };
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

function bindOperator(operator: string, argument: unknown, frame: Frame, isAccumulator: boolean): Bound {
  const { findings } = frame;
  const operands = withDates(
    operator,
    listOf(argument).map((operand) => bindExpression(operand, frame)),
    findings,
  );
  const isSearch = SET_TESTS.has(operator) || (operator === "$indexOfArray" && operands.length === 2);
  const values = isSearch ? bindAmong(operands, findings) : operands.map(({ value }) => value);
  const value = Array.isArray(argument) ? values : values[0];
  const shape = either(...operands.map((operand) => operand.shape));

  const pass = PASSING.get(operator);
  if (REFLECTIVE.has(operator)) findings.open(shape);
  else if (pass ? COMPARING.test(operator) : !BLIND.has(operator)) findings.inspect(shape);
  if (TYPE_TESTS.has(operator)) findings.test(shape);
  if (operator === "$min" || operator === "$max") doubtOrder(itemsOf(shape), findings);
  if (/^\$(sum|avg|stdDev)/.test(operator)) doubtSum(operator, shape, isAccumulator, findings);
  if (IN_A_ZONE.test(operator) && !(isDocument(argument) && "timezone" in argument)) {
    doubtZone(operator, isDocument(argument) && "date" in argument ? at(shape, "date") : shape, findings);
  }
  if (pass) return { value, shape: pass(PICKING.has(operator) && !isAccumulator ? itemsOf(shape) : shape) };
  if (ARITHMETIC.has(operator)) {
    const needed = operator === "$sum" || operator === "$avg" ? [] : operands.map((each) => each.shape);
    return { value, shape: needing(arithmeticResult(operator, operands), needed) };
  }
  if (operator === "$dateDiff") {
    return { value, shape: needing(computed("Number"), [at(shape, "startDate"), at(shape, "endDate")]) };
  }
  const type =
    operator === "$convert" && isDocument(argument)
      ? CONVERSIONS.get(argument.to)
      : RESULT_TYPES.get(operator);
  if (type === "Date") doubtBuiltDate(operator, argument, findings);
  return { value, shape: type ? computed(type) : UNKNOWN };
}

/** The operands, with text bound as a date wherever the operator takes only a date. */
function withDates(operator: string, operands: Bound[], findings: Findings): Bound[] {
  const date = computed("Date");
  const isText = (value: unknown): boolean => typeof value === "string" && isLiteral(value);
  const asDate = (text: unknown): unknown => formsOf(text, date, "$cmp", findings)[0]?.value;
  return operands.map(({ value, shape }) => {
    if (
      /^\$(subtract|min|max)$/.test(operator) &&
      isText(value) &&
      operands.some((other) => typesOf(other.shape).join() === "Date")
    )
      return { value: asDate(value), shape: date };
    if (!operator.startsWith("$date") || !isDocument(value)) return { value, shape };
    return {
      value: mapValues(value, (item, key) => (DATE_ARGUMENTS.has(key) && isText(item) ? asDate(item) : item)),
      shape,
    };
  });
}

function arithmeticResult(operator: string, operands: Bound[]): Shape {
  const types = operands.map(({ shape }) => typesOf(shape));
  const dates = types.filter((some) => some.includes("Date")).length;
  if (types.some((some) => some.includes("Decimal128"))) {
    // A decimal operand makes the result a decimal, unless the operand is one only in some documents.
    const isAlways = types.some((some) => some.join() === "Decimal128");
    return isAlways ? computed("Decimal128") : either(computed("Decimal128"), computed("Number"));
  }
  if (types.some((some) => some.length === 0)) return UNKNOWN;
  return computed(dates === 1 && (operator === "$add" || operator === "$subtract") ? "Date" : "Number");
}

/** For an operator with named arguments, whose result is `result` of their shapes. */
function named(result: (of: (key: string) => Shape, findings: Findings) => Shape): Binder {
  return (argument, frame) => {
    const { value, shapes } = bindFields(
      documentIn(argument, "This operator's argument"),
      frame,
      (key, item) =>
        key === "sortBy" ? { value: bindSort(item, frame.current, frame.findings), shape: [] } : undefined,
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

function bindSwitch(argument: unknown, frame: Frame): Bound {
  const { value, shape } = bindExpression(documentIn(argument, "$switch"), frame);
  return { value, shape: either(at(shape, "branches.then"), at(shape, "default")) };
}

function bindGetField(argument: unknown, frame: Frame): Bound {
  const isLong = isDocument(argument) && "field" in argument;
  const options: Document = isLong ? argument : { field: argument };
  const { value, shapes } = bindFields(options, frame);
  const input = shapes.get("input") ?? frame.current;
  const isFixed = typeof options.field === "string" && !/[$.]/.test(options.field);
  if (!isFixed) frame.findings.open(input);
  return {
    value: isLong ? value : value.field,
    shape: isFixed ? frame.findings.read(input, options.field) : UNKNOWN,
  };
}

function bindSortArray(argument: unknown, frame: Frame): Bound {
  const options = documentIn(argument, "$sortArray");
  const { value: input, shape } = bindExpression(options.input, frame);
  const isByValue = typeof options.sortBy !== "object";
  if (isByValue) frame.findings.inspect(shape);
  const sortBy: unknown = isByValue ? options.sortBy : bindSort(options.sortBy, shape, frame.findings);
  return { value: { ...options, input, sortBy }, shape };
}

const extremes = named((of, findings) => {
  findings.inspect(of("input"));
  return list(of("input"));
});
const condByName = named((of) => either(of("then"), of("else")));
const condByPlace = positional(([, ...branches]) => either(...branches));

const SPECIAL = new Map<string, Binder>([
  ["$literal", (value) => ({ value, shape: typeof value === "object" ? UNKNOWN : computed(typeOf(value)) })],
  ["$cond", (argument, frame) => (Array.isArray(argument) ? condByPlace : condByName)(argument, frame)],
  ["$switch", bindSwitch],
  ["$let", bindLet],
  ["$getField", bindGetField],
  ["$sortArray", bindSortArray],
  ["$reduce", bindReduce],
  ["$map", overItems("in", (_input, body) => list(body))],
  ["$filter", overItems("cond", (input) => input)],
  ["$arrayElemAt", positional(([array = []]) => itemsOf(array))],
  ["$slice", positional(([array = []]) => array)],
  ["$shift", named((of) => either(of("output"), of("default")))],
  ...words("$top $bottom").map((name) => [name, named((of) => of("output"))] as const),
  ...words("$topN $bottomN").map((name) => [name, named((of) => list(of("output")))] as const),
  ...words("$firstN $lastN").map((name) => [name, named((of) => list(of("input")))] as const),
  ...words("$minN $maxN").map((name) => [name, extremes] as const),
]);
