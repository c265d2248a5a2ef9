import { storedInstant } from "../../time/text-dates.js";
import type { Grain } from "../../time/units.js";
import { wallClockOf, withoutZeroTime } from "./cell.js";
import { amountText, formatOf, isId, lastWord } from "./number.js";
import { firstDayOf, periodText, twoDigits } from "./period.js";
import type { Cell, CellKind, Table } from "./table.js";
import { cellText } from "./text-table.js";

/** In place of a figure that is missing, and of a group's missing key. */
export const [NO_VALUE, NO_KEY] = ["—", "(none)"];

const MILLISECONDS = /(?<=\b\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)\.\d{3}(?!\d)/g;
const WALL_TIME = /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}$/;

/** A column as a reader meets it, in a table or a chart. */
export interface Column {
  name: string;
  heading: string;
  kind: CellKind;
  /** Exact, except that Unix times and dates in a declared format have become dates. */
  cells: Cell[];
  isNumeric: boolean;
  /** Whether it tells rows apart, rather than measures them. */
  isKey: boolean;
  isId: boolean;
  /** How its numbers are written. Undefined if they stay as they are. */
  format: string | undefined;
  /** For each row, its own format, where the rows differ in it. */
  formats?: (string | undefined)[];
}

export function columnOf(table: Table, index: number): Column {
  const name = table.columns[index] ?? "";
  const { kind, formats } = withCurrency(table.kinds?.[index] ?? {}, table);
  const stored = table.rows.map((row) => row[index] ?? null);
  const isEncodedTime = kind.stored !== undefined && kind.stored !== "utc_day";
  const cells = withoutMilliseconds(isEncodedTime ? asDates(stored, kind, table.timeZone) : stored);
  const isNumeric = (table.numeric[index] ?? false) && !isEncodedTime && !kind.labels;
  const numbers = cells.filter((cell) => typeof cell === "number" || (isNumeric && cell !== null));
  return {
    name,
    heading: cellText(kind.heading ?? headingOf(name, kind)),
    kind,
    cells,
    isNumeric,
    isKey: kind.role ? kind.role === "key" : !isNumeric || name.startsWith("_id"),
    isId: isId(name, kind, numbers),
    format: formatOf(name, kind, numbers),
    formats,
  };
}

/** One currency in every row is the column's format. Amounts in several do not add up. */
function withCurrency(kind: CellKind, { columns, rows }: Table): Pick<Column, "kind" | "formats"> {
  const at = kind.currencyIn === undefined ? -1 : columns.indexOf(kind.currencyIn);
  if (at < 0) return { kind };
  const formats = rows.map((row) => /^[A-Z]{3}$/.exec(String(row[at]).toUpperCase())?.[0]);
  if (new Set(formats).size <= 1) return { kind: { ...kind, format: formats[0] } };
  return { kind: { ...kind, role: "figure", format: undefined }, formats };
}

function headingOf(name: string, { role, grain }: CellKind): string {
  if (name === "_id") return grain ?? (role === "key" ? "group" : "id");
  return name
    .replace(/^_id\./, "")
    .replace(/\._id\./, ".")
    .replace(/\._id$/, ".id");
}

function asDates(cells: Cell[], { stored }: CellKind, timeZone = "UTC"): Cell[] {
  const clock = wallClockOf(timeZone);
  return cells.map((cell) => {
    const instant = storedInstant(cell, stored, timeZone);
    return instant === undefined ? cell : instant && clock(instant);
  });
}

function withoutMilliseconds(cells: Cell[]): Cell[] {
  const isTime = (cell: Cell): cell is string => typeof cell === "string" && WALL_TIME.test(cell);
  const times = withoutZeroTime(cells.filter(isTime).map((time) => `${time.slice(0, -3)}000`));
  let next = 0;
  return cells.map((cell) => (isTime(cell) ? (times[next++] ?? null) : cell));
}

