import { stringify } from "csv-stringify/sync";
import type { Cell, Table } from "./table.js";

/** Excel spills the rest of a longer cell into a new row, where it could start a formula. */
const EXCEL_CELL_LIMIT = 32_767;
const NEGATIVE_NUMBER = /^-\d+(\.\d+)?(E[+-]?\d+)?$/i;
const FORMULA_START = /^(?:[\t\r\n]|[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠])/u;
const TIME_WITH_MILLISECONDS = /^(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d\.\d{3})$/;

/** UTF-8 with a byte order mark, without which Excel guesses a local code page. */
export function toCsv(table: Table): Buffer {
  return Buffer.from(`\uFEFF${csvLines([table.columns, ...table.rows])}`);
}

export function csvLines(rows: Cell[][]): string {
  return stringify(
    rows.map((row) => row.map(fieldOf)),
    {
      record_delimiter: "windows",
      // Excel also splits on these in some regions. A lone empty field would be a blank line, which readers skip.
      quoted_match: /[\r\n;\t]/,
      quoted_empty: rows[0]?.length === 1 || undefined,
    },
  );
}

function fieldOf(cell: Cell): string {
  if (typeof cell !== "string") return String(cell ?? "");
  // Decimals are text, so csv-stringify's own escaping would put an apostrophe before -12.50.
  const inert = FORMULA_START.test(cell) && !NEGATIVE_NUMBER.test(cell) ? `'${cell}` : cell;
  // Excel shows only the minutes and seconds of such a time, unless it is in ISO form.
  if (inert.length <= EXCEL_CELL_LIMIT) return inert.replace(TIME_WITH_MILLISECONDS, "$1T$2");
  const notice = `… [cut from ${cell.length} characters]`;
  return inert.slice(0, EXCEL_CELL_LIMIT - notice.length) + notice;
}
