import type { Document } from "mongodb";
import type { PathRead, Show } from "../../tools/table.js";

export type Operation = "find" | "aggregate" | "count" | "distinct";

/**
 * A query with its literals bound to driver values, before masking.
 * A sort, here or in a stage, may be a Map: only a Map keeps integer-like keys in order.
 */
export interface Query {
  operation: Operation;
  collection: string;
  filter?: Document;
  projection?: Document;
  sort?: Document | Map<string, unknown>;
  limit?: number;
  skip?: number;
  pipeline?: Document[];
  distinctField?: string;
}

/** The `data` of `run_mql`. */
export interface QueryResult {
  rows: Document[];
  /** Whether more rows matched than `rows` holds. */
  truncated: boolean;
  /** The arguments as plain JSON with `$time` unbound, so running them later means the same question. */
  request: Record<string, unknown>;
  query: Query;
  show?: Show;
  /** What relative and bare dates were resolved to, as short sentences for the reader. */
  dates: string[];
  /** Why the rows may not mean what they seem to, for the model and the reader. */
  warnings: string[];
  reads: PathRead[];
  /** Whether the request names a fixed day, month, year or instant, in any form. */
  hasLiteralDate: boolean;
}
