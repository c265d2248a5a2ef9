import { type Readable, totalName } from "../table/readable.js";
import type { Table } from "../table/table.js";
import { partFiguresOf } from "./figures.js";
import { funnelLines, funnelRows, funnelSteps } from "./funnel.js";
import { bridge } from "./movements.js";
import { retentionLines, triangle } from "./retention.js";

/** Several rows beside their earlier periods, or one cohort beside another, read better as they are. */
export function displayOf({ display, kinds = [], rows }: Table): Table["display"] {
  const isCompared = kinds.some(({ earlierOf }) => earlierOf !== undefined);
  return isCompared && (rows.length > 1 || display?.kind === "retention") ? undefined : display;
}

/** A funnel, a retention or movements, as their readers know them. In one that `isTurned`, the lines are the parts. */
export function readableParts(table: Table): (Readable & { isTurned?: boolean }) | undefined {
  const display = displayOf(table);
  if (!display || display.kind === "target") return undefined;
  const total = table.rows.length > 1 ? table.total : undefined;
  const figures = partFiguresOf(total ? { ...table, rows: [...table.rows, total] } : table, display.metric);
  if (total) figures.names.splice(-1, 1, totalName(table));
  if (display.kind === "movements") return { ...bridge(figures), isTurned: true };
  if (display.kind === "funnel" && table.rows.length === 1)
    return { ...funnelSteps(figures, display.steps), isTurned: true };
  const readable =
    display.kind === "funnel" ? funnelRows(figures, display.steps) : triangle(figures, display);
  return total ? { ...readable, rows: readable.rows.slice(0, -1), total: readable.rows.at(-1) } : readable;
}

/** For a spreadsheet: a line for each step of a funnel, and for each cell of a retention. Other rows are tidy already. */
export function tidy(table: Table): Table {
  const display = displayOf(table);
  if ((display?.kind !== "funnel" && display?.kind !== "retention") || table.rows.length === 0) return table;
  const figures = partFiguresOf(table, display.metric);
  const lines =
    display.kind === "funnel"
      ? table.rows.map((_, row) => funnelLines(figures, display.steps, row))
      : retentionLines(figures, display);
  const keys = figures.keys.map(({ name }) => table.columns.indexOf(name));
  const own = Object.keys(lines[0]?.[0] ?? {});
  return {
    columns: [...figures.keys.map(({ name }) => name), ...own],
    numeric: [],
    rows: table.rows.flatMap((row, at) =>
      (lines[at] ?? []).map((line) => [
        ...keys.map((key) => row[key] ?? null),
        ...own.map((name) => line[name] ?? null),
      ]),
    ),
  };
}
