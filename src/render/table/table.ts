import type { ColumnKind, Display } from "../../results/table.js";

/** Exact and safe as JSON: decimals, large integers, ids and dates are text. */
export type Cell = string | number | boolean | null;

/** What a column means, and what its cells were before they became text. */
export interface CellKind extends ColumnKind {
  /** "lists" are arrays or documents: as JSON, or joined by commas. */
  holds?: "lists" | "ids";
}

export interface Table {
  columns: string[];
  /** For each column, whether it holds quantities, which align right. */
  numeric: boolean[];
  rows: Cell[][];
  /** For each column, what its values mean. The tables of commands have none. */
  kinds?: CellKind[];
  /** The zone in which to show the columns that hold Unix times. */
  timeZone?: string;
  /** The figures of all groups together, by column. */
  total?: Cell[];
  display?: Display;
}

/** The table with only its first or its last rows. */
export function withRows<Whole extends Table>(table: Whole, count: number, end: "first" | "last"): Whole {
  const cut = <Item>(items: Item[]): Item[] =>
    end === "first" ? items.slice(0, count) : items.slice(Math.max(0, items.length - count));
  const kinds = table.kinds?.map((kind) => (kind.links ? { ...kind, links: cut(kind.links) } : kind));
  return { ...table, rows: cut(table.rows), ...(kinds && { kinds }) };
}

/** By its name, or by the end of it where that leaves no doubt: `month` for `_id.month`. -1 if there is none. */
export function findColumn(columns: string[], name: string): number {
  if (columns.includes(name)) return columns.indexOf(name);
  const [only, ...others] = columns.filter((column) => column.endsWith(`.${name}`));
  return only === undefined || others.length > 0 ? -1 : columns.indexOf(only);
}
