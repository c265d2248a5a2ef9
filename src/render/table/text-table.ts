import { createRequire } from "node:module";
import type { Cell, Table } from "./table.js";

const require = createRequire(import.meta.url);
let widthOf: ((text: string) => number) | undefined;

/** The library is slow to load, so start-up does not wait for it. */
function stringWidth(text: string): number {
  widthOf ??= (require("string-width") as typeof import("string-width")).default;
  return widthOf(text);
}

const GAP = "  ";
const ELLIPSIS = "…";
/** Text is not squeezed below this to make room for one more column. A time, or a day marked as partial, fits. */
const NARROWEST_TEXT = 20;
const LONGEST_ID = 36;
/** Combining marks take no width, so a cell's length needs a limit of its own. */
const MAX_UNITS_PER_COLUMN = 8;

const ANSI_SEQUENCE = /\p{Cc}(?<![\t-\r])\[[\d;?]{0,32}[A-Za-z]/gu;
const LINE_BREAKS = /[\t-\r\u0085\u2028\u2029]+/g;
const graphemes = new Intl.Segmenter();

export interface AlignedLines {
  /** The heading and the rule under it. */
  header: string[];
  /** One line for each row. */
  rows: string[];
  /** Whether a cell was shortened. */
  clipped: boolean;
  /** The headings of the columns that were left out. */
  dropped: string[];
}

/** A cell as one line that can neither drive a terminal nor reorder its neighbours. */
export function cellText(cell: Cell): string {
  if (typeof cell === "number") return numberText(cell);
  return String(cell)
    .replaceAll(ANSI_SEQUENCE, "")
    .replaceAll(LINE_BREAKS, " ")
    .replaceAll(/\p{Bidi_Control}/gu, "")
    .replaceAll(/\p{Cc}/gu, "\uFFFD")
    .toWellFormed();
}

/** Fifteen digits are all that a double is sure of: the rest is the noise in 0.1 + 0.2. */
function numberText(value: number): string {
  return String(Math.abs(value) < 1e14 ? Number(value.toPrecision(15)) : value);
}

/** Numbers are never shortened, since half a number is a wrong one. Their column is left out instead. */
export function alignedLines(
  table: Table & { ids?: number[] },
  { maxCellWidth = 40, maxLineWidth = Infinity }: { maxCellWidth?: number; maxLineWidth?: number } = {},
): AlignedLines {
  const all = table.columns.map((_, index) => measure(table, index, maxCellWidth));
  const { kept, dropped } = keptColumns(
    table,
    (indexes) =>
      indexes.reduce((sum, at) => sum + (all[at]?.narrowest ?? 0) + GAP.length, -GAP.length) <= maxLineWidth,
  );
  const columns = kept.flatMap((index) => all[index] ?? []);
  squeeze(columns, maxLineWidth);

  let clipped = false;
  const lineAt = (line: number): string =>
    columns
      .map(({ texts, width, alignRight }) => {
        const whole = texts[line] ?? "";
        const text = shorten(whole, width);
        clipped ||= text !== whole;
        const padding = " ".repeat(Math.max(0, width - stringWidth(text)));
        return alignRight ? padding + text : text + padding;
      })
      .join(GAP)
      .trimEnd();
  const header = [lineAt(0), columns.map(({ width }) => "-".repeat(width)).join(GAP)];
  const rows = table.rows.map((_, row) => lineAt(row + 1));
  return { header, rows, clipped, dropped };
}

/** Leaves out columns until the rest fit: ids first, then from the right. One column always stays. */
export function keptColumns(
  { columns, ids = [] }: { columns: string[]; ids?: number[] },
  fits: (kept: number[]) => boolean,
): { kept: number[]; dropped: string[] } {
  let kept = [...columns.keys()];
  while (kept.length > 1 && !fits(kept)) {
    const leaving = ids.findLast((index) => kept.includes(index)) ?? kept.at(-1);
    kept = kept.filter((index) => index !== leaving);
  }
  return { kept, dropped: columns.filter((_, index) => !kept.includes(index)) };
}

interface TextColumn {
  /** The heading, then the cells. */
  texts: string[];
  alignRight: boolean;
  width: number;
  narrowest: number;
}

function measure(table: Table & { ids?: number[] }, index: number, maxCellWidth: number): TextColumn {
  const alignRight = table.numeric[index] ?? false;
  const cells = [table.columns[index] ?? "", ...table.rows.map((row) => row[index] ?? null)];
  const texts = cells.map(cellText);
  let widestText = 1;
  let widestNumber = 0;
  for (const [line, text] of texts.entries()) {
    const width = stringWidth(text.slice(0, maxCellWidth * MAX_UNITS_PER_COLUMN));
    if (isNumber(cells[line], alignRight && line > 0)) widestNumber = Math.max(widestNumber, width);
    else widestText = Math.max(widestText, Math.min(width, maxCellWidth));
  }
  // Half an id finds nothing.
  const narrowestText = table.ids?.includes(index) ? LONGEST_ID : NARROWEST_TEXT;
  return {
    texts,
    alignRight,
    width: Math.max(widestNumber, widestText),
    narrowest: Math.max(widestNumber, Math.min(widestText, narrowestText)),
  };
}

/** Formatted numbers, decimals and large integers are text, the longest of them 42 characters. */
function isNumber(cell: Cell | undefined, inNumericColumn: boolean): boolean {
  return typeof cell === "number" || (inNumericColumn && typeof cell === "string" && cell.length <= 42);
}

/** Narrows the widest text until the line fits. */
function squeeze(columns: TextColumn[], maxLineWidth: number): void {
  const lineWidth = columns.reduce((sum, { width }) => sum + width + GAP.length, -GAP.length);
  for (let excess = lineWidth - maxLineWidth; excess > 0; excess--) {
    const roomy = columns.filter(({ width, narrowest }) => width > narrowest);
    const widest = roomy.toSorted((a, b) => b.width - a.width)[0] ?? columns[0];
    if (widest && widest.width > 1) widest.width--;
  }
}

/** At most `width` columns wide, ending in an ellipsis if anything was cut. */
export function shorten(text: string, width: number): string {
  const maxLength = width * MAX_UNITS_PER_COLUMN;
  if (text.length <= maxLength && stringWidth(text) <= width) return text;
  let kept = "";
  let room = width - ELLIPSIS.length;
  for (const { segment } of graphemes.segment(text.slice(0, maxLength + 1))) {
    room -= stringWidth(segment);
    if (room < 0 || kept.length + segment.length >= maxLength) break;
    kept += segment;
  }
  return kept + ELLIPSIS;
}
