import { isDocument } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import type { Field } from "../catalog/schema.js";
import { UTC_MARK } from "../language/time.js";
import { isNumeric, NUMBER_TEXT } from "../language/values.js";
import { at, isArray, neededBy, type Shape, type Stored, storedIn, typesOf } from "../lineage/shape.js";
import { type Findings, nameOf } from "./findings.js";
import type { Form } from "./literal.js";

// Each function here warns of one way in which a query that the server runs happily gives a wrong answer.

const ISO_START = /^\d{4}-\d\d(-\d\d([T ].*)?)?$/;
const YEAR_LAST = /^\d\d?[/.-]\d\d?[/.-]\d{4}\b/;

export function subjectOf(shape: Shape, otherwise = "the value"): string {
  return storedIn(shape).map(nameOf)[0] ?? otherwise;
}

/** The stored field that the value is, if it can be nothing else. */
function soleField(shape: Shape): (Stored & { field: Field }) | undefined {
  const [place, another] = shape;
  return place?.kind === "stored" && place.field && !another ? { ...place, field: place.field } : undefined;
}

/** Whether the text names a stored field that may be seen. */
export function isFieldName(text: string, within: Shape): boolean {
  return text.length < 100 && storedIn(at(within, text)).some(({ field, isHidden }) => field && !isHidden);
}

export function doubtConstant(operand: unknown, where: string, within: Shape, findings: Findings): void {
  if (typeof operand !== "string" || operand.startsWith("$") || !isFieldName(operand, within)) return;
  findings.warnings.add(
    `In ${where}, ${quote(operand)} is a constant. For the field, write ${quote(`$${operand}`)}.`,
  );
}

/** For a literal of the right type, which `operator` compares with a stored field. */
export function doubtLiteral(form: Form, place: Stored, operator: string, findings: Findings): void {
  const { value } = form;
  const { types = [], dateText = "", isNumberText } = place.field ?? {};
  const name = nameOf(place);
  const isText = typeof value === "string";
  if (isText) doubtUtcText(value, place, findings);
  if (value instanceof Date) {
    doubtDate(form, place, operator, findings);
  } else if (isText && ISO_START.test(value) && value.length <= 10 && value.length < dateText.length) {
    if (operator === "$gte" || operator === "$lt") return;
    const [detail, period] = value.length < 10 ? ["a day", "month"] : ["a time of day", "day"];
    findings.warnings.add(
      `${name} is text with ${detail}, so ${quote(value)} sorts before all of that ${period}. Use $gte and $lt.`,
    );
  } else if (isText && ISO_START.test(value) && value.length > 10 && dateText.length === 10) {
    if (operator === "$gt" || operator === "$lte") return;
    findings.warnings.add(
      `${name} is text with no time of day, so ${quote(value)} sorts after that day. Write ${quote(value.slice(0, 10))}.`,
    );
  } else if (operator === "$eq") {
    const isSoughtAsText = isText
      ? types.includes("String")
      : typeof value === "number" && types.join() === "String";
    if (isSoughtAsText) findings.sought.push({ place, text: String(value) });
  } else if (isNumberText && types.some(isNumeric)) {
    findings.warnings.add(`${name} holds some numbers as text, which a range does not compare as numbers.`);
  } else if (isText) {
    doubtTextOrder(place, findings);
  }
}

/** Text is compared with text as it is written, so the zone cannot be applied. */
function doubtUtcText(text: string, place: Stored, { calendar, warnings }: Findings): void {
  const dateText = place.field?.dateText;
  const meant = dateText && UTC_MARK.test(dateText) && calendar.unlikeUtc(text);
  if (!meant) return;
  warnings.add(
    `${nameOf(place)} is text in UTC, so ${quote(text)} is not read in ${calendar.zone}. For that zone, write ${quote(calendar.writeLike(meant, dateText))}.`,
  );
}

function doubtDate({ value, end = value }: Form, place: Stored, operator: string, findings: Findings): void {
  const dates = place.field?.dates;
  if (!dates) return;
  const name = nameOf(place);
  const isOutside =
    (!operator.startsWith("$lt") && (value as Date) > dates.last) ||
    (!operator.startsWith("$gt") && (end as Date) < dates.first);
  if (isOutside) {
    const [from, to] = [dates.first, dates.last].map((date) => date.toISOString().slice(0, 10));
    findings.ifEmpty.add(`In a sample, ${name} runs only from ${from} to ${to}.`);
  }
  if (dates.areDays && findings.calendar.startsDayAfterUtc(value as Date)) {
    findings.warnings.add(
      `${name} holds days as midnight UTC, which is the day before in ${findings.calendar.zone}. Write its bounds with T00:00:00Z.`,
    );
  }
}

function doubtTextOrder(place: Stored, findings: Findings): void {
  const { values = [], isNumberText } = place.field ?? {};
  // Codes and padded numbers are all of one width, and sort rightly.
  const widths = new Set(values.filter(Boolean).map((text) => text.split(".")[0]?.length));
  const areDates = values.length > 0 && values.every((text) => !text || YEAR_LAST.test(text));
  if (widths.size === 0 || !(areDates || (isNumberText && widths.size > 1))) return;
  const [kind, remedy] = areDates ? ["dates", "$dateFromString"] : ["numbers", "$toDecimal"];
  findings.warnings.add(
    `${nameOf(place)} holds ${kind} as text, which is ordered letter by letter. Convert it with ${remedy}.`,
  );
}

