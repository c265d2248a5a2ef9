import type { Document } from "mongodb";
import type { ColumnKind } from "../../tools/table.js";
import type { BoundQuery } from "./query.js";

/** What the columns of a query's rows mean, by dotted path. */
export function kindsOf({ pipeline }: BoundQuery, rows: Document[]): Map<string, ColumnKind> {
  const isGrouped = pipeline.some((stage) => "$group" in stage) && rows.some((row) => "_id" in row);
  return new Map(isGrouped ? [["_id", { role: "key" }]] : []);
}
