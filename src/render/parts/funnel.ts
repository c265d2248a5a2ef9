import type { Column } from "../table/columns.js";
import { textsOf } from "../table/columns.js";
import { amountText } from "../table/number.js";
import { earlierHeading, type Readable } from "../table/readable.js";
import type { Cell } from "../table/table.js";
import {
  keysHeading,
  markedNames,
  namedRows,
  type PartFigures,
  shareOf,
  shareText,
  UNFINISHED_NOTE,
} from "./figures.js";

interface Step {
  column: Column;
  count: Cell;
  ofEntrants: number | null;
  ofPrevious: number | null;
}

function stepsOf({ parts }: PartFigures, names: string[], row: number): Step[] {
  const columns = names.flatMap((name) => parts.get(name) ?? []);
  const counts = columns.map(({ cells }) => cells[row] ?? null);
  return columns.map((column, at) => ({
    column,
    count: counts[at] ?? null,
    ofEntrants: shareOf(counts[at], counts[0]),
    ofPrevious: shareOf(counts[at], counts[at - 1]),
  }));
}

/** Says how many are in no step yet, if any are. */
export function openNote({ parts }: PartFigures): string[] {
  const open = parts.get("open")?.cells.reduce((sum: number, cell) => sum + Number(cell), 0);
  return open
    ? [`Still open: ${amountText(open, "integer")}. Their time has not run out, so no step counts them yet.`]
    : [];
}

/** One funnel, with a line for each step. */
export function funnelSteps(figures: PartFigures, names: string[]): Readable {
  const steps = stepsOf(figures, names, 0);
  const earlier = steps.map(({ column }) => figures.earlierOf(column));
  const before = earlier[0] && steps[0] ? [earlierHeading(earlier[0], steps[0].column)] : [];
  const columns = ["Step", "Count", "Of entrants", "Of step before", ...before];
  return {
    columns,
    numeric: columns.map((_, at) => at > 0),
    rows: steps.map(({ column, ofEntrants, ofPrevious }, at) => {
      const then = earlier[at];
      const share = shareText(shareOf(then?.cells[0], earlier[0]?.cells[0]));
      return [
        column.heading,
        textsOf(column)[0] ?? "",
        shareText(ofEntrants),
        shareText(ofPrevious),
        ...before.map(() => (then ? `${textsOf(then)[0]} (${share})` : "")),
      ];
    }),
    ids: [],
    about: [...markedNames(figures).flatMap((name) => (name ? `${name}.` : [])), ...openNote(figures)].join(
      " ",
    ),
  };
}

/** Several funnels, with a line for each and a column for each step. */
export function funnelRows(figures: PartFigures, names: string[]): Readable {
  const open = figures.parts.get("open");
  const opens = open?.cells.some(Number) ? [textsOf(open)] : [];
  const columns = [
    keysHeading(figures),
    ...stepsOf(figures, names, 0).map(({ column }) => column.heading),
    ...opens.map(() => "Still open"),
  ];
  const rows = markedNames(figures).map((name, row) => [
    name,
    ...stepsOf(figures, names, row).map(({ count, ofEntrants, ofPrevious }, at) => {
      // The second step's two shares are the same.
      const shares =
        ofEntrants === null ? "" : [ofEntrants, ofPrevious].slice(0, at).map(shareText).join(", ");
      return amountText(Number(count), "integer") + (shares && ` (${shares})`);
    }),
    ...opens.map((texts) => texts[row] ?? ""),
  ]);
  return {
    ...namedRows(figures, columns, rows),
    about: [
      `In brackets: the share of entrants${names.length > 2 ? ", then of the step before" : ""}.`,
      ...opens.map(() => "No step counts those still open."),
      ...(figures.isPartial.includes(true) ? [UNFINISHED_NOTE] : []),
    ].join(" "),
  };
}

/** For each row, a line for each step and one for those still open. */
export function funnelLines(figures: PartFigures, names: string[], row: number): Record<string, Cell>[] {
  const line = (step: string, shares?: Step): Record<string, Cell> => {
    const column = figures.parts.get(step);
    const earlier = figures.earlierOf(column);
    return {
      step,
      count: column?.cells[row] ?? null,
      share_of_entrants: shares?.ofEntrants ?? null,
      share_of_step_before: shares?.ofPrevious ?? null,
      ...(earlier && { count_before: earlier.cells[row] ?? null }),
    };
  };
  return [...stepsOf(figures, names, row).map((step, at) => line(names[at] ?? "", step)), line("open")];
}