/** For a value that is sorted, or whose least or greatest is taken. */
export function doubtOrder(shape: Shape, findings: Findings): void {
  const place = soleField(shape);
  if (!place) return;
  const types = typesOf(shape);
  if (types.join() === "String") doubtTextOrder(place, findings);
  if (types.length < 2 || types.every(isNumeric)) return;
  findings.unlessTested.set(
    `${nameOf(place)} is stored as ${types.join(" or ")}, and is ordered by type first. Convert it to one type.`,
    nameOf(place),
  );
}

/** Whether the same id, date or number may be stored both as itself and as text. */
function hasTwins(shape: Shape): boolean {
  const { types = [], dateText, values = [] } = soleField(shape)?.field ?? {};
  return (
    (types.includes("Date") && dateText !== undefined) ||
    (types.includes("String") && types.some((type) => type === "ObjectId" || type === "UUID")) ||
    (types.some(isNumeric) && values.some((text) => NUMBER_TEXT.test(text)))
  );
}

/** For a value that documents are grouped by. */
export function doubtKey(shape: Shape, findings: Findings): void {
  if (!hasTwins(shape)) return;
  const name = subjectOf(shape);
  findings.unlessTested.set(
    `${name} is stored as ${typesOf(shape).join(" or ")}, so one value can be counted as two. Convert it to one type.`,
    name,
  );
}

export function doubtSum(operator: string, shape: Shape, isAccumulator: boolean, findings: Findings): void {
  if (isAccumulator && isArray(shape)) {
    findings.warnings.add(
      `${operator} skips arrays, and ${subjectOf(shape)} is one here. $unwind it first, or write {"$sum":{"$sum":…}}.`,
    );
  }
  for (const place of storedIn(shape)) {
    const { types = [], values = [] } = place.field ?? {};
    // Among numbers, text such as "n/a" is rightly skipped.
    const losesNumbers = !types.some(isNumeric) || values.some((text) => NUMBER_TEXT.test(text));
    if (!types.includes("String") || !losesNumbers) continue;
    findings.warnings.add(
      `${operator} skips the values of ${nameOf(place)} that are text. Convert them with $convert.`,
    );
  }
}

/** For two values, neither a literal, that a join or a comparison brings together. */
export function doubtPair(what: "join" | "comparison", pair: Shape[], findings: Findings): void {
  const [ours = [], theirs = []] = pair.map(typesOf);
  const meets = (a: string): boolean => theirs.some((b) => a === b || (isNumeric(a) && isNumeric(b)));
  if (ours.length === 0 || theirs.length === 0) return;
  const isPartial = pair.some(hasTwins) || (what === "join" && !ours.every(meets));
  if (ours.some(meets) && !isPartial) return;
  const never = what === "join" ? "matches nothing" : "is meaningless";
  const outcome = ours.some(meets) ? "misses some documents" : never;
  const [from, to] = pair.map((shape) => subjectOf(shape, "the other side"));
  findings.warnings.add(
    `The ${what} ${outcome}: ${from} is ${ours.join(" or ")} but ${to} is ${theirs.join(" or ")}. Convert one first, as with $toObjectId, $toDate or $toString.`,
  );
}

/** Unlike a filter, an expression neither looks into an array nor passes over a missing value. */
export function doubtOperands(operator: string, left: Shape, right: Shape, findings: Findings): void {
  const [array, other] = isArray(left) ? [left, right] : [right, left];
  const isScalar = !isArray(other) && typesOf(other).length > 0;
  if (operator !== "$in" && isArray(array) && storedIn(array).length > 0 && isScalar) {
    findings.warnings.add(
      `${subjectOf(array)} is an array here, and ${operator} in an expression compares it whole. Use $in, $first or $unwind.`,
    );
  }
  if (!/^\$[gl]t/.test(operator)) return;
  const [lesser, greater] = operator.startsWith("$lt") ? [left, right] : [right, left];
  // A lower bound keeps missing values out.
  findings.test(greater);
  for (const place of neededBy(lesser)) {
    if (!place.field?.mayBeMissing && !place.field?.types.includes("Null")) continue;
    findings.unlessTested.set(
      `${nameOf(place)} is missing or null in some documents, which an expression takes for less than any value. Exclude them unless they should count.`,
      nameOf(place),
    );
  }
}

/** For an operator that takes a date apart, and was given no zone. */
export function doubtZone(operator: string, date: Shape, findings: Findings): void {
  const { zone } = findings.calendar;
  const hasTimes = storedIn(date).some(({ field }) => field?.dates && !field.dates.areDays);
  if (zone === "UTC" || !hasTimes) return;
  findings.warnings.add(`${operator} works in UTC here, not in ${zone}. Give it "timezone":"${zone}".`);
}

/** For an operator that builds a date from what the query spells out. */
export function doubtBuiltDate(operator: string, argument: unknown, { calendar, warnings }: Findings): void {
  const options = isDocument(argument) ? argument : { input: argument };
  const text: unknown =
    typeof options.year === "number" ? String(options.year) : (options.input ?? options.dateString);
  if ("timezone" in options || typeof text !== "string" || !calendar.unlikeUtc(text)) return;
  warnings.add(
    `${operator} reads this date in UTC, not in ${calendar.zone}. Compare with the plain ISO text instead, or give it an offset.`,
  );
}
