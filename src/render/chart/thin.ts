import type { Series } from "../plot/plot.js";

/** About as many as the picture has points across, and down. */
const COLUMNS = 400;
const ROWS = 200;

/** The places of a line that can be seen: in each column its ends, its peaks and a break, so no spike is lost. */
export function thinnedLine(positions: number[], values: Series["values"]): number[] {
  if (positions.length <= COLUMNS * 2) return [...positions.keys()];
  const columnOf = gridOf(positions, COLUMNS);
  const columns = new Map<
    number,
    { first: number; last: number; low?: number; high?: number; gap?: number }
  >();
  for (const [at, value] of values.entries()) {
    const key = columnOf(positions[at] ?? 0);
    const column = columns.get(key) ?? { first: at, last: at };
    columns.set(key, column);
    column.last = at;
    if (value === null) column.gap ??= at;
    else {
      if (value < (values[column.low ?? -1] ?? Infinity)) column.low = at;
      if (value > (values[column.high ?? -1] ?? -Infinity)) column.high = at;
    }
  }
  return [...columns.values()].flatMap((column) => [...new Set(Object.values(column))].sort((a, b) => a - b));
}

/** The places of a scatter, but for those that another point covers. */
export function thinnedScatter(positions: number[], values: Series["values"]): number[] {
  const [columnOf, rowOf] = [
    gridOf(positions, COLUMNS),
    gridOf(
      values.filter((value) => value !== null),
      ROWS,
    ),
  ];
  const cells = values.flatMap((value, at): [string, number][] =>
    value === null ? [] : [[`${columnOf(positions[at] ?? 0)} ${rowOf(value)}`, at]],
  );
  return [...new Map(cells).values()];
}

function gridOf(numbers: number[], cells: number): (number: number) => number {
  const min = numbers.reduce((a, b) => Math.min(a, b), Infinity);
  const max = numbers.reduce((a, b) => Math.max(a, b), -Infinity);
  return (number) => Math.floor(((number - min) / (max - min || 1)) * cells);
}
