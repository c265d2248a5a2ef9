import { CsvError, type Options, parse } from "csv-parse/sync";
import type { AttachedList } from "../tools/attached-list.js";
import { commonest, HEAD_ROWS } from "./header.js";
import { listOf, MAX_COLUMNS, MAX_LIST_ROWS, tooManyColumns, tooManyRows, unreadable } from "./list.js";

/** Where two fit equally, the earlier wins: commas are also common inside values. */
export const DELIMITERS = ["\t", ";", ",", "|"];
/** No text has it, so each line is one cell. */
const NO_DELIMITER = "\0";
/** A spreadsheet may end in a million of these, which would take the CSV library many seconds. */
const EMPTY_ROWS = /[\r\n][\s,;|]{6,}[\r\n]/g;
const HEAD_CHARS = 100_000;
const AS_PEOPLE_SAVE: Options = {
  record_delimiter: ["\r\n", "\n", "\r"],
  relax_column_count: true,
  relax_quotes: true,
  ltrim: true,
};

/** Reads a CSV or TSV file. */
export function csvList(name: string, content: Uint8Array): AttachedList {
  const text = decoded(name, content).trimEnd();
  // A table that was copied out of a chat may still be in its code block.
  return parseList(name, text.startsWith("```") ? text.replace(/^```\w*/, "").replace(/```$/, "") : text);
}

export function parseList(name: string, text: string): AttachedList {
  // Excel reads the delimiter from a first line such as "sep=;".
  const [hint = "", declared] = /^"?sep=(.)"?(?=[\r\n])/i.exec(text) ?? [];
  const body = text.slice(hint.length).replaceAll(EMPTY_ROWS, "\n\n");
  try {
    return listOf(name, recordsOf(name, body, declared ?? delimiterOf(body)));
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const cause =
      error.code === "CSV_QUOTE_NOT_CLOSED" ? "a quote is never closed" : "its quotes are unbalanced";
    throw unreadable(name, `${cause}, in row ${Number(error.records) + 1}`);
  }
}

function decoded(name: string, content: Uint8Array): string {
  const remedy = 'save it as "CSV UTF-8"';
  if (content.includes(0)) throw unreadable(name, `it is UTF-16, or not text at all; ${remedy}`);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(content);
  } catch {
    throw unreadable(name, `it is not UTF-8 text; ${remedy}`);
  }
}

function recordsOf(name: string, text: string, delimiter: string): string[][] {
  let rows = 0;
  const keep = (record: string[]): string[] | null => {
    if (record.length > MAX_COLUMNS) throw tooManyColumns(name);
    const isEmpty = !record.some((cell) => cell.trim());
    if (!isEmpty && ++rows > MAX_LIST_ROWS + HEAD_ROWS) throw tooManyRows(name);
    // Empty rows matter only near the top, where they set a title apart.
    return isEmpty && rows > HEAD_ROWS ? null : record;
  };
  return parse(text, { ...AS_PEOPLE_SAVE, delimiter, on_record: keep });
}

/** The one that splits the most of the first rows into the same number of cells. */
function delimiterOf(text: string): string {
  const head = { ...AS_PEOPLE_SAVE, to: HEAD_ROWS, skip_empty_lines: true, skip_records_with_error: true };
  const fits = DELIMITERS.map((delimiter) => {
    const widths = parse(text.slice(0, HEAD_CHARS), { ...head, delimiter }).map((record) => record.length);
    const split = widths.filter((width) => width > 1);
    const usual = commonest(split);
    const isInsideValues = split.length * 2 < widths.length && widths[0] === 1;
    return { delimiter, rows: isInsideValues ? 0 : split.filter((width) => width === usual).length };
  });
  const best = fits.reduce((a, b) => (b.rows > a.rows ? b : a));
  return best.rows > 0 ? best.delimiter : NO_DELIMITER;
}
