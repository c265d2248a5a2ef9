import { isDeepStrictEqual } from "node:util";
import { quote } from "../../../base/text.js";
import type { Warning } from "../../../results/table.js";
import { textFormatsOf } from "../../../time/text-dates.js";
import { isNumeric } from "../../language/values.js";
import { isGrouping } from "../../lineage/account.js";
import { isSame, pathTo, type Sampled, sampled, scalarPathTo, soleVariant } from "../../lineage/origin.js";
import { nameOf, subjectOf, typesOf } from "../../lineage/shape.js";
import { isTimeText, isUnsortedTimeText } from "../../lineage/time.js";
import { type Evidence, valuesAt } from "./check.js";
import { orderedValues } from "./types.js";

const ISO_START = /^\d{4}-\d\d(-\d\d([T ].*)?)?$/;

/** Numbers and dates that are stored as text, and then sorted or put in a range. */
export function textOrder(evidence: Evidence): Warning[] {
  const { account, request } = evidence;
  const ranges = account.conditions.flatMap(({ subject, operator, literal: { value } }) => {
    const place = sampled(subject);
    if (!place || operator === "$eq" || operator === "$regex" || value instanceof Date) return [];
    if (!place.field.isNumberText || !place.field.types.some(isNumeric))
      return typeof value === "string" ? letterByLetter(place, request.collation?.numericOrdering) : [];
    return {
      code: "text-order",
      subject: nameOf(place),
      forModel: `${nameOf(place)} holds some numbers as text, which a range does not compare as numbers.`,
      forReader: `Values of ${nameOf(place)} that are stored as text were not compared as numbers.`,
    };
  });
  const sorts = orderedValues(account).flatMap((shape) => {
    const place = sampled(shape);
    if (!place || typesOf(shape).join() !== "String") return [];
    return isTimeText(shape)
      ? outOfTimeOrder(place, evidence)
      : letterByLetter(place, request.collation?.numericOrdering);
  });
  return [...ranges, ...sorts];
}

/** Dates in text that have offsets or another format, or that have a word such as "NULL" among them. */
function outOfTimeOrder(place: Sampled, { account, prepared, rows }: Evidence): Warning[] {
  const name = nameOf(place);
  const column = pathTo(place, prepared.shape);
  const isBounded = account.conditions.some(({ subject }) => subject.some((other) => isSame(other, place)));
  const texts = [
    ...(column ? valuesAt(rows, column) : []),
    ...(isBounded ? [] : (place.field.otherTexts ?? [])),
  ];
  const word = texts.find((text) => typeof text === "string" && /^\D/.test(text));
  if (!isUnsortedTimeText([place]) && word === undefined) return [];
  const claim = isUnsortedTimeText([place])
    ? `${name} holds dates as text, which is ordered letter by letter and not by time.`
    : `${name} holds ${quote(word as string)} among its dates, which is text too and sorts after all of them.`;
  return [
    { code: "text-order", subject: name, forModel: `${claim} Order by its $toDate.`, forReader: claim },
  ];
}

function letterByLetter(place: Sampled, isNumericOrder = false): Warning[] {
  const { values, isNumberText } = place.field;
  // Codes and padded numbers are all of one width, and sort rightly.
  const widths = new Set(values.filter(Boolean).map((text) => text.split(".")[0]?.length));
  const [format] = textFormatsOf(values);
  const areDates = format !== undefined;
  if (widths.size === 0 || !(areDates || (isNumberText && widths.size > 1 && !isNumericOrder))) return [];
  const [kind, remedy] = areDates
    ? ["dates", `$dateFromString, or define it as stored: { text: "${format}" }`]
    : ["numbers", "$toDecimal"];
  const claim = `${nameOf(place)} holds ${kind} as text, which is ordered letter by letter`;
  return [
    {
      code: "text-order",
      subject: nameOf(place),
      forModel: `${claim}. Convert it with ${remedy}.`,
      forReader: `${claim} and not by value.`,
    },
  ];
}

/** A bound on ISO text that is shorter or longer than what is stored. */
export function dateTextBounds({ account }: Evidence): Warning[] {
  return account.conditions.flatMap(({ subject, operator, literal: { value } }) => {
    const place = sampled(subject);
    const { dateText } = place?.field ?? {};
    if (!place || !dateText || typeof value !== "string" || !ISO_START.test(value)) return [];
    const name = nameOf(place);
    const [detail, period] = value.length < 10 ? ["a day", "month"] : ["a time of day", "day"];
    const warning = (forModel: string): Warning => ({
      code: "date-text-bound",
      subject: name,
      forModel,
      forReader: `${name} is stored as text, so the ${period} at the edge of this period is not counted as meant.`,
    });
    if (value.length <= 10 && value.length < dateText.length && operator !== "$gte" && operator !== "$lt")
      return warning(
        `${name} is text with ${detail}, so ${quote(value)} sorts before all of that ${period}. Use $gte and $lt.`,
      );
    if (value.length > 10 && dateText.length === 10 && operator !== "$gt" && operator !== "$lte")
      return warning(
        `${name} is text with no time of day, so ${quote(value)} sorts after that day. Write ${quote(value.slice(0, 10))}.`,
      );
    return [];
  });
}

/** Without a collation, capitals come before small letters, and accents after both. */
export function alphabeticalOrder({ account, prepared, request, rows }: Evidence): Warning[] {
  const { main, orderings, conditions } = account;
  const last = main.findLast((step) => step.name === "$sort" || isGrouping(step));
  const { keys = [] } = orderings.find(({ step, within }) => step === last && !within) ?? {};
  if (request.collation || !keys.some(({ shape }) => typesOf(shape).includes("String"))) return [];
  const columns = keys.map(({ shape }) => {
    const value = soleVariant(shape);
    const path = value && scalarPathTo(value, prepared.shape);
    return path ? rows.map((row) => valuesAt(row, path)[0]) : [];
  });
  // A cut hides the values that should have come first, but without a condition the sample shows them.
  const isCut = conditions.length === 0 && main.some(({ name }) => name === "$limit");
  return keys.flatMap(({ shape, path, direction }, index) => {
    const texts = columns[index] ?? [];
    const isBefore = (a: unknown, b: unknown): boolean => {
      const [first, second] = direction > 0 ? [a, b] : [b, a];
      return (
        typeof first === "string" &&
        typeof second === "string" &&
        first > second &&
        plain(first) < plain(second)
      );
    };
    const isDecidedHere = (at: number): boolean =>
      columns
        .slice(0, index)
        .every((column) => column.length > 0 && isDeepStrictEqual(column[at], column[at - 1]));
    const unseen = isCut && index === 0 ? (sampled(shape)?.field.values ?? []) : [];
    const late =
      texts.find((text, at) => isBefore(text, texts[at - 1]) && isDecidedHere(at)) ??
      unseen.find((text) => isBefore(text, texts.at(-1)) && !texts.includes(text));
    if (typeof late !== "string") return [];
    const subject = subjectOf(shape, path);
    return {
      code: "alphabetical-order",
      subject,
      forModel: `${subject} is not in alphabetical order: capitals sort first and accents last, so ${quote(late)} is out of place. Add "collation":{"locale":"en"}.`,
      forReader: `${subject} is not in alphabetical order, since capitals were sorted first and accents last.`,
    };
  });
}

function plain(text: string): string {
  return text.normalize("NFD").replaceAll(/\p{M}/gu, "").toLowerCase();
}
