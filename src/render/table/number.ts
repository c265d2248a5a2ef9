import { digitlessWordsOf } from "../../english/names.js";
import { DURATIONS } from "../../results/table.js";
import type { Cell, CellKind } from "./table.js";

/** The last word of a name whose whole numbers are not amounts. */
const NAMING_WORD =
  /^(?:id|ids|uid|no|nr|num|number|code|key|ref|sku|ean|upc|isbn|zip|zipcode|postcode|phone|account|acct)$/;
const MARKING_WORD = /^(?:year|yr|port|version|at|ts|timestamp)$/;
const COORDINATE_WORD = /^(?:lat|latitude|lng|lon|longitude)$/;
/** Outside these sizes, the digits are too many to read. */
const [TINY, HUGE] = [1e-9, 1e21];

/** Each unit of a duration, with its length in seconds. */
const TIME_UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

const formatters = new Map<string, Intl.NumberFormat>();

/** Decimals are passed as text, which Intl rounds exactly. */
export function formatted(value: number | string, options: Intl.NumberFormatOptions): string {
  const key = JSON.stringify(options);
  const formatter = formatters.get(key) ?? new Intl.NumberFormat("en-US", options);
  formatters.set(key, formatter);
  return formatter.format(value as number).replaceAll("\u00A0", " ");
}

/** The unit that a format writes beside a number. */
export function unitOf(format: string | undefined): Intl.NumberFormatOptions {
  if (format === "percent") return { style: "percent" };
  return format && /^[A-Z]{3}$/i.test(format) ? { style: "currency", currency: format } : {};
}

/** The seconds in one unit of a format, if it is a duration. */
export function secondsIn(format: string | undefined): number | undefined {
  return TIME_UNITS.toReversed()[DURATIONS.findIndex((unit) => unit === format)]?.[1];
}

/** In its two largest units, as "2 h 5 min". */
function durationText(seconds: number): string {
  if (seconds < 0) return `-${durationText(-seconds)}`;
  if (seconds < 59.95) return `${formatted(seconds, { maximumSignificantDigits: 3 })} s`;
  const unitsOf = (length: number) => TIME_UNITS.slice(TIME_UNITS.findIndex(([, size]) => length >= size));
  const [, [, step] = ["s", 1]] = unitsOf(seconds);
  // Rounding comes first, so that 59 min 59.9 s is 1 h and not 60 min.
  const rounded = Math.round(seconds / step) * step;
  const [[large, size] = ["s", 1], [small, smallSize] = ["s", 1]] = unitsOf(rounded);
  const rest = (rounded % size) / smallSize;
  return `${formatted(Math.floor(rounded / size), {})} ${large}${rest > 0 ? ` ${rest} ${small}` : ""}`;
}

/** `format` is a currency code, a duration, "percent", "integer" or "decimal". A small number keeps its digits. */
export function amountText(value: number | string, format: string): string {
  const unit = unitOf(format);
  const size = Math.abs(Number(value)) * (format === "percent" ? 100 : 1);
  if (!Number.isFinite(size)) return String(value);
  const seconds = secondsIn(format);
  if (seconds && size === 0) return `0 ${TIME_UNITS.find(([, length]) => length === seconds)?.[0]}`;
  if (seconds && size < HUGE) return durationText(Number(value) * seconds);
  if (size === 0) return formatted(0, { ...unit, ...decimalsOf(format, size) });
  if (size < TINY || size >= HUGE)
    return formatted(value, { ...unit, notation: "scientific", maximumSignificantDigits: 3 });
  if (size >= 1) return formatted(value, { ...unit, ...decimalsOf(format, size) });
  const short = formatted(value, { ...unit, maximumSignificantDigits: 3 });
  const usual = formatted(value, { ...unit, ...decimalsOf(format, size) });
  const isCents = unit.style === "currency" && size >= 0.1 && /[1-9]/.test(usual);
  return isCents || usual.startsWith(short) ? usual : short;
}

function decimalsOf(format: string, size: number): Intl.NumberFormatOptions {
  // An uptime of 99.99% must not read as 100%.
  if (format === "percent") return { maximumFractionDigits: size > 99.9 && size < 100 ? 4 : 1 };
  if (format === "integer") return { maximumFractionDigits: 0 };
  return unitOf(format).currency ? {} : { minimumFractionDigits: 2, maximumFractionDigits: 2 };
}

/** How to write a column's numbers. Undefined for years, ids and the like, which stay as they are. */
export function formatOf(name: string, kind: CellKind, numbers: Cell[]): string | undefined {
  if (isId(name, kind, numbers) || kind.labels) return undefined;
  if (kind.format) return kind.format;
  if (!numbers.every(isWhole)) return isNamedAs(COORDINATE_WORD, name, kind) ? undefined : "decimal";
  // A figure with a heading is a metric's, so it is no year.
  if (kind.role === "total" || (kind.role === "figure" && (kind.heading ?? kind.currencyIn)))
    return "integer";
  const mayBeYears = numbers.every((cell) => Number(cell) >= 1000 && Number(cell) < 2200);
  return kind.role === "key" || mayBeYears || isNamedAs(MARKING_WORD, name, kind) ? undefined : "integer";
}

/** A decimal is judged by its text, since a double may have no room for its fraction. */
function isWhole(cell: Cell): boolean {
  return typeof cell === "number" ? Number.isInteger(cell) : !/\.|E-/.test(String(cell));
}

/** Whether a column's values only identify something. */
export function isId(name: string, kind: CellKind, numbers: Cell[]): boolean {
  const { format, role, holds, labels, grain } = kind;
  if (labels || grain || role === "total") return format === "id";
  if (format) return format === "id";
  if (holds === "ids") return true;
  // A group's `_id` is whatever was grouped by, such as a country.
  return !(name === "_id" && role === "key") && isNamedAs(NAMING_WORD, name, kind) && numbers.every(isWhole);
}

/** A value that the query only renamed is also judged by its stored name. */
function isNamedAs(words: RegExp, name: string, { storedAs = name }: CellKind): boolean {
  return words.test(lastWord(name)) || words.test(lastWord(storedAs));
}

export function lastWord(name: string): string {
  const words = digitlessWordsOf(name.slice(-60));
  // "Revenue per account" is about revenue.
  return words.at(words.at(-2) === "per" ? -3 : -1) ?? "";
}

/** Such as "▲ 12.5%". A rate changes by points, and a change from zero or below has no percentage. */
export function changeText(before: number, after: number, format: string): string {
  const change = Math.abs(after - before);
  // Sums of doubles differ in their last digits with the order of adding.
  if (change <= Math.abs(before) * 1e-12) return "no change";
  const arrow = after > before ? "▲" : "▼";
  if (format === "percent") return `${arrow} ${amountText(change, format).replace("%", " points")}`;
  if (before <= 0) return `${arrow} ${amountText(change, format)}`;
  const share = change / before;
  return `${arrow} ${amountText(share < 0.01 ? Number(share.toPrecision(1)) : share, "percent")}`;
}

/** Such as "ahead by $1,200.00". Null where there is no target. */
export function paceText(actual: Cell, expected: Cell, format = "decimal"): string | null {
  if (actual === null || expected === null) return null;
  const lead = Number(actual) - Number(expected);
  const size = amountText(Math.abs(lead), format);
  const isLevel = Math.abs(lead) <= Math.abs(Number(expected)) * 1e-9;
  return isLevel
    ? "on target"
    : `${lead > 0 ? "ahead" : "behind"} by ${format === "percent" ? size.replace("%", " points") : size}`;
}
