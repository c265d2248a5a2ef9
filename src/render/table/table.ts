/** Exact and safe as JSON: decimals, large integers, ids and dates are text. */
export type Cell = string | number | boolean | null;

export interface Table {
  columns: string[];
  /** For each column, whether it holds quantities, which align right. */
  numeric: boolean[];
  rows: Cell[][];
}
