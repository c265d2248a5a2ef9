import { optionOf, originOf } from "./origin.js";
import { at, type Operation, type Shape } from "./shape.js";

export type DatePart =
  | "year"
  | "isoYear"
  | "quarter"
  | "month"
  | "week"
  | "isoWeek"
  | "day"
  | "hour"
  | "minute";

const PART_OPERATORS: Record<string, DatePart | undefined> = {
  $year: "year",
  $isoWeekYear: "isoYear",
  $month: "month",
  $week: "week",
  $isoWeek: "isoWeek",
  $dayOfMonth: "day",
  $dayOfYear: "day",
  $hour: "hour",
  $minute: "minute",
};
const PART_FORMATS: Record<string, DatePart | undefined> = {
  Y: "year",
  G: "isoYear",
  m: "month",
  b: "month",
  B: "month",
  U: "week",
  V: "isoWeek",
  d: "day",
  j: "day",
  H: "hour",
  M: "minute",
};
const BY_LENGTH: DatePart[] = [
  "minute",
  "hour",
  "day",
  "isoWeek",
  "week",
  "month",
  "quarter",
  "isoYear",
  "year",
];
export const WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

/** Operators that read a date in a zone, which is UTC unless they are given one. */
export const IN_A_ZONE =
  /^\$(year|month|week|isoWeek(Year)?|(isoD|d)ayOf\w+|hour|dateTo(String|Parts)|dateTrunc)$/;

/** The parts of a date that the operation takes out as numbers or text. */
export function partsTakenBy(operation: Operation): DatePart[] {
  if (operation.operator !== "$dateToString") return [PART_OPERATORS[operation.operator] ?? []].flat();
  const format = optionOf(operation, "format") ?? "%Y%m%d%H%M";
  const marks = typeof format === "string" ? [...format.matchAll(/%(.)/g)] : [];
  return marks.flatMap(([, letter = ""]) => PART_FORMATS[letter] ?? []);
}

/** The date that a date operator works on. */
export function dateIn(operation: Operation): Shape {
  const [operand = []] = operation.operands;
  return optionOf(operation, "date") === undefined ? operand : at(operand, "date");
}

/** The operation that decides which period a value names: of text made from a truncated date, the truncation. */
export function periodMaker(shape: Shape): Operation | undefined {
  const origin = originOf(shape);
  if (!origin || !unitOf(origin)) return undefined;
  const inner = origin.operator === "$dateToString" ? originOf(dateIn(origin)) : undefined;
  const rank = (operation: Operation): number => BY_LENGTH.indexOf(unitOf(operation) ?? "minute");
  return inner?.operator === "$dateTrunc" && rank(inner) >= rank(origin) ? inner : origin;
}

/** The length of the periods that the operation tells apart. */
export function unitOf(operation: Operation): DatePart | undefined {
  if (operation.operator !== "$dateTrunc") return finestOf(partsTakenBy(operation));
  const isSingle = (optionOf(operation, "binSize") ?? 1) === 1;
  return BY_LENGTH.find((unit) => isSingle && unit === optionOf(operation, "unit"));
}

export function finestOf(parts: (DatePart | undefined)[]): DatePart | undefined {
  return BY_LENGTH.find((part) => parts.includes(part));
}

export function calendarUnit<Part extends DatePart>(part: Part): Exclude<DatePart, "isoWeek" | "isoYear"> {
  return part === "isoWeek" ? "week" : part === "isoYear" ? "year" : part;
}

/** The day on which the operation's weeks start, from 1 for Monday, if it deals in weeks. */
export function weekStartOf(operation: Operation): number | undefined {
  const parts = partsTakenBy(operation);
  if (parts.includes("isoWeek")) return 1;
  if (parts.includes("week")) return 7;
  if (!/^\$date(Trunc|Diff)$/.test(operation.operator) || optionOf(operation, "unit") !== "week")
    return undefined;
  const day = optionOf(operation, "startOfWeek") ?? "sunday";
  return (typeof day === "string" && WEEKDAYS.indexOf(day.slice(0, 3).toLowerCase()) + 1) || undefined;
}

/** Undefined if the zone is itself computed. */
export function zoneOf(operation: Operation): string | undefined {
  const zone = optionOf(operation, "timezone") ?? "UTC";
  if (typeof zone !== "string" || zone.startsWith("$")) return undefined;
  return /^[+-]/.test(zone) ? `UTC${zone.replace(/^(.\d\d):?(\d\d)$/, "$1:$2")}` : zone;
}
