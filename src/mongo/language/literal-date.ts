import { isDocument } from "../../base/documents.js";
import type { Request } from "./request.js";

const YEAR = /(?<![\da-z])(?:FY|CY)?(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?(?![\da-f])/i;
const DAY = /\b\d\d?[/.-]\d\d?[/.-]\d\d\b/;
const MONTH =
  /^\^?(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)$/i;
/** Such as ORD-20250621-00001 or a UUID, whose digits name one thing and no period. */
const IDENTIFIER = /^(?:[a-z]+[-_]\d+[-_]\d{3,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i;
const DATE_PART = /(?:^|[$._])(?:year|month|quarter|week|isoWeek(?:Year)?|dayOf(?:Month|Year))$/i;
const COMPARISONS = new Set(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte", "$in", "$nin"]);

/** Errs towards yes, which only costs a replay. */
export function hasLiteralDate({ filter, projection, pipeline, distinct_field }: Request): boolean {
  const parts = [{ $match: filter }, projection, pipeline, distinct_field];
  const mentionsDates = /year|date|[^a-z]yr/i.test(JSON.stringify(parts));

  const search = (value: unknown, inFilter: boolean, isDatePart: boolean): boolean => {
    if (typeof value === "string") return isDateText(value);
    if (typeof value === "number") return isDatePart || isEpoch(value) || isYear(value, mentionsDates);
    if (Array.isArray(value)) return value.some((item) => search(item, inFilter, isDatePart));
    if (!isDocument(value)) return false;
    return Object.entries(value).some(([key, item]) => {
      if (key === "$period") return /^\s*\d/.test(String(item));
      if (key === "$time" || key === "$limit" || key === "$skip") return false;
      if (key === "$date" || key === "$timestamp" || isDateText(key)) return true;
      if (key === "$numberLong" || key === "$numberInt") return search(Number(item), inFilter, isDatePart);
      if (key === "$dateFromParts" && typeof item?.year === "number") return true;
      if (!COMPARISONS.has(key)) {
        const isField = inFilter && !key.startsWith("$");
        return search(
          item,
          key === "$match" || (inFilter && key !== "$expr"),
          isField && DATE_PART.test(key),
        );
      }
      // An ObjectId starts with its time, so a range of them is a range of dates.
      if (/^\$[gl]t/.test(key) && /^[\da-f]{24}$/i.test(String(item?.$oid ?? item))) return true;
      return search(item, inFilter, isDatePart || (Array.isArray(item) && item.some(namesDatePart)));
    });
  };
  return search(parts, false, false);
}

function isDateText(text: string): boolean {
  return !IDENTIFIER.test(text) && (YEAR.test(text) || DAY.test(text) || MONTH.test(text));
}

function namesDatePart(operand: unknown): boolean {
  const name = isDocument(operand) ? Object.keys(operand)[0] : operand;
  return typeof name === "string" && name.startsWith("$") && DATE_PART.test(name);
}

/** A round 2000 is more often an amount. */
function isYear(number: number, mentionsDates: boolean): boolean {
  return Number.isInteger(number) && YEAR.test(String(number)) && (mentionsDates || number % 100 !== 0);
}

/** Seconds or milliseconds since 1970, from 2004 to 2096. */
function isEpoch(number: number): boolean {
  return [number, number / 1000].some((seconds) => seconds > 1.1e9 && seconds < 4e9);
}
