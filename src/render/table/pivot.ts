import { isDeepStrictEqual } from "node:util";
import { type Column, columnsOf, withWholePeriods } from "./columns.js";
import { firstDayOf } from "./period.js";
import type { Cell, Table } from "./table.js";

const MIN_ROWS = 6;
const MAX_DOWN = 100;
const MAX_ACROSS = 12;
/** A year, a month, a day, a second key and the figure. */
const MAX_COLUMNS = 5;

const { compare } = new Intl.Collator("en", { numeric: true });

/** One figure by two keys, such as revenue by month and plan. The keys hold each of their values once. */
export interface Pivot {
  down: Column;
  across: Column;
  figure: Column;
  /** For each place down and across, its row in `figure`, if it has one. */
  rows: (number | undefined)[][];
}

/** `table` must hold every row of the result: a row that was cut would look like one that does not exist. */
export function pivotOf(table: Table): Pivot | undefined {
  const { length } = table.rows;
  if (length < MIN_ROWS || length > MAX_DOWN * MAX_ACROSS || table.columns.length > MAX_COLUMNS)
    return undefined;
  const columns = withWholePeriods(columnsOf(table));
  const figure = columns.find(({ isKey }) => !isKey);
  const keys = columns.filter(({ isKey }) => isKey);
  if (!figure?.isNumeric || columns.length !== 3) return undefined;

  // Time reads downwards, and so does the longer of two other keys.
  const [down, across] = keys
    .map((column) => ({ column, values: valuesOf(column, figure), isTime: isTime(column) }))
    .sort((a, b) => Number(b.isTime) - Number(a.isTime) || b.values.length - a.values.length);
  if (!down || !across) return undefined;
  const [height, width] = [down.values.length, across.values.length];
  if (height < 2 || height > MAX_DOWN || width < 2 || width > MAX_ACROSS) return undefined;
  const isFull = length === height * width;
  // A grid that is mostly holes reads worse than its rows, and a ranking would lose its order.
  if (length <= (height * width) / 2 || (!isFull && isRanking(figure.cells))) return undefined;

  const rows = down.values.map((): Pivot["rows"][number] => across.values.map(() => undefined));
  for (const row of figure.cells.keys()) {
    const line = rows[down.values.indexOf(down.column.cells[row] ?? null)] ?? [];
    const place = across.values.indexOf(across.column.cells[row] ?? null);
    if (line[place] !== undefined) return undefined;
    line[place] = row;
  }
  const links = down.values.map(
    (value) => down.column.kind.links?.[down.column.cells.indexOf(value)] ?? null,
  );
  return {
    down: { ...down.column, cells: down.values, kind: { ...down.column.kind, links } },
    across: { ...across.column, cells: across.values },
    figure,
    rows,
  };
}

function isTime({ cells, kind }: Column): boolean {
  return (
    kind.grain !== undefined || cells.every((cell) => cell === null || firstDayOf(String(cell), undefined))
  );
}

/** A key that the query sorted keeps its order. Otherwise time runs forwards, and the largest come first. */
function valuesOf(column: Column, figure: Column): Cell[] {
  const sizes = new Map<Cell, number>();
  for (const [row, cell] of column.cells.entries())
    sizes.set(cell, (sizes.get(cell) ?? 0) + (Number(figure.cells[row]) || 0));
  const values = [...sizes.keys()];
  const sorted = values.toSorted((a, b) => compare(String(a), String(b)));
  if (isDeepStrictEqual(values, sorted) || isDeepStrictEqual(values, sorted.toReversed())) return values;
  return isTime(column) ? sorted : values.toSorted((a, b) => (sizes.get(b) ?? 0) - (sizes.get(a) ?? 0));
}

/** Whether the figures fall from the first row to the last. */
export function isRanking(cells: Cell[]): boolean {
  const numbers = cells.map(Number);
  return (
    numbers[0] !== numbers.at(-1) && numbers.every((number, row) => number <= (numbers[row - 1] ?? number))
  );
}
