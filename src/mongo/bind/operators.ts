import { isDocument, mapValues } from "../../base/documents.js";
import {
  at,
  computed,
  either,
  isArray,
  itemsOf,
  list,
  marked,
  mayBeAbsent,
  needing,
  type Operation,
  type Shape,
  storedIn,
  typesOf,
  UNKNOWN,
} from "../lineage/shape.js";
import { isTimeText, unixScaleOf } from "../lineage/time.js";
import { bindAmong, isLiteral } from "./comparison.js";
import type { Bound, Frame } from "./values/frame.js";
import { interpret, reportMismatch } from "./values/literal.js";
import { keyAcrossTypes } from "./values/references.js";
import {
  asDate,
  besideDates,
  branchesAsDates,
  isDateArgument,
  withStoredTime,
} from "./values/stored-time.js";

export const words = (text: string): string[] => text.split(" ");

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
const SET_TESTS = new Set(words("$setIntersection $setDifference $setIsSubset $setEquals"));
const REFLECTIVE = new Set(words("$objectToArray $bsonSize $toHashedIndexKey"));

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

/** Binds an operator that treats all of its operands alike, and gives the shape of its result. */
export function bindOperator(origin: Operation, argument: unknown, given: Bound[], frame: Frame): Bound {
  const { operator } = origin;
  const { findings } = frame;
  const isSearch = SET_TESTS.has(operator) || (operator === "$indexOfArray" && given.length === 2);
  const operands =
    isSearch || operator === "$setUnion" ? withLikeKeys(given, frame) : withDates(operator, given, frame);
  origin.operands = operands.map(({ shape }) => shape);
  const values = isSearch
    ? bindAmong(operands, frame)
    : operands.map((each) => withStoredTime(operator, each, findings));
  const value = Array.isArray(argument) ? values : values[0];
  const shape = either(...origin.operands);

  const pass = PASSING.get(operator);
  if (REFLECTIVE.has(operator)) findings.open(shape);
  else if (pass ? COMPARING.test(operator) : !BLIND.has(operator)) findings.inspect(shape);
  if (TYPE_TESTS.has(operator)) findings.test(shape);
  if (pass) return { value, shape: pass(passedOn(origin, shape)) };
  const result = resultOf(operator, argument, operands);
  return { value, shape: result.map((variant) => ({ ...variant, origin })) };
}

function passedOn({ operator, operands, isAccumulator }: Operation, all: Shape): Shape {
  const present = (shape: Shape): Shape => marked(shape, { isPresent: true });
  if (operator === "$ifNull") return either(...operands.slice(0, -1).map(present), operands.at(-1) ?? []);
  if (!PICKING.has(operator)) return all;
  if (operator === "$mergeObjects") return isAccumulator ? all : itemsOf(all);
  if (isAccumulator) return marked(all, { isPresent: true, isKey: false });
  return operator === "$min" || operator === "$max" ? present(itemsOf(all)) : oneOf(all);
}

/** One item of an array. A join may have found none. */
export function oneOf(array: Shape): Shape {
  return isArray(array) ? mayBeAbsent(itemsOf(array)) : array;
}

function resultOf(operator: string, argument: unknown, operands: Bound[]): Shape {
  const shapes = operands.map(({ shape }) => shape);
  if (ARITHMETIC.has(operator))
    return needing(
      arithmeticResult(operator, operands),
      operator === "$sum" || operator === "$avg" ? [] : shapes,
    );
  const [options = []] = shapes;
  if (operator === "$dateDiff")
    return needing(computed("Number"), [at(options, "startDate"), at(options, "endDate")]);
  const isConversion = operator === "$convert" && isDocument(argument);
  const type = isConversion ? CONVERSIONS.get(argument.to) : RESULT_TYPES.get(operator);
  return type ? computed(type) : UNKNOWN;
}

/** Sets that are compared with each other, with keys that a reference links put in the type of the first. */
function withLikeKeys(operands: Bound[], { findings, step }: Frame): Bound[] {
  const [first] = operands;
  return operands.map((operand) => {
    if (!first || operand === first || [first, operand].some(({ shape }) => storedIn(shape).length === 0))
      return operand;
    const key = keyAcrossTypes(operand.value, operand.shape, first.shape);
    if (isDocument(key)) {
      findings.inspect(operand.shape);
      return { value: key, shape: first.shape };
    }
    findings.account.pairs.push({ operator: "$in", left: operand.shape, right: first.shape, step });
    return operand;
  });
}

/** The operands, with text bound as a date wherever the operator takes only a date. */
function withDates(operator: string, operands: Bound[], { findings }: Frame): Bound[] {
  const date = computed("Date");
  const isText = (value: unknown): boolean => typeof value === "string" && isLiteral(value);
  const dateIn = (text: unknown): unknown => {
    const [form] = interpret(text, date, "$cmp", findings).forms;
    if (!form) reportMismatch(text, date, findings);
    return form?.value;
  };
  if (operator === "$ifNull") return branchesAsDates(operands, findings);
  if (operator === "$subtract" && operands.some(({ shape }) => isTimeText(shape)))
    operands = operands.map((operand) => asDate(operand, findings));
  if (/^\$(subtract|min|max)$/.test(operator)) {
    const hasTime = operands.some(({ shape }) => typesOf(shape).join() === "Date" || unixScaleOf(shape));
    const read = (operand: Bound): Bound =>
      isText(operand.value) ? { value: dateIn(operand.value), shape: date } : operand;
    return hasTime ? besideDates(operands.map(read), findings) : operands;
  }
  return operands.map(({ value, shape }) => {
    if (!operator.startsWith("$date") || !isDocument(value)) return { value, shape };
    return {
      value: mapValues(value, (item, key) => (isDateArgument(key) && isText(item) ? dateIn(item) : item)),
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
