import type { ReplyTable } from "../../port/reply.js";
import type { Seen } from "../../turns/run-record.js";

/** How a watch's result differs from its last one. */
export interface Change {
  /** Absent if there is nothing to tell. */
  news?: {
    heading: "Watch" | "Alert" | "Recovered" | "Cleared";
    /** Markdown. */
    text: string;
    tables: ReplyTable[];
  };
  /** Whether some of it is good news, which a query that has gone stale would also bring. */
  isRelief: boolean;
  seen: Partial<Seen>;
}

/** The table with only some of its rows. A chart of those alone would mislead. */
export function narrowed(
  { chart: _chart, ...table }: ReplyTable,
  keep: (row: number) => boolean,
): ReplyTable {
  const rows = table.rows.filter((_, row) => keep(row));
  return { ...table, rows, rowCount: rows.length };
}

export function withoutId(table: ReplyTable): ReplyTable {
  const kept = <Item>(items: Item[]): Item[] =>
    items.filter((_, column) => !/^_id(?:\.|$)/.test(table.columns[column] ?? ""));
  const { columns, numeric, rows, kinds } = table;
  return {
    ...table,
    columns: kept(columns),
    numeric: kept(numeric),
    rows: rows.map(kept),
    kinds: kinds && kept(kinds),
  };
}
