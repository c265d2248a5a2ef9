import { BSONRegExp, type Document } from "mongodb";
import { entriesWithin, isDocument, mapValues } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { isAttribute, misplacedAttribute } from "../language/attribute.js";
import { isNumeric, joinPath, prefixesOf, typeOf } from "../language/values.js";
import type { Form } from "../lineage/account.js";
import { at, isArray, type Shape, storedIn, subjectOf, typesOf } from "../lineage/shape.js";
import { allOf, anyOf, arrayIn, isOperator, type Subject } from "./values/clauses.js";
import { bindColumn, isColumn } from "./values/columns.js";
import { isFieldName } from "./values/findings.js";
import type { Frame } from "./values/frame.js";
import { boundOf, formsOf, isOrdering, reportMismatch } from "./values/literal.js";
import { inArrays, timeTextWithin } from "./values/time-text.js";

export function ordered(operator: string, operand: unknown, subject: Subject): Document {
  const forms = formsFor(operand, subject, operator);
  // Decimals and doubles compare with each other, so each bound must keep to its own kind.
  const areRivals = forms.filter(({ value }) => isNumeric(typeOf(value))).length > 1;
  return anyOf(
    forms.map((form) => {
      if (form.isForText) return timeTextWithin([boundOf(operator, form)], subject);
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

export function equalsAny(
  operands: unknown[],
  subject: Subject,
  style: "implicit" | "$eq" | "$in",
): Document {
  const forms = operands.flatMap((operand) => formsFor(operand, subject, "$eq"));
  return equalsForms(forms, subject, style);
}

export function among(operand: unknown, operator: string, subject: Subject): Document {
  if (isColumn(operand))
    return equalsForms(inArrays(bindColumn(operand, subject.shape, subject.frame), subject), subject, "$in");
  return equalsAny(isAttribute(operand) ? [operand] : arrayIn(operand, operator), subject, "$in");
}

function equalsForms(forms: Form[], subject: Subject, style: "implicit" | "$eq" | "$in"): Document {
  const { path } = subject;
  const isSpan = ({ end, isForText }: Form): unknown => end ?? isForText;
  const values = forms.filter((form) => !isSpan(form)).map(({ value }) => value);
  const spans = forms.filter(isSpan).map((form) => during(form, subject));
  if (values.length === 0 && spans.length > 0) return anyOf(spans);
  const [only] = values;
  const condition =
    style === "$in" || values.length > 1 ? { $in: values } : style === "$eq" ? { $eq: only } : only;
  return anyOf([{ [path]: condition }, ...spans]);
}

function formsFor(operand: unknown, subject: Subject, operator: string): Form[] {
  const { path, shape, frame } = subject;
  if (isColumn(operand) && operator === "$eq") return inArrays(bindColumn(operand, shape, frame), subject);
  const entries = isAttribute(operand) ? [] : [...entriesWithin(operand)];
  if (entries.some(([, value]) => isAttribute(value))) throw misplacedAttribute();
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
  const isWhole = Array.isArray(operand) || (isDocument(operand) && !isAttribute(operand));
  if (isWhole && isDocument(operand) && isPartOf(operand, shape)) {
    frame.findings.ifEmpty.push({
      code: "part-of-document",
      subject: path,
      forModel: `${quote(path)} must equal that whole document, with no other field. Use a dotted path or $elemMatch.`,
      forReader: `The query compared all of ${path} with only a part of it, so nothing could match.`,
    });
  }
  if (isWhole) return [{ value: bindWhole(operand, shape, frame) }];
  if (typeOf(operand) === "BSONRegExp") checkPattern(operand, subject);
  const forms = inArrays(formsOf(operand, shape, operator, frame, { isNegated: subject.isNegated }), subject);
  return forms.filter(
    ({ value, isForText }, index) => isForText || forms.findIndex((other) => other.value === value) === index,
  );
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
  return forms.length === 1 && !forms[0]?.isForText ? forms[0]?.value : literal;
}

/** In an array, two bounds could each be met by a different item unless they are tied to one. */
function during(form: Form, subject: Subject): Document {
  const { value, end, isForText } = form;
  const { path, frame } = subject;
  if (isForText) return timeTextWithin([["$gte", value], boundOf("$lte", form)], subject);
  const span = { $gte: value, $lt: end };
  const array = prefixesOf(path).findLast((prefix) => isArray(at(frame.current, prefix)));
  if (!array) return { [path]: span };
  const tied = { [array]: { $elemMatch: array === path ? span : { [path.slice(array.length + 1)]: span } } };
  // The sample cannot promise that it is an array in every document.
  return { $or: [tied, allOf([{ [array]: { $not: { $type: "array" } } }, { [path]: span }])] };
}

/** A pattern matches only text. */
export function checkPattern(
  regex: unknown,
  { shape, frame, isNegated = false }: Subject,
  options?: unknown,
): void {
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
