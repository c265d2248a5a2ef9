import type { Document } from "mongodb";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { documentIn, LOGIC } from "../language/values.js";
import { isArray, isUnknown, itemsOf, storedIn, storedBases, typesOf } from "../lineage/shape.js";
import { bindExpression } from "./expression.js";
import { among, checkPattern, equalsAny, ordered } from "./operands.js";
import {
  allOf,
  anyOf,
  arrayIn,
  isOperator,
  isOperators,
  negated,
  operatorsIn,
  type Subject,
} from "./values/clauses.js";
import { misplacedColumn } from "./values/columns.js";
import { segmentFilter } from "./values/computed.js";
import { type Frame, frameOf } from "./values/frame.js";
import { isOrdering } from "./values/literal.js";
import { openEndsOf } from "./values/time-text.js";

const GEO = new Set(["$near", "$nearSphere", "$geoWithin", "$geoIntersects", "$within"]);
const PLAIN = /^\$(type|size|regex|options|mod|bits(All|Any)(Set|Clear)|(max|min)Distance)$/;

export function bindFilter(filter: unknown, frame: Frame): Document {
  const clauses = Object.entries(documentIn(filter, "A filter")).flatMap(([key, value]) => {
    if (key === "$segment") return [bindSegment(value, frame)];
    if (isOperator(key)) return [{ [key]: bindTopOperator(key, value, frame) }];
    const subject = { path: key, shape: frame.findings.read(frame.current, key), frame };
    frame.findings.test(subject.shape);
    return isOperators(value) ? bindOperators(value, subject) : [equalsAny([value], subject, "implicit")];
  });
  return allOf(clauses);
}

function bindSegment(name: unknown, frame: Frame): Document {
  const datasets = new Set(storedBases(frame.current).flatMap(({ dataset, path }) => (path ? [] : dataset)));
  const [dataset] = datasets;
  if (!dataset || datasets.size > 1) {
    throw new ToolExecutionError(
      "$segment filters the documents of one collection. Put it in a $match before they are reshaped, or in a join's own pipeline.",
    );
  }
  return bindFilter(segmentFilter(name, dataset, frame.findings), frame);
}

function bindTopOperator(operator: string, argument: unknown, frame: Frame): unknown {
  const { findings, current } = frame;
  if (LOGIC.has(operator)) return arrayIn(argument, operator).map((filter) => bindFilter(filter, frame));
  if (operator === "$expr") return bindExpression(argument, frame).value;
  if (operator === "$jsonSchema") findings.open(current);
  else if (operator === "$text")
    for (const { dataset } of storedIn(current)) findings.searches.push({ dataset, kind: "text" });
  else if (operator !== "$comment" && operator !== "$sampleRate") {
    throw new ToolExecutionError(
      `${quote(operator)} cannot start a filter. Use a field, $and, $or, $nor or $expr.`,
    );
  }
  return argument;
}

/** Filters that must all hold. Operators that still apply to the field alone stay together in the first. */
function bindOperators(operators: Document, subject: Subject): Document[] {
  const together = new Map<string, unknown>();
  const apart: Document[] = [];
  if ("$regex" in operators) checkPattern(operators.$regex, subject, operators.$options);
  for (const [operator, operand] of Object.entries(operators)) {
    const clause = bindOperator(operator, operand, subject);
    const own = operatorsIn(clause, subject);
    if (!own || Object.keys(own).some((key) => together.has(key))) apart.push(clause);
    else for (const [key, value] of Object.entries(own)) together.set(key, value);
  }
  const joined = Object.fromEntries(together);
  return together.size > 0
    ? [{ [subject.path]: { ...joined, ...openEndsOf(joined, subject) } }, ...apart]
    : apart;
}