/** Each of a column's cells as one line for people. */
export function textsOf({ cells, kind, isNumeric, isKey, ...column }: Column): string[] {
  const labels = new Map(kind.labels);
  const labelled = (text: string): string => labels.get(text) ?? text;
  return cells.map((cell, row) => {
    const format = column.formats?.[row] ?? column.format;
    if (cell === null) return labels.get("null") ?? (isKey && kind.role ? NO_KEY : NO_VALUE);
    if (labels.has(String(cell))) return cellText(labelled(String(cell)));
    if (typeof cell === "boolean") return String(cell);
    if (format && (typeof cell === "number" || isNumeric)) return amountText(cell, format);
    if (typeof cell === "number") return cellText(cell);
    const text = kind.holds === "lists" ? listText(cell, labelled) : periodText(cell, kind.grain);
    return cellText(text.replaceAll(MILLISECONDS, ""));
  });
}

function listText(cell: string, labelled: (code: string) => string): string {
  if (!/^[[{]/.test(cell)) return cell.split(", ").map(labelled).join(", ");
  try {
    return spelledOut(JSON.parse(cell), false);
  } catch {
    // It is text among lists, or a list that was cut to be stored.
    return cell;
  }
}

function spelledOut(value: unknown, isNested: boolean): string {
  if (value === "") return '""';
  if (typeof value !== "object" || value === null) return cellText(value as Cell);
  const items = Array.isArray(value)
    ? value.map((item) => spelledOut(item, Array.isArray(item)))
    : Object.entries(value).map(([key, item]) => `${key}: ${spelledOut(item, true)}`);
  if (items.length === 0) return "(empty)";
  const text = items.join(Array.isArray(value) && items.some((item) => /[,:]/.test(item)) ? "; " : ", ");
  return isNested ? `(${text})` : text;
}

/** For each row, whether its period is unfinished or cut. */
export function partialRows({ cells, kind }: Column): boolean[] {
  const partial = new Set(kind.partial);
  return cells.map(
    (cell) => partial.size > 0 && partial.has(firstDayOf(String(cell), kind.grain) ?? String(cell)),
  );
}

/** A key such as `{year, month}` becomes one column of periods, in the place of its first part. */
export function withWholePeriods(columns: Column[]): Column[] {
  const [year, quarter, month, day] = (["year", "quarter", "month", "day"] as const).map((grain) =>
    columns.find((column) => isPartOfDate(column, grain)),
  );
  const [grain, parts]: [Grain, (Column | undefined)[]] = month
    ? day
      ? ["day", [year, month, day]]
      : ["month", [year, month]]
    : ["quarter", [year, quarter]];
  if (!year || parts.includes(undefined)) return columns;

  const cells = year.cells.map((_, row) => {
    const [first, ...rest] = parts.map((part) => part?.cells[row] ?? null);
    if (first === null || rest.includes(null)) return null;
    return [first, ...rest.map((part) => (grain === "quarter" ? `Q${part}` : twoDigits(Number(part))))].join(
      "-",
    );
  });
  const kind: CellKind = { role: "key", grain, partial: parts.at(-1)?.kind.partial };
  const whole = { ...year, heading: grain, kind, cells, isNumeric: false, format: undefined };
  const first = columns.find((column) => parts.includes(column));
  return columns.flatMap((column) => (column === first ? whole : parts.includes(column) ? [] : column));
}

const RANGES = { year: [1000, 9999], quarter: [1, 4], month: [1, 12], day: [1, 31] } as const;

function isPartOfDate({ name, kind, cells, isKey, isNumeric }: Column, grain: keyof typeof RANGES): boolean {
  const [min, max] = RANGES[grain];
  return (
    isKey &&
    isNumeric &&
    (kind.grain ?? lastWord(name)) === grain &&
    cells.every(
      (cell) => cell === null || (Number.isInteger(cell) && Number(cell) >= min && Number(cell) <= max),
    )
  );
}

export function columnsOf(table: Table): Column[] {
  return table.columns.map((_, index) => columnOf(table, index));
}
