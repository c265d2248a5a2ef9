import { quote } from "../../base/text.js";
import type { Warning } from "../../tools/table.js";
import { isNumeric } from "../language/values.js";
import { isGrouping } from "../lineage/account.js";
import { type Sampled, sampled, scalarPathTo, soleVariant } from "../lineage/origin.js";
import { nameOf, subjectOf, typesOf } from "../lineage/shape.js";
import { type Evidence, valuesAt } from "./check.js";
import { orderedValues } from "./types.js";

const ISO_START = /^\d{4}-\d\d(-\d\d([T ].*)?)?$/;
const YEAR_LAST = /^\d\d?[/.-]\d\d?[/.-]\d{4}\b/;

/** Numbers and dates that are stored as text, and then sorted or put in a range. */
export function textOrder({ account, request }: Evidence): Warning[] {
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
    return place && typesOf(shape).join() === "String"
      ? letterByLetter(place, request.collation?.numericOrdering)
      : [];
  });
  return [...ranges, ...sorts];
}

function letterByLetter(place: Sampled, isNumericOrder = false): Warning[] {
  const { values, isNumberText } = place.field;
  // Codes and padded numbers are all of one width, and sort rightly.
  const widths = new Set(values.filter(Boolean).map((text) => text.split(".")[0]?.length));
  const areDates = values.every((text) => !text || YEAR_LAST.test(text));
  if (widths.size === 0 || !(areDates || (isNumberText && widths.size > 1 && !isNumericOrder))) return [];
  const [kind, remedy] = areDates ? ["dates", "$dateFromString"] : ["numbers", "$toDecimal"];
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
  const [start] = account.steps;
  const steps = start ? account.after(start) : [];
  const last = steps.findLast((step) => step.name === "$sort" || isGrouping(step));
  const [key] = account.orderings.find(({ step, within }) => step === last && !within)?.keys ?? [];
  const value = key && soleVariant(key.shape);
  if (request.collation || !key || !value || !typesOf(key.shape).includes("String")) return [];
  const { field } = sampled(key.shape) ?? {};
  const path = scalarPathTo(value, prepared.shape);
  const texts = path ? valuesAt(rows, path).filter((item) => typeof item === "string") : [];
  // A cut hides the values that should have come first, but without a condition the sample shows them.
  const isCut = account.conditions.length === 0 && steps.some(({ name }) => name === "$limit");
  const unseen =
    isCut && texts.length > 0 ? (field?.values ?? []).filter((text) => !texts.includes(text)) : [];
  const isBefore = (a: string, b: string): boolean => {
    const [first, second] = key.direction > 0 ? [a, b] : [b, a];
    return first > second && plain(first) < plain(second);
  };
  const late =
    texts.find((text, at) => at > 0 && isBefore(text, texts[at - 1] ?? "")) ??
    unseen.find((text) => isBefore(text, texts.at(-1) ?? ""));
  if (late === undefined || field?.isHexId || !/\p{L}/u.test(late)) return [];
  const subject = subjectOf(key.shape, key.path);
  return [
    {
      code: "alphabetical-order",
      subject,
      forModel: `${subject} is not in alphabetical order: capitals sort first and accents last, so ${quote(late)} is out of place. Add "collation":{"locale":"en"}.`,
      forReader: `${subject} is not in alphabetical order, since capitals were sorted first and accents last.`,
    },
  ];
}

function plain(text: string): string {
  return text.normalize("NFD").replaceAll(/\p{M}/gu, "").toLowerCase();
}