function bindOperator(operator: string, operand: unknown, subject: Subject): Document {
  const { path, shape, frame } = subject;
  const plain = (value: unknown): Document => ({ [path]: { [operator]: value } });
  const opposite = { ...subject, isNegated: !subject.isNegated };
  if (isOrdering(operator)) return ordered(operator, operand, subject);
  if (GEO.has(operator)) frame.findings.requireWhole(shape);
  switch (operator) {
    case "$eq":
      return equalsAny([operand], subject, "$eq");
    case "$in":
      return among(operand, operator, subject);
    case "$ne":
      return negated(equalsAny([operand], opposite, "$eq"), subject);
    case "$nin":
      return negated(among(operand, operator, opposite), subject);
    case "$not": {
      if (operand instanceof Date) return bindOperator("$ne", operand, subject);
      if (!isOperators(operand)) return plain(operand);
      const inner = allOf(bindOperators(operand, opposite));
      const own = operatorsIn(inner, subject);
      return own ? plain(own) : { $nor: [inner] };
    }
    case "$all": {
      const clauses = arrayIn(operand, operator).map((item) =>
        isOperators(item) ? allOf(bindOperators(item, subject)) : equalsAny([item], subject, "implicit"),
      );
      const items = clauses.map((clause) => clause[path] as unknown);
      const isSimple = items.every(
        (item) => item !== undefined && (!isOperators(item) || "$elemMatch" in item),
      );
      return isSimple ? plain(items) : { $and: clauses };
    }
    case "$elemMatch":
      return anyItem(documentIn(operand, operator), subject);
    case "$exists":
      // The server takes any string for true.
      return plain(typeof operand === "string" ? !/^(false|0)$/i.test(operand) : operand);
    case "$column":
      throw misplacedColumn();
    case "$segment":
      throw new ToolExecutionError(
        '$segment is a whole filter, as in {"$segment":"name"}. For a joined collection, put it in the join\'s own pipeline.',
      );
    default:
      // Anything else could hold paths that were not checked.
      if (GEO.has(operator) || PLAIN.test(operator)) return plain(operand);
      throw new ToolExecutionError(
        `${quote(operator)} is not a filter operator, in the condition on ${quote(path)}.`,
      );
  }
}

function anyItem(condition: Document, { path, shape, frame }: Subject): Document {
  const items = itemsOf(shape);
  if (typesOf(shape).length > 0 && !isArray(shape))
    frame.findings.ifEmpty.push({
      code: "not-an-array",
      subject: path,
      forModel: `${quote(path)} is not an array here, so $elemMatch matches nothing.`,
      forReader: `The query searched ${path} as a list, which it is not, so nothing could match.`,
    });
  if (!isOperators(condition) || Object.keys(condition).some((key) => LOGIC.has(key))) {
    return { [path]: { $elemMatch: bindFilter(condition, { ...frameOf(items, frame), isInItem: true }) } };
  }
  // A condition on the item itself cannot hold an $or, so each alternative gets its own $elemMatch.
  const item = { path, shape: items, frame: { ...frame, isInItem: true } };
  let choices: Document[] = [{}];
  for (const clause of bindOperators(condition, item)) {
    const alternatives = ((clause.$or ?? [clause]) as Document[]).map((one) => operatorsIn(one, item));
    const fits = (own: Document | undefined): own is Document =>
      own !== undefined &&
      Object.keys(own).every((key) => key === "$type" || !choices.some((choice) => key in choice));
    if (!alternatives.every(fits)) {
      // Its other forms were only a precaution.
      if (isUnknown(items)) return { [path]: { $elemMatch: condition } };
      throw new ToolExecutionError(
        `Write this $elemMatch on ${quote(path)} with exact values and one bound on each side.`,
      );
    }
    // A bound for decimals must not be paired with one for doubles.
    const agree = (a: Document, b: Document): boolean =>
      !a.$type || !b.$type || Array.isArray(a.$type) === Array.isArray(b.$type) || "$type" in condition;
    choices = choices.flatMap((choice) =>
      alternatives.filter((own) => agree(choice, own)).map((own) => ({ ...choice, ...own })),
    );
  }
  return anyOf(choices.map((choice) => ({ [path]: { $elemMatch: choice } })));
}
