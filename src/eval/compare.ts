import type { Cell, Table } from "../render/table/table.js";

/** Sums and averages of doubles differ in their last digits with the order of addition. */
const SIGNIFICANT_DIGITS = 9;

/** Whether two results hold the same values, whatever their columns are called and however those are ordered. */
export function haveSameValues(expected: Table, actual: Table, ordered: boolean): boolean {
  const [wanted, got] = [expected, actual].map((table) => {
    const rows = valuesOf(table);
    // A count of nothing is 0 from `count`, and no row from `$count`.
    return rows.join() === "[0]" ? "" : (ordered ? rows : rows.sort()).join("\n");
  });
  return wanted === got;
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
