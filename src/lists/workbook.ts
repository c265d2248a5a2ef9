import { Unzip, UnzipInflate, zipSync } from "fflate";
import readWorkbook from "read-excel-file/universal";
import { MangoError } from "../base/errors.js";
import type { AttachedList } from "../tools/attached-list.js";
import {
  listOf,
  MAX_COLUMNS,
  MAX_LIST_ROWS,
  refuseLargeList,
  tooManyColumns,
  tooManyRows,
  unreadable,
} from "./list.js";

/** A list takes about ten times the room as a sheet's XML that it takes as CSV. */
const MAX_UNPACKED_MB = 50;
/** Deflate packs at most a thousand bytes into one, which bounds what a slice can add. */
const SLICE_BYTES = 8192;

/** The first visible sheet of an .xlsx file that holds anything. */
export async function workbookList(name: string, content: Uint8Array): Promise<AttachedList> {
  const sheets = await sheetsOf(name, content).catch((error: unknown) => {
    throw error instanceof MangoError ? error : unreadable(name, "it is damaged, or is no .xlsx workbook");
  });
  const filled = sheets.filter(({ data }) => data.length > 0);
  const cells = (filled[0]?.data ?? []).map((row) => row.map(textOf));
  // One long text can stand in every cell, at no cost to the file.
  const size = cells.reduce((sum, row) => row.reduce((more, cell) => more + cell.length, sum), 0);
  refuseLargeList(name, size);
  return { ...listOf(name, cells), sheets: filled.map(({ sheet }) => sheet) };
}

async function sheetsOf(name: string, content: Uint8Array): Promise<{ sheet: string; data: unknown[][] }[]> {
  // The library would unpack without limit, so it gets an archive of what has been measured.
  return readWorkbook(zipSync(unpacked(name, content), { level: 0 }).buffer, { parseNumber: shownNumber });
}

/** Counts the bytes as they come, since an archive can lie about its sizes. */
function unpacked(name: string, content: Uint8Array): Record<string, Uint8Array> {
  const parts = new Map<string, Uint8Array[]>();
  let bytes = 0;
  const archive = new Unzip((part) => {
    if (!/\.(?:xml|rels)$/.test(part.name)) return;
    const chunks: Uint8Array[] = [];
    parts.set(part.name, chunks);
    part.ondata = (error, chunk) => {
      if (error) throw error;
      if ((bytes += chunk.length) > MAX_UNPACKED_MB * 2 ** 20)
        throw unreadable(name, `it unpacks to over ${MAX_UNPACKED_MB} MB; copy the list into a new file`);
      chunks.push(chunk);
    };
    part.start();
  });
  archive.register(UnzipInflate);
  for (let at = 0; at < content.length; at += SLICE_BYTES)
    archive.push(content.subarray(at, at + SLICE_BYTES), at + SLICE_BYTES >= content.length);
  return Object.fromEntries(
    [...parts].map(([path, chunks]) => [path, readable(name, Buffer.concat(chunks).toString())]),
  );
}

/** The library would read hidden sheets too, and fill in every empty cell up to the furthest value. */
function readable(name: string, xml: string): Uint8Array {
  let [rows, columns] = [0, 0];
  for (const [, letters = "", row] of xml.matchAll(/\sr="([A-Z]{1,3})(\d+)"[^<>/]*></g)) {
    rows = Math.max(rows, Number(row));
    columns = Math.max(
      columns,
      letters.split("").reduce((sum, letter) => sum * 26 + Number.parseInt(letter, 36) - 9, 0),
    );
  }
  if (rows * columns > MAX_LIST_ROWS * MAX_COLUMNS)
    throw columns > MAX_COLUMNS ? tooManyColumns(name) : tooManyRows(name);
  return Buffer.from(xml.replaceAll(/<(?:\w+:)?sheet\s[^<>]*state="(?:hidden|veryHidden)"[^<>]*\/>/g, ""));
}

/** A sheet shows 15 digits of a fraction, and stores 0.1 as 0.10000000000000001. */
function shownNumber(stored: string): string {
  return /^-?\d+$/.test(stored) ? stored : String(Number(Number(stored).toPrecision(15)));
}

/** A sheet's dates have no zone, and the library gives them as if in UTC. */
function textOf(cell: unknown): string {
  if (!(cell instanceof Date)) return String((cell as string | boolean | null) ?? "");
  const toTheSecond = new Date(Math.round(cell.getTime() / 1000) * 1000);
  return (toTheSecond.toJSON() ?? "").replace(/(?:T00:00:00)?\.000Z$/, "");
}
