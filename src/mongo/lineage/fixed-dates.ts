import { BSONRegExp } from "mongodb";
import { typeOf } from "../language/values.js";
import type { Account, Condition } from "./account.js";
import { partsTakenBy } from "./date-parts.js";
import { ancestryOf, constantOf, operationsBehind, storedBehind } from "./origin.js";
import { type Shape, type Stored, storedWithin, typesOf } from "./shape.js";
import { isTimeText, unixGuessOf, unixUnitOf } from "./time.js";

const YEAR = /(?<![\da-z])(?:FY|CY)?(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?(?![\da-f])/i;
const DAY = /(?<!\d)(?:(?:19|20)\d\d[-/_]Q?\d\d?|\d\d?[/.-]\d\d?[/.-](?:19|20)?\d\d)(?!\d)/;
const MONTH =
  /^\^?(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|[teo]*m?ber)?$/i;
/** Such as "2025", "FY2025" or "Fall 2025". An order number has more digits. */
const PERIOD_NAME = /^\D*(?:\d\d?\D+)?(?:19|20)\d\d(?:\D*\d\d?){0,2}\D*$/;
const DATE_PART = /(?:year|month|quarter|week|yr|day_?of_?(?:month|year))$/i;
const KEEPS_VALUE = /^\$(to[A-Z]\w+|convert|trim)$/;

/**
 * The literals and keys that fix a day, a month or a year without being bound as dates, as text. What they meet decides:
 * 1999 is a year beside a field of years, and not beside a price.
 */
export function datesInDisguise({ conditions, operations, uses }: Account): string[] {
  const textOf = (value: unknown): string => (value instanceof BSONRegExp ? value.pattern : String(value));
  const constants = operations.flatMap(({ operator, operands }) => {
    const takesYears = /^\$(subtract|date\w+|toDate|convert|regex\w+|concat)$/.test(operator);
    const values = ancestryOf(operands.flat(), () => false).map((variant) => constantOf([variant]));
    return values.filter((value) => takesYears && namesYear(value));
  });
  const keys = storedWithin(uses.flatMap(({ shape }) => shape)).flatMap(({ path }) => path.split("."));
  return [
    ...conditions.filter(fixesDate).map(({ literal }) => textOf(literal.value)),
    ...constants.map(textOf),
    ...keys.filter(namesYear),
  ];
}

function namesYear(value: unknown): boolean {
  if (typeof value === "string" || value instanceof BSONRegExp)
    return [YEAR, DAY].some((pattern) => pattern.test(typeof value === "string" ? value : value.pattern));
  const number = /^(Number|Long)$/.test(typeOf(value)) ? Number(value) : NaN;
  return Number.isInteger(number) && (YEAR.test(String(number)) || unixUnitOf(number) !== undefined);
}

function fixesDate({ subject, operator, literal: { value } }: Condition): boolean {
  if (value == null || value instanceof Date || typeof value === "boolean") return false;
  // An ObjectId starts with its time, so a range of them is a range of dates.
  if (typesOf(subject).includes("ObjectId")) return operator !== "$eq";
  if (isDatePart(subject)) return true;
  const text = value instanceof BSONRegExp ? value.pattern : value;
  const places = storedBehind(subject);
  if (typeof text === "string" && DAY.test(text)) return true;
  if (typeof text === "string" && MONTH.test(text)) return places.some((place) => mostlyHolds(place, MONTH));
  return namesYear(value) && (places.length === 0 || places.some(mayHoldYears));
}

function isDatePart(value: Shape): boolean {
  const isKept = ({ operator }: { operator: string }): boolean => KEEPS_VALUE.test(operator);
  return (
    storedBehind(value, isKept).some(({ path }) => DATE_PART.test(path)) ||
    operationsBehind(value, isKept)
      .flatMap(partsTakenBy)
      .some((part) => part !== "hour" && part !== "minute")
  );
}

function mayHoldYears(place: Stored): boolean {
  const { numbers, types = [], values = [] } = place.field ?? {};
  if (types.includes("Date") || isTimeText([place]) || unixGuessOf([place]) || /date|year/i.test(place.path))
    return true;
  if (numbers) return numbers.least > 1000 && numbers.areWhole && YEAR.test(String(numbers.greatest));
  return values.length === 0 || mostlyHolds(place, PERIOD_NAME);
}

function mostlyHolds({ field }: Stored, pattern: RegExp): boolean {
  const { values = [] } = field ?? {};
  return values.filter((text) => pattern.test(text)).length * 2 >= values.length;
}
