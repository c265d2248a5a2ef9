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
  /** Whether it is news that a query which has gone stale would also bring, such as an all-clear. */
  needsSureData?: boolean;
  seen: Partial<Seen>;
}

/** The table with only some of its rows. A chart or a total beside those alone would mislead. */
export function narrowed(
  { chart: _chart, total: _total, trends: _trends, ...table }: ReplyTable,
  keep: (row: number) => boolean,
): ReplyTable {
  const kept = <Item>(items: Item[]): Item[] => items.filter((_, row) => keep(row));
  const kinds = table.kinds?.map((kind) => (kind.links ? { ...kind, links: kept(kind.links) } : kind));
  const rows = kept(table.rows);
  return { ...table, rows, rowCount: rows.length, ...(kinds && { kinds }) };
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
