import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { isAttribute } from "../language/attribute.js";
import { listOf, typeOf } from "../language/values.js";
import type { Form } from "../lineage/account.js";
import { computed, either, isArray, itemsOf, typesOf } from "../lineage/shape.js";
import { anyOf } from "./values/clauses.js";
import { bindColumn } from "./values/columns.js";
import type { Bound, Frame } from "./values/frame.js";
import { boundOf, formsOf, isOrdering } from "./values/literal.js";
import { keyAcrossTypes } from "./values/references.js";
import { besideDates, instantIn } from "./values/stored-time.js";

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
const LAST_DATE = new Date(8.64e15);
const SERVER_TYPES = new Map(
  Object.entries({ String: ["string"], Date: ["date"], ObjectId: ["objectId"], Decimal128: ["decimal"] }),
);

export function isComparison(operator: string, argument: unknown): argument is unknown[] {
  return MIRRORS.has(operator) && Array.isArray(argument) && argument.length === 2;
}

/** In an expression, values of different types do not fail to match: they compare by type, silently. */
export function bindComparison(operator: string, operands: Bound[], frame: Frame): Document {
  const { findings } = frame;
  const [left, right] = operands as [Bound, Bound];
  const asWritten = { [operator]: [left.value, right.value] };
  const isSwapped = isLiteral(left.value);
  const [written, { value: given }] = isSwapped ? [right, left] : [left, right];
  const other = operator === "$in" && !isSwapped ? quotedItems(given) : given;
  const isList = operator === "$in" && !isSwapped && Array.isArray(other);
  const literals: unknown[] = isList ? other : [other];
  // A test for null, or a lower bound, keeps missing values out.
  if (literals.includes(null)) findings.test(written.shape);
  else if (isOrdering(operator)) findings.test((operator.startsWith("$gt") ? left : right).shape);
  if (!literals.every(isLiteral) || (operator === "$in" && !isSwapped && !isList)) {
    const isEmptyArray = Array.isArray(other) && other.length === 0;
    if (!isEmptyArray) findings.inspect(either(left.shape, right.shape));
    return isList ? { $in: bindAmong(operands, frame) } : bindPair(operator, operands, frame);
  }

  const isOrdered = isOrdering(operator) || operator === "$cmp";
  const facing = (isSwapped && MIRRORS.get(operator)) || operator;
  const manner = { isNegated: operator === "$ne", isInExpression: true };
  const tested = operator === "$in" && isSwapped ? itemsOf(written.shape) : written.shape;
  const all = literals.flatMap((literal) =>
    formsOf(
      isAttribute(literal) ? literal : unquoted(literal),
      tested,
      isOrdered ? facing : "$eq",
      frame,
      manner,
    ),
  );
  const [subject, forms] = withTextRead(written, all, facing, frame);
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

/** If text is compared with dates: its instant, and only those dates. What is no date meets no upper bound. */
function withTextRead(subject: Bound, forms: Form[], operator: string, { findings }: Frame): [Bound, Form[]] {
  if (!forms.some(({ isForText }) => isForText)) return [subject, forms];
  const read = (value: unknown): Document => instantIn({ ...subject, value }, findings);
  const instant = isArray(subject.shape)
    ? { $map: { input: subject.value, in: read("$$this") } }
    : read(subject.value);
  const value = operator.startsWith("$lt") ? { $ifNull: [instant, LAST_DATE] } : instant;
  return [{ ...subject, value }, forms.filter((form) => form.isForText || form.value === null)];
}

/** A comparison of two values, neither a literal, in the one type that their definitions allow. */
function bindPair(operator: string, operands: Bound[], { findings, step }: Frame): Document {
  const [left, right] = besideDates(operands, findings) as [Bound, Bound];
  // In a join's pipeline the variable is converted, so that the field's index still serves.
  const isRightConverted = operator !== "$in" && String(right.value).startsWith("$$");
  const [ours, theirs] = isRightConverted ? [right, left] : [left, right];
  const isEquality = /^\$(eq|ne|in)$/.test(operator) && !isArray(ours.shape);
  const key = isEquality ? keyAcrossTypes(ours.value, ours.shape, theirs.shape) : undefined;
  if (!key || (Array.isArray(key) && operator === "$in")) {
    findings.account.pairs.push({ operator, left: left.shape, right: right.shape, step });
    return { [operator]: [left.value, right.value] };
  }
  const converted = either(...typesOf(theirs.shape).map(computed));
  findings.account.pairs.push({ operator, left: converted, right: theirs.shape, step });
  if (!Array.isArray(key)) return { [operator]: isRightConverted ? [left.value, key] : [key, right.value] };
  const isAmong = { $in: [theirs.value, key] };
  return operator === "$ne" ? { $not: [isAmong] } : isAmong;
}

/** `$in` with a column of an attached list. */
export function bindInColumn(
  given: Bound,
  column: { $column: unknown },
  frame: Frame,
  written: unknown,
): Document {
  const [subject, forms] = withTextRead(given, bindColumn(column, given.shape, frame, written), "$eq", frame);
  const values = forms.filter(({ end }) => !end).map(({ value }) => value);
  const days = forms.filter(({ end }) => end).map((form) => equalTo(subject.value, form));
  return anyOf([{ $in: [subject.value, { $literal: values }] }, ...days]);
}

/** Operands that are looked for in each other, with each literal bound to the types of those that are not. */
export function bindAmong(operands: Bound[], frame: Frame): unknown[] {
  const isWritten = (value: unknown): boolean => isLiteral(value) || Array.isArray(quotedItems(value));
  const hasReference = (value: unknown): boolean => !listOf(quotedItems(value)).every(isLiteral);
  const whole = operands.filter(({ value }) => !isWritten(value));
  // A written list may have literals among its references, so its types come second.
  const typed = whole.length > 0 ? whole : operands.filter(({ value }) => hasReference(value));
  const others = either(...typed.map(({ shape }) => shape));
  const bind = (item: unknown): unknown => {
    const [form, another] = isLiteral(item)
      ? formsOf(unquoted(item), itemsOf(others), "$eq", frame, { isInExpression: true })
      : [];
    return form && !another && !form.isForText ? quoted(form.value) : item;
  };
  return operands.map(({ value }) => {
    const items = quotedItems(value);
    return Array.isArray(items) ? items.map(bind) : bind(value);
  });
}

/** A quoted list as a list of quoted items. Anything else as it is. */
function quotedItems(expression: unknown): unknown {
  const items = isDocument(expression) ? expression.$literal : undefined;
  return Array.isArray(items) ? items.map(($literal: unknown) => ({ $literal })) : expression;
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

/** Whether it is one constant value, and no array or document. */
export function isLiteral(expression: unknown): boolean {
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
