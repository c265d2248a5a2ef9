import type { CollationOptions, Document } from "mongodb";
import type { ColumnKind, PathRead, Show, Warning } from "../../results/table.js";

export type Operation = "find" | "aggregate" | "count" | "distinct";

/** Stands, in a query that is shown, for a filter or a list that is kept from view. */
export class Placeholder {
  constructor(readonly name: string) {}

  toJSON(): string {
    return `<${this.name}>`;
  }
}

const briefForms = new WeakMap<object, unknown>();

/** Gives a long expression, which allows for every form that a value may be stored in, a short one for people to read. */
export function shownAs<Expression extends object>(expression: Expression, brief: unknown): Expression {
  if (brief) briefForms.set(expression, brief);
  return expression;
}

export function briefFormOf(value: unknown): unknown {
  return briefForms.get(value as object) ?? value;
}

/**
 * A query with its literals bound to driver values, before masking. In a result, it has the defaults in it too.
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
  /** A find, count or distinct has one too if it needs more than its own arguments, and then that is what runs. */
  pipeline?: Document[];
  distinctField?: string;
  collation?: CollationOptions;
  /** Set if the collection is not in the main database. Its name then starts with this and a dot. */
  database?: string;
  /** What a reader needs to know of its steps and placeholders. */
  comments?: string[];
}

/** The `data` of `run_mql`. */
export interface QueryResult {
  rows: Document[];
  /** Whether more rows matched than `rows` holds. */
  truncated: boolean;
  /** Whether nothing was found: there are no rows, or only a count of zero. */
  isEmpty: boolean;
  /** The arguments as plain JSON with `$time` unbound, so running them later means the same question. */
  request: Record<string, unknown>;
  query: Query;
  show?: Show;
  /** What relative and bare dates were resolved to, as short sentences for the reader. */
  dates: string[];
  /** Why the rows may not mean what they seem to, for the model. */
  warnings: string[];
  /** Those of the warnings that concern the reader, each with its code and a sentence for them. */
  doubts: Warning[];
  /** The defaults and definitions that the rows rest on, as short sentences. */
  basis: string[];
  /** What the columns hold, by dotted path in a row. */
  kinds: [path: string, kind: ColumnKind][];
  reads: PathRead[];
}
