import { type Column, columnsOf, NO_VALUE, partialRows, textsOf, withWholePeriods } from "./columns.js";
import { changeText } from "./number.js";
import { pivotOf } from "./pivot.js";
import type { Table } from "./table.js";

/** A table whose headings and cells are written for people. */
export interface Readable extends Table {
  rows: string[][];
  /** The columns that only identify their rows, which a reader misses least. */
  ids: number[];
}

export interface Field {
  label: string;
  text: string;
  /** How it differs from the earlier period's figure. */
  change?: string;
}

export function readableRows(table: Table): Readable {
  const all = readableColumns(table);
  const columns = all.flatMap((column) => {
    const later = all.find(({ name }) => name === column.kind.earlierOf);
    const shown = { ...column, texts: markedTexts(column) };
    if (!later) return shown;
    const heading = column.kind.heading ?? `${later.heading} before`;
    const texts = changesOf(column, later).map((change) => change ?? NO_VALUE);
    return [
      { ...shown, heading },
      { ...shown, heading: /^\p{Lu}/u.test(heading) ? "Change" : "change", texts },
    ];
  });
  // An id that is all that names a row is worth more than one more figure.
  const isNamed = columns.some(({ isKey, isId }) => isKey && !isId);
  return {
    columns: columns.map(({ heading }) => heading),
    numeric: columns.map(({ isNumeric }) => isNumeric),
    rows: table.rows.map((_, row) => columns.map(({ texts }) => texts[row] ?? "")),
    ids: columns.flatMap(({ isId, kind }, index) => (isId && (isNamed || kind.role !== "key") ? index : [])),
  };
}

/** A whole result as a grid of one figure by two keys, with words that say which, if it reads better so. */
export function readablePivot(table: Table): (Readable & { about: string }) | undefined {
  const pivot = pivotOf(table);
  if (!pivot) return undefined;
  const { down, across, figure, rows } = pivot;
  const [names, figures] = [markedTexts(down), textsOf(figure)];
  const [absent = NO_VALUE] = figure.kind.role === "total" ? textsOf({ ...figure, cells: [0] }) : [];
  return {
    columns: [down.heading, ...markedTexts(across)],
    numeric: [false, ...across.cells.map(() => true)],
    rows: rows.map((line, at) => [names[at] ?? "", ...line.map((row) => figures[row ?? -1] ?? absent)]),
    ids: [],
    about: `${figure.heading} by ${down.heading} and ${across.heading}.`,
  };
}

/** The first row, to be read downwards. An earlier figure joins the later one. */
export function readableFields(table: Table): Field[] {
  const columns = readableColumns(table);
  return columns
    .filter(({ kind }) => !columns.some(({ name }) => name === kind.earlierOf))
    .map((column) => {
      const field = { label: column.heading, text: markedTexts(column)[0] ?? NO_VALUE };
      const earlier = columns.find(({ kind }) => kind.earlierOf === column.name);
      if (!earlier || earlier.cells[0] === null) return field;
      const [[change], [before]] = [changesOf(earlier, column), textsOf(earlier)];
      return { ...field, change: change ? `${change} from ${before}` : `${before} before` };
    });
}

function readableColumns(table: Table): Column[] {
  const columns = withWholePeriods(columnsOf(table));
  return columns.map((column) => {
    const later = columns.find(({ name }) => name === column.kind.earlierOf);
    return later?.kind.format ? { ...column, format: later.format } : column;
  });
}

function markedTexts(column: Column): string[] {
  const partial = partialRows(column);
  return textsOf(column).map((text, row) => (partial[row] ? `${text} (partial)` : text));
}

function changesOf(earlier: Column, later: Column): (string | undefined)[] {
  return later.cells.map((cell, row) => {
    const [before, after] = [Number(earlier.cells[row] ?? NaN), Number(cell ?? NaN)];
    return Number.isFinite(before + after) ? changeText(before, after, later.format ?? "integer") : undefined;
  });
}
