import { BSONRegExp, type Document } from "mongodb";
import { entriesWithin, isDocument, mapValues } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../tools/tool.js";
import { documentIn, isNumeric, joinPath, prefixesOf, typeOf } from "../language/values.js";
import type { Form } from "../lineage/account.js";
import {
  at,
  isArray,
  isUnknown,
  itemsOf,
  type Shape,
  storedIn,
  storedBases,
  subjectOf,
  typesOf,
} from "../lineage/shape.js";
import { bindColumn, isColumn, misplacedColumn } from "./columns.js";
import { segmentFilter } from "./computed.js";
import { bindExpression, type Frame, frameOf } from "./expression.js";
import { isFieldName } from "./findings.js";
import { boundOf, formsOf, isOrdering, reportMismatch } from "./literal.js";

const LOGIC = new Set(["$and", "$or", "$nor"]);
const GEO = new Set(["$near", "$nearSphere", "$geoWithin", "$geoIntersects", "$within"]);
const PLAIN = /^\$(type|size|regex|options|mod|bits(All|Any)(Set|Clear)|(max|min)Distance)$/;

/** The field that a condition is on. */
interface Subject {
  path: string;
  shape: Shape;
  frame: Frame;
  isNegated?: boolean;
}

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
  return together.size > 0 ? [{ [subject.path]: Object.fromEntries(together) }, ...apart] : apart;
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

/** A pattern matches only text. */
function checkPattern(regex: unknown, { shape, frame, isNegated = false }: Subject, options?: unknown): void {
  const { findings, step } = frame;
  const pattern = regex instanceof BSONRegExp ? regex.pattern : regex;
  const types = typesOf(shape);
  if (types.length > 0 && !types.includes("String")) reportMismatch(pattern, shape, findings);

  // Only plain words are tried here: any other pattern could stall the process.
  const [, word] = /^\^?([\p{L}\p{N} _-]+)\$?$/u.exec(String(pattern)) ?? [];
  const ignoresCase =
    `${regex instanceof BSONRegExp ? regex.options : ""}${typeof options === "string" ? options : ""}`.includes(
      "i",
    );
  const values = storedIn(shape).flatMap(({ field }) => field?.values ?? []);
  const literal = { value: new BSONRegExp(String(pattern).replaceAll("\0", ""), ignoresCase ? "i" : "") };
  findings.account.conditions.push({
    subject: shape,
    operator: "$regex",
    isNegated,
    literal,
    isInExpression: false,
    step,
  });
  if (!word || ignoresCase || values.some((value) => value.includes(word))) return;
  const near = values.find((value) => value.toLowerCase().includes(word.toLowerCase()));
  if (!near) return;
  findings.ifEmpty.push({
    code: "misspelt-value",
    subject: `${subjectOf(shape)} ${word}`,
    forModel: `${subjectOf(shape)} has ${quote(near)}, in another case. Add "$options":"i".`,
    forReader: `${subjectOf(shape)} has ${quote(near)}, which the search missed because of its capitals.`,
  });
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
    return { [path]: { $elemMatch: bindFilter(condition, frameOf(items, frame)) } };
  }
  // A condition on the item itself cannot hold an $or, so each alternative gets its own $elemMatch.
  const item = { path, shape: items, frame };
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

function ordered(operator: string, operand: unknown, subject: Subject): Document {
  const forms = formsFor(operand, subject, operator);
  // Decimals and doubles compare with each other, so each bound must keep to its own kind.
  const areRivals = forms.filter(({ value }) => isNumeric(typeOf(value))).length > 1;
  return anyOf(
    forms.map((form) => {
      const kind = typeOf(form.value) === "Decimal128" ? "decimal" : ["double", "int", "long"];
      return {
        [subject.path]: {
          ...Object.fromEntries([boundOf(operator, form)]),
          ...(areRivals && { $type: kind }),
        },
      };
    }),
  );
}

function equalsAny(operands: unknown[], subject: Subject, style: "implicit" | "$eq" | "$in"): Document {
  const forms = operands.flatMap((operand) => formsFor(operand, subject, "$eq"));
  return equalsForms(forms, subject, style);
}

function among(operand: unknown, operator: string, subject: Subject): Document {
  if (isColumn(operand))
    return equalsForms(bindColumn(operand, subject.shape, subject.frame), subject, "$in");
  return equalsAny(arrayIn(operand, operator), subject, "$in");
}

function equalsForms(forms: Form[], subject: Subject, style: "implicit" | "$eq" | "$in"): Document {
  const { path } = subject;
  const values = forms.filter(({ end }) => !end).map(({ value }) => value);
  const spans = forms.filter(({ end }) => end).map((form) => during(form, subject));
  if (values.length === 0 && spans.length > 0) return anyOf(spans);
  const [only] = values;
  const condition =
    style === "$in" || values.length > 1 ? { $in: values } : style === "$eq" ? { $eq: only } : only;
  return anyOf([{ [path]: condition }, ...spans]);
}

