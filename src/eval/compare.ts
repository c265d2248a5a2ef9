import type { Cell, Table } from "../render/table/table.js";

/** Sums and averages of doubles differ in their last digits with the order of addition. */
const SIGNIFICANT_DIGITS = 9;
/** The search for matching columns grows quickly with their number. */
const MOST_COLUMNS = 8;

/** Whether two results hold the same values, whatever their columns are called and however those are ordered. */
export function haveSameValues(expected: Table, actual: Table, ordered: boolean): boolean {
  const [wanted, got] = [expected, actual].map((table) => {
    const rows = valuesOf(table);
    // A count of nothing is 0 from `count`, and no row from `$count`.
    return rows.join() === "[0]" ? "" : (ordered ? rows : rows.sort()).join("\n");
  });
  return wanted === got;
}

/** Whether the actual result holds the expected values, but among further columns, or rounded. */
export function isNearMiss(expected: Table, actual: Table, ordered: boolean): boolean {
  if (expected.rows.length === 0 || expected.rows.length !== actual.rows.length) return false;
  const choose = (chosen: number[]): boolean => {
    if (chosen.length === expected.columns.length) return true;
    // Each column that is added must leave the rows still alike, so that a wrong choice ends at once.
    return actual.columns.some(
      (_, column) =>
        !chosen.includes(column) &&
        areAlike(expected, actual, [...chosen, column], ordered) &&
        choose([...chosen, column]),
    );
  };
  return expected.columns.length <= MOST_COLUMNS && choose([]);
}

/** Compares the first of the expected columns with the chosen actual ones. */
function areAlike(expected: Table, actual: Table, chosen: number[], ordered: boolean): boolean {
  const decimals = chosen.map((column, at) => Math.min(decimalsOf(expected, at), decimalsOf(actual, column)));
  const [wanted, got] = [
    { table: expected, columns: [...chosen.keys()] },
    { table: actual, columns: chosen },
  ].map(({ table, columns }) => {
    const rows = table.rows.map((row) =>
      JSON.stringify(
        columns.map((column, at) =>
          table.numeric[column] && row[column] !== null
            ? Number(Number(row[column]).toFixed(decimals[at]))
            : row[column],
        ),
      ),
    );
    return (ordered ? rows : rows.sort()).join("\n");
  });
  return wanted === got;
}

function decimalsOf({ rows, numeric }: Table, column: number): number {
  if (!numeric[column]) return 0;
  const most = rows.reduce(
    (count, row) => Math.max(count, String(Number(row[column])).split(".")[1]?.length ?? 0),
    0,
  );
  return Math.min(most, SIGNIFICANT_DIGITS);
}

function valuesOf({ rows, numeric }: Table): string[] {
  return rows.map((row) => {
    const values = row.flatMap((cell, column) => (cell === null ? [] : [valueOf(cell, numeric[column])]));
    return `[${values.sort().join()}]`;
  });
}

function valueOf(cell: Cell, isNumeric: boolean | undefined): string {
  if (typeof cell !== "number" && !isNumeric) return JSON.stringify(cell);
  const number = Number(cell);
  if (!Number.isInteger(number)) return String(Number(number.toPrecision(SIGNIFICANT_DIGITS)));
  return String(Number.isSafeInteger(number) ? number : cell);
}
