import { replyTableOf } from "../../src/chat/port/reply.js";

export const KEY = { role: "key" };
export const TOTAL = { role: "total" };
export const FIGURE = { role: "figure" };

/** A reply's table, from a query's rows and what its columns mean. */
export function tableFrom(rows, kinds = {}, { timeZone = "UTC", ...rest } = {}) {
  const empty = { truncated: false, isEmpty: false, dates: [], basis: [], warnings: [], reads: [] };
  const result = {
    ...empty,
    rows,
    query: "db.orders.find({})",
    kinds: new Map(Object.entries(kinds)),
    ...rest,
  };
  return replyTableOf(result, timeZone);
}

export const rowsOf = (length, row) => Array.from({ length }, (_, index) => row(index));
