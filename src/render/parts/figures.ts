import { type Column, partialRows, textsOf } from "../table/columns.js";
import { amountText } from "../table/number.js";
import { linksOf, type Readable, readableColumns } from "../table/readable.js";
import type { Cell, Table } from "../table/table.js";

export const UNFINISHED_MARK = "*";
export const UNFINISHED_NOTE = `${UNFINISHED_MARK} is unfinished or cut short.`;

/** A table of one metric's parts, for its display to read. */
export interface PartFigures {
  /** The period and the groups. */
  keys: Column[];
  /** For each row, the name that its keys give it. */
  names: string[];
  isPartial: boolean[];
  /** By the name of each part. */
  parts: Map<string, Column>;
  earlierOf(column: Column | undefined): Column | undefined;
}

export function partFiguresOf(table: Table, metric: string): PartFigures {
  const columns = readableColumns(table);
  const keys = columns.filter(({ kind }) => kind.role === "key");
  const [texts, partial] = [keys.map(textsOf), keys.map(partialRows)];
  const own = columns.filter(({ name, kind }) => name.startsWith(`${metric}.`) && !kind.earlierOf);
  return {
    keys,
    names: table.rows.map((_, row) => texts.map((each) => each[row]).join(" / ")),
    isPartial: table.rows.map((_, row) => partial.some((flags) => flags[row])),
    parts: new Map(own.map((column) => [column.name.slice(metric.length + 1), column])),
    earlierOf: (later) => later && columns.find(({ kind }) => kind.earlierOf === later.name),
  };
}

/** The rows' names, with a mark on those that are unfinished. */
export function markedNames({ names, isPartial }: PartFigures): string[] {
  return names.map((name, row) => name + (isPartial[row] ? UNFINISHED_MARK : ""));
}

/** Lines of figures, each after its row's name. */
export function namedRows({ keys }: PartFigures, columns: string[], rows: string[][]): Readable {
  return {
    columns,
    numeric: columns.map((_, at) => at > 0),
    rows,
    ids: [],
    ...linksOf(keys.slice(-1), rows),
  };
}

export function keysHeading({ keys }: PartFigures): string {
  return keys.map(({ heading }) => heading).join(" / ");
}

export function shareOf(part: Cell | undefined, whole: Cell | undefined): number | null {
  return (part ?? null) === null || !Number(whole) ? null : Number(part) / Number(whole);
}

export function shareText(share: number | null): string {
  return share === null ? "—" : amountText(share, "percent");
}
