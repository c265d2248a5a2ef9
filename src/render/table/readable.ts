import { capitalised } from "../../base/text.js";
import { type Column, columnsOf, NO_VALUE, partialRows, textsOf, withWholePeriods } from "./columns.js";
import { changeText, paceText } from "./number.js";
import { pivotOf } from "./pivot.js";
import type { Table } from "./table.js";

/** A table whose headings and cells are written for people. */
export interface Readable extends Pick<Table, "columns" | "numeric"> {
  rows: string[][];
  /** The columns that a reader misses least, such as ids. The last of them is the first to be left out. */
  ids: number[];
  /** By row and column, the address that a cell links to. */
  links?: (string | null)[][];
  /** The row of all groups together. */
  total?: string[];
  /** Sentences on how to read it. */
  about?: string;
}

export interface Field {
  label: string;
  text: string;
  link?: string | null;
  /** How it differs from the earlier period's figure. */
  change?: string;
  remark?: string;
}

export function readableRows(table: Table): Readable {
  const { rows, total } = table;
  const all = readableColumns(total ? { ...table, rows: [...rows, total] } : table);
  const columns = all.flatMap((column) => {
    const later = all.find(({ name }) => name === column.kind.earlierOf);
    const shown = { ...column, texts: markedTexts(column) };
    if (!later) return shown;
    const heading = earlierHeading(column, later);
    const texts = changesOf(column, later).map((change) => change ?? NO_VALUE);
    return [
      { ...shown, heading },
      { ...shown, heading: /^\p{Ll}/u.test(heading) ? "change" : "Change", texts },
    ];
  });
  // An id that is all that names a row is worth more than one more figure.
  const isNamed = columns.some(({ isKey, isId }) => isKey && !isId);
  const firstKey = columns.find(({ isKey }) => isKey);
  return {
    columns: columns.map(({ heading }) => heading),
    // Words around a figure, as in "ahead by $30", must not be shortened either.
    numeric: columns.map(
      ({ isNumeric, kind }) => isNumeric || (kind.role === "figure" && kind.heading !== undefined),
    ),
    rows: rows.map((_, row) => columns.map(({ texts }) => texts[row] ?? "")),
    ids: columns.flatMap(({ isId, kind }, index) => (isId && (isNamed || kind.role !== "key") ? index : [])),
    ...linksOf(columns, rows),
    ...(total && {
      total: columns.map((column) =>
        column === firstKey ? totalName(table) : column.isKey ? "" : (column.texts.at(-1) ?? ""),
      ),
    }),
  };
}

/** "Total" would puzzle under rates, distinct counts or a top ten, which do not add up to it. */
export function totalName({ rows, total = [], kinds = [] }: Table): string {
  const at = kinds.findIndex(({ role }) => role === "total");
  const sum = rows.reduce((all, row) => all + Number(row[at]), 0);
  return Math.abs(sum - Number(total[at])) <= Math.abs(sum) * 1e-9 ? "Total" : "Overall";
}

export function linksOf(columns: Pick<Column, "kind">[], rows: unknown[]): Pick<Readable, "links"> {
  if (!columns.some(({ kind }) => kind.links?.some(Boolean))) return {};
  return { links: rows.map((_, row) => columns.map(({ kind }) => kind.links?.[row] ?? null)) };
}

/** The name of the earlier period, where it is known. */
export function earlierHeading({ kind }: Column, later: Column): string {
  return kind.periodName ? capitalised(kind.periodName) : (kind.heading ?? `${later.heading} before`);
}

/** A whole result as a grid of one figure by two keys, with words that say which, if it reads better so. */
export function readablePivot(table: Table): Readable | undefined {
  const pivot = pivotOf(table);
  if (!pivot) return undefined;
  const { down, across, figure, rows } = pivot;
  const [names, figures] = [markedTexts(down), textsOf(figure)];
  const [absent = NO_VALUE] = figure.kind.role === "total" ? textsOf({ ...figure, cells: [0] }) : [];
  const total = table.total?.[table.columns.indexOf(figure.name)] ?? null;
  const whole =
    total === null ? "" : ` ${totalName(table)}: ${textsOf({ ...figure, cells: [total] }).join("")}.`;
  return {
    columns: [down.heading, ...markedTexts(across)],
    numeric: [false, ...across.cells.map(() => true)],
    rows: rows.map((line, at) => [names[at] ?? "", ...line.map((row) => figures[row ?? -1] ?? absent)]),
    ids: [],
    ...linksOf([down], rows),
    about: `${figure.heading} by ${down.heading} and ${across.heading}.${whole}`,
  };
}

/** The first row, to be read downwards. An earlier figure joins the later one. */
export function readableFields(table: Table): Field[] {
  const columns = readableColumns(table);
  return columns
    .filter(({ kind }) => !columns.some(({ name }) => name === kind.earlierOf))
    .map((column) => {
      const { links: [link] = [], remark } = column.kind;
      const field = {
        label: column.heading,
        text: markedTexts(column)[0] ?? NO_VALUE,
        ...(link && { link }),
        ...(remark && { remark }),
      };
      const earlier = columns.find(({ kind }) => kind.earlierOf === column.name);
      if (!earlier || earlier.cells[0] === null) return field;
      const [[change], [before]] = [changesOf(earlier, column), textsOf(earlier)];
      return { ...field, change: change ? `${change} from ${before}` : `${before} before` };
    });
}

export function readableColumns(table: Table): Column[] {
  const columns = withWholePeriods(columnsOf(table)).map((column, _, all) => {
    const later = all.find(({ name }) => name === column.kind.earlierOf);
    return later?.kind.format ? { ...column, format: later.format } : column;
  });
  return table.display?.kind === "target" ? withPace(columns, table.display.metric) : columns;
}

/** The keys, the actual, what was expected, the target and the attainment, and then how far ahead or behind. */
function withPace(columns: Column[], metric: string): Column[] {
  const [actual, expected, target, attainment] = ["", ".expected", ".target", ".attainment"].map((part) =>
    columns.find(({ name }) => name === metric + part),
  );
  if (!actual || !expected || !target || !attainment) return columns;
  const cells = actual.cells.map((cell, row) =>
    paceText(cell, expected.cells[row] ?? null, actual.formats?.[row] ?? actual.format),
  );
  // Where the table is too wide, what was expected goes first, like an id: the pace implies it.
  const isOver = expected.cells.every((cell, row) => cell === target.cells[row]);
  return [
    ...columns.filter((column) => column !== expected && column !== target && column !== attainment),
    ...(isOver ? [] : [{ ...expected, heading: "Expected by now", isId: true }]),
    { ...target, heading: "Target" },
    { ...attainment, heading: "Attainment" },
    {
      ...actual,
      name: "#pace",
      heading: "Pace",
      kind: { role: "figure", heading: "Pace" },
      cells,
      isNumeric: false,
    },
  ];
}

function markedTexts(column: Column): string[] {
  const partial = partialRows(column);
  return textsOf(column).map((text, row) => (partial[row] ? `${text} (partial)` : text));
}

function changesOf(earlier: Column, later: Column): (string | undefined)[] {
  return later.cells.map((cell, row) => {
    const [before, after] = [Number(earlier.cells[row] ?? NaN), Number(cell ?? NaN)];
    const format = later.formats?.[row] ?? later.format ?? "integer";
    return Number.isFinite(before + after) ? changeText(before, after, format) : undefined;
  });
}
