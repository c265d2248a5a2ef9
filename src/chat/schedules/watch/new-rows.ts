import { hashOf } from "../../../base/hash.js";
import { columnsOf } from "../../../render/table/columns.js";
import type { ReplyTable } from "../../port/reply.js";
import type { Seen } from "../../turns/run-record.js";
import { type Change, narrowed } from "./change.js";
import { keyColumns, rowKeys } from "./row-keys.js";

/**
 * What a watch without a threshold has to tell. `matched` counts the rows past the row limit too, if it was hit.
 * `withIds` are the same tables before the ids that the reader did not ask for were taken out.
 */
export function newRows(before: Seen, tables: ReplyTable[], matched?: number, withIds = tables): Change {
  if (tables.every(({ isEmpty }) => isEmpty)) {
    const seen = { seen: "", rowKeys: [], rowTotal: 0 };
    const news = { heading: "Cleared", text: "It finds no rows now.", tables } as const;
    return { ...(before.seen && { news }), needsSureData: true, seen };
  }

  const keyed = tables.map((table, index) =>
    // In a lone figure, such as a stock, the value is the news.
    keysOf(table.columns.length === 1 && table.rows.length === 1 ? table : (withIds[index] ?? table), index),
  );
  const keys = keyed.flatMap((each) => each.keys);
  const total = matched ?? keys.length;
  const seen = { seen: hashOfRows(tables), rowKeys: keys, rowTotal: total };
  const known = new Set(before.rowKeys ?? (before.seen === seen.seen ? keys : []));
  const { rowTotal: totalBefore = known.size > 0 ? total : 0 } = before;
  // Past the row limit, rows move into view as others are mended. Those are not new.
  const hasSlid = totalBefore > known.size && total < totalBefore;
  const unknown = hasSlid ? 0 : keys.filter((key) => !known.has(key)).length;
  const fresh = Math.max(unknown, total - totalBefore);
  if (fresh === 0) return { seen };

  const shown = tables.flatMap((table, index) => {
    const { keys: own = [], isSummary } = keyed[index] ?? {};
    const isNew = (row: number): boolean => !known.has(own[row] ?? "");
    if (isSummary || own.every((_, row) => isNew(row))) return [table];
    return own.some((_, row) => isNew(row)) ? [narrowed(table, isNew)] : [];
  });
  const counts = [`${count(fresh)} new`, ...(total > fresh ? [`${count(total - fresh)} still open`] : [])];
  const isFigures = keyed.every(({ isSummary }) => isSummary);
  const pastLimit = shown.length === 0 ? " The new ones are past the row limit, so I cannot list them." : "";
  const text = isFigures ? "" : `${counts.join(", ")}.${pastLimit}`;
  return { news: { heading: "Watch", text, tables: shown }, needsSureData: isFigures, seen };
}

/** Figures with no key, such as a count, are known by their values, so any change in them is news. */
function keysOf(table: ReplyTable, index: number): { keys: string[]; isSummary: boolean } {
  if (table.isEmpty) return { keys: [], isSummary: true };
  const columns = columnsOf(table);
  // A group under a fixed label, such as "all", has an `_id` that is no key.
  const isLabelled =
    table.rows.length === 1 &&
    columns.every(({ name, kind }) => (name === "_id" ? !kind.role : kind.role === "total"));
  const keys = isLabelled && columns.length > 1 ? [] : keyColumns(columns);
  return {
    keys: rowKeys(
      keys.length > 0 ? keys : columns.filter(({ kind }) => !kind.earlierOf),
      table.rows.length,
      index,
    ),
    isSummary: keys.length === 0 && table.rows.length === 1,
  };
}

/** Watches store it, so a change here would repeat their last alert. */
function hashOfRows(tables: ReplyTable[]): string {
  return hashOf(
    tables.map(({ rows }) => rows.map((row) => JSON.stringify(row)).sort()),
    24,
  );
}

function count(rows: number): string {
  return rows.toLocaleString("en-US");
}
