import { MangoError } from "../base/errors.js";
import type { AttachedList } from "../tools/attached-list.js";
import { findHeader, shapeOf } from "./header.js";

const MAX_LIST_MB = 5;
export const MAX_LIST_BYTES = MAX_LIST_MB * 2 ** 20;
export const MAX_LIST_ROWS = 20_000;
export const MAX_COLUMNS = 500;

/** A list from rows of cells as people lay them out: with a title, empty rows, and spaces around values. */
export function listOf(name: string, cells: string[][]): AttachedList {
  const lines = cells.map(tidied);
  const { header = [], firstRow } = findHeader(lines);
  const headerText = header.join("\n");
  // Exports that were joined together repeat their header.
  const rows = lines.slice(firstRow).filter((row) => row.length > 0 && row.join("\n") !== headerText);
  if (endsInTotal(rows)) rows.pop();
  if (rows.length === 0) throw unreadable(name, "it has no rows");
  if (rows.length > MAX_LIST_ROWS) throw tooManyRows(name);

  const width = rows.reduce((widest, row) => Math.max(widest, row.length), header.length);
  if (width > MAX_COLUMNS) throw tooManyColumns(name);
  const used = [...Array.from({ length: width }).keys()].filter(
    (column) => header[column] || rows.some((row) => row[column]),
  );
  return {
    name,
    columns: distinct(
      used.map((column, at) => header[column]?.replaceAll(/\s+/g, " ") || `Column ${at + 1}`),
    ),
    rows: rows.map((row) => used.map((column) => row[column] ?? "")),
  };
}

export function unreadable(name: string, cause: string): MangoError {
  return new MangoError(`I cannot read ${name}: ${cause}.`);
}

export function refuseLargeList(name: string, bytes: number): void {
  if (bytes > MAX_LIST_BYTES)
    throw unreadable(name, `it is over ${MAX_LIST_MB} MB; remove the columns that I do not need`);
}

export function tooManyRows(name: string): MangoError {
  return unreadable(name, `it has over ${MAX_LIST_ROWS.toLocaleString("en-US")} rows; split it up`);
}

export function tooManyColumns(name: string): MangoError {
  return unreadable(name, `it has over ${MAX_COLUMNS} columns`);
}

/** Among names, "Total" could be a company's. It is none among addresses or ids, or where its row lacks one. */
function endsInTotal(rows: string[][]): boolean {
  const [above = [], last = []] = rows.slice(-2);
  const lacksValue = above.some((cell, at) => (at === 0 || !last[at]) && shapeOf(cell) !== "words");
  return /^(?:(?:grand )?totals?|sum):?$/i.test(last[0] ?? "") && lacksValue;
}

/** Without the empty cells at its end, so that an empty row has no cells. */
function tidied(row: string[]): string[] {
  const cells = row.map((cell) =>
    cell
      // The CSV library leaves the quotes on a value that is followed by spaces.
      .replace(/^"(.*)"\s+$/s, "$1")
      .replaceAll(/[\u200B\uFEFF]/g, "")
      .trim()
      // Exports write ="007" to stop a spreadsheet from dropping the zeros.
      .replace(/^="(.*)"$/, "$1"),
  );
  return cells.slice(0, cells.findLastIndex(Boolean) + 1);
}

/** A column is asked for by name, so a second "Email" becomes "Email 2". */
function distinct(names: string[]): string[] {
  const taken = new Set<string>();
  return names.map((name) => {
    let free = name;
    for (let copy = 2; taken.has(free.toLowerCase()); copy++) free = `${name} ${copy}`;
    taken.add(free.toLowerCase());
    return free;
  });
}