function formsFor(operand: unknown, subject: Subject, operator: string): Form[] {
  const { path, shape, frame } = subject;
  if (isColumn(operand) && operator === "$eq") return bindColumn(operand, shape, frame);
  const entries = [...entriesWithin(operand)];
  if (entries.some(([, value]) => isDocument(value))) frame.findings.open(shape);
  const code = isReference(operand, frame) ? operand : entries.find(([key]) => isOperator(key))?.[0];
  if (code) {
    const sentence = `${quote(code)} is mere data in the condition on ${quote(path)}. Use $expr to compute or to compare fields, a dotted path for a field inside, or $period for a relative date.`;
    if (isOrdering(operator)) throw new ToolExecutionError(sentence);
    frame.findings.warnings.push({
      code: "code-as-data",
      subject: path,
      forModel: sentence,
      forReader: `The condition on ${path} is written in a way that matches nothing.`,
    });
    return [{ value: operand }];
  }
  if (isDocument(operand) && isPartOf(operand, shape)) {
    frame.findings.ifEmpty.push({
      code: "part-of-document",
      subject: path,
      forModel: `${quote(path)} must equal that whole document, with no other field. Use a dotted path or $elemMatch.`,
      forReader: `The query compared all of ${path} with only a part of it, so nothing could match.`,
    });
  }
  if (Array.isArray(operand) || isDocument(operand)) return [{ value: bindWhole(operand, shape, frame) }];
  if (typeOf(operand) === "BSONRegExp") checkPattern(operand, subject);
  const forms = formsOf(operand, shape, operator, frame, { isNegated: subject.isNegated });
  return forms.filter(({ value }, index) => forms.findIndex((other) => other.value === value) === index);
}

/** Whether it has some of the visible fields that the stored documents have, and not all. */
function isPartOf(literal: Document, shape: Shape): boolean {
  if (Object.keys(literal).length === 0) return false;
  return storedIn(shape).some(({ dataset, path, field }) =>
    [...(field?.children.keys() ?? [])].some(
      (key) => !(key in literal) && !dataset.hides(joinPath(path, key)),
    ),
  );
}

/** Whether it would be a field or a variable in an expression. */
function isReference(operand: unknown, { current, variables }: Frame): operand is string {
  if (typeof operand !== "string" || !operand.startsWith("$")) return false;
  return operand.startsWith("$$")
    ? variables.has(operand.slice(2).split(".")[0] ?? "")
    : isFieldName(operand.slice(1), current);
}

/** An array or document that is compared as a whole. */
function bindWhole(literal: unknown, shape: Shape, frame: Frame): unknown {
  if (Array.isArray(literal)) return literal.map((item) => bindWhole(item, shape, frame));
  if (isDocument(literal))
    return mapValues(literal, (item, key) => bindWhole(item, frame.findings.read(shape, key), frame));
  const forms = formsOf(literal, shape, "$eq", frame);
  return forms.length === 1 ? forms[0]?.value : literal;
}

/** In an array, two bounds could each be met by a different item unless they are tied to one. */
function during({ value, end }: Form, { path, frame }: Subject): Document {
  const span = { $gte: value, $lt: end };
  const array = prefixesOf(path).findLast((prefix) => isArray(at(frame.current, prefix)));
  if (!array || (array === path && !isArray(at(frame.current, path)))) return { [path]: span };
  const tied = { [array]: { $elemMatch: array === path ? span : { [path.slice(array.length + 1)]: span } } };
  // The sample cannot promise that it is an array in every document.
  return { $or: [tied, allOf([{ [array]: { $not: { $type: "array" } } }, { [path]: span }])] };
}

function negated(clause: Document, subject: Subject): Document {
  const own = operatorsIn(clause, subject);
  if (!own) return { $nor: clause.$or ?? [clause] };
  return {
    [subject.path]: "$eq" in own ? { $ne: own.$eq } : "$in" in own ? { $nin: own.$in } : { $not: own },
  };
}

/** The clause's operators, if it is nothing but operators on the subject. */
function operatorsIn(clause: Document, { path }: Subject): Document | undefined {
  const keys = Object.keys(clause);
  return keys.length === 1 && keys[0] === path && isDocument(clause[path]) ? clause[path] : undefined;
}

function allOf(clauses: Document[]): Document {
  const entries = clauses.flatMap((clause) => Object.entries(clause));
  return new Set(entries.map(([key]) => key)).size === entries.length
    ? Object.fromEntries(entries)
    : { $and: clauses };
}

function anyOf(clauses: Document[]): Document {
  return clauses.length === 1 && clauses[0] ? clauses[0] : { $or: clauses };
}

function isOperators(value: unknown): value is Document {
  const [first = ""] = isDocument(value) ? Object.keys(value) : [];
  return isOperator(first);
}

/** The three keys of a DBRef are fields. */
function isOperator(key: string): boolean {
  return key.startsWith("$") && key !== "$ref" && key !== "$id" && key !== "$db";
}

function arrayIn(value: unknown, operator: string): unknown[] {
  if (!Array.isArray(value)) throw new ToolExecutionError(`${operator} takes an array.`);
  return value;
}
