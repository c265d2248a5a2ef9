import type { Document } from "mongodb";
import { isDocument, typeOf } from "../values.js";
import type { Bound } from "./expression.js";
import type { Findings } from "./findings.js";
import { boundOf, type Form, formsOf, isOrdering } from "./literal.js";
import { either } from "./shape.js";

/** Each comparison, and what it is with its operands swapped. */
const MIRRORS = new Map(
  Object.entries({
    $eq: "$eq",
    $ne: "$ne",
    $gt: "$lt",
    $gte: "$lte",
    $lt: "$gt",
    $lte: "$gte",
    $in: "$in",
    $cmp: "$cmp",
  }),
);
const SERVER_TYPES = new Map(
  Object.entries({ String: ["string"], Date: ["date"], ObjectId: ["objectId"], Decimal128: ["decimal"] }),
);

export function isComparison(operator: string, argument: unknown): argument is unknown[] {
  return MIRRORS.has(operator) && Array.isArray(argument) && argument.length === 2;
}

/** In an expression, values of different types do not fail to match: they compare by type, silently. */
export function bindComparison(operator: string, operands: Bound[], findings: Findings): Document {
  const [left, right] = operands as [Bound, Bound];
  const asWritten = { [operator]: [left.value, right.value] };
  const isSwapped = isLiteral(left.value);
  const [subject, { value: other }] = isSwapped ? [right, left] : [left, right];
  const isList = operator === "$in" && !isSwapped && Array.isArray(other);
  const literals: unknown[] = isList ? other : [other];
  if (!literals.every(isLiteral) || (operator === "$in" && !isSwapped && !isList)) {
    const isEmptyArray = Array.isArray(other) && other.length === 0;
    if (!isEmptyArray) findings.inspect(either(left.shape, right.shape));
    return asWritten;
  }

  const isOrdered = isOrdering(operator) || operator === "$cmp";
  const facing = (isSwapped && MIRRORS.get(operator)) || operator;
  const forms = literals.flatMap((literal) =>
    formsOf(unquoted(literal), subject.shape, isOrdered ? facing : "$eq", findings),
  );
  const [first] = forms;
  if (!first) return asWritten;
  const hasSpans = forms.some(({ end }) => end);
  if (isList && !hasSpans) return { $in: [subject.value, forms.map(({ value }) => quoted(value))] };
  if (operator === "$cmp" || (forms.length === 1 && !hasSpans)) {
    const pair = [subject.value, quoted(first.value)];
    return { [operator]: isSwapped ? pair.reverse() : pair };
  }

  const test = (value: unknown): Document => {
    if (operator === "$in" && !isList) return anyOf(forms.map((form) => containing(value, form)));
    if (isOrdered) return orderedByType(value, facing, first, forms.slice(1));
    const equal = anyOf(forms.map((form) => equalTo(value, form)));
    return operator === "$ne" ? { $not: [equal] } : equal;
  };
  // The subject is repeated, and nested repeats would multiply.
  if (typeof subject.value === "string") return test(subject.value);
  return { $let: { vars: { compared: subject.value }, in: test("$$compared") } };
}

/** The operands of a set operator, with each list of literals bound to the types of the others. */
export function bindSets(operands: Bound[], findings: Findings): unknown[] {
  const isLiteralList = (value: unknown): value is unknown[] =>
    Array.isArray(value) && value.every(isLiteral);
  const others = either(...operands.filter(({ value }) => !isLiteralList(value)).map(({ shape }) => shape));
  return operands.map(({ value }) => {
    if (!isLiteralList(value)) return value;
    return value.map((literal) => {
      const [form, another] = formsOf(unquoted(literal), others, "$eq", findings);
      return form && !another ? quoted(form.value) : literal;
    });
  });
}

function orderedByType(subject: unknown, operator: string, usual: Form, others: Form[]): Document {
  const compare = (form: Form): Document => {
    const [bound, value] = boundOf(operator, form);
    return { [bound]: [subject, quoted(value)] };
  };
  return others.reduce<Document>((otherwise, form) => {
    const types = SERVER_TYPES.get(typeOf(form.value)) ?? ["double", "int", "long"];
    return { $cond: [{ $in: [{ $type: subject }, types] }, compare(form), otherwise] };
  }, compare(usual));
}

function equalTo(subject: unknown, { value, end }: Form): Document {
  return end
    ? { $and: [{ $gte: [subject, value] }, { $lt: [subject, end] }] }
    : { $eq: [subject, quoted(value)] };
}

function containing(array: unknown, form: Form): Document {
  if (!form.end) return { $in: [quoted(form.value), array] };
  return { $anyElementTrue: [{ $map: { input: array, in: equalTo("$$this", form) } }] };
}

function anyOf(conditions: Document[]): Document {
  return conditions.length === 1 && conditions[0] ? conditions[0] : { $or: conditions };
}

/** Whether it is one constant value, and no array or document. */
function isLiteral(expression: unknown): boolean {
  if (typeof expression === "string") return !expression.startsWith("$");
  const value = unquoted(expression);
  return !Array.isArray(value) && !isDocument(value);
}

function unquoted(expression: unknown): unknown {
  return isDocument(expression) && "$literal" in expression ? expression.$literal : expression;
}

function quoted(value: unknown): unknown {
  return typeof value === "string" && value.startsWith("$") ? { $literal: value } : value;
}
