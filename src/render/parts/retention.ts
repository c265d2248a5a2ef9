import { capitalised } from "../../base/text.js";
import type { Display } from "../../results/table.js";
import { textsOf } from "../table/columns.js";
import { type Readable } from "../table/readable.js";
import type { Cell } from "../table/table.js";
import {
  keysHeading,
  markedNames,
  namedRows,
  type PartFigures,
  shareText,
  UNFINISHED_MARK,
  UNFINISHED_NOTE,
} from "./figures.js";

export type RetentionDisplay = Extract<Display, { kind: "retention" }>;

/** One later unit, such as the second month, in every cohort. */
interface LaterUnit {
  part: number;
  shares: (number | null)[];
  isUnfinished: boolean[];
}

/** In order, up to the last that has begun for any of these cohorts. */
export function laterUnitsOf({ keys, parts }: PartFigures, { unfinished }: RetentionDisplay): LaterUnit[] {
  const periods = keys.find(({ name }) => name === "period")?.cells;
  const marked = new Set(unfinished.map((cell) => cell.join()));
  const units = [...parts]
    .filter(([name]) => /^\d+$/.test(name))
    .map(([name, { cells }]) => ({
      part: Number(name),
      shares: cells.map((cell) => (cell === null ? null : Number(cell))),
      isUnfinished: cells.map((cell, row) => cell !== null && marked.has([periods?.[row], name].join())),
    }))
    .sort((a, b) => a.part - b.part);
  return units.slice(0, units.findLastIndex(({ shares }) => shares.some((share) => share !== null)) + 1);
}

export function triangle(figures: PartFigures, display: RetentionDisplay): Readable {
  const units = laterUnitsOf(figures, display);
  const size = figures.parts.get("size");
  const sizes = size ? textsOf(size) : [];
  const heading = figures.keys.length === 1 && figures.keys[0]?.kind.grain ? "" : keysHeading(figures);
  const columns = [heading || "Cohort", "Size", ...units.map(({ part }) => String(part))];
  const rows = markedNames(figures).map((name, row) => [
    name || "All",
    sizes[row] ?? "",
    ...units.map(({ shares: { [row]: share = null }, isUnfinished }) =>
      share === null ? "" : shareText(share) + (isUnfinished[row] ? UNFINISHED_MARK : ""),
    ),
  ]);
  const hasMarks = [figures.isPartial, ...units.map((unit) => unit.isUnfinished)].some((flags) =>
    flags.includes(true),
  );
  return {
    ...namedRows(figures, columns, rows),
    about: `${capitalised(display.grain)}s after joining run across.${hasMarks ? ` ${UNFINISHED_NOTE}` : ""}`,
  };
}

/** For each cohort, a line for each unit that has begun. An empty cohort keeps one line. */
export function retentionLines(figures: PartFigures, display: RetentionDisplay): Record<string, Cell>[][] {
  const units = laterUnitsOf(figures, display);
  return figures.names.map((_, row) => {
    const begun = units.filter(({ shares }) => shares[row] !== null);
    return (begun.length > 0 ? begun : [undefined]).map((unit) => ({
      size: figures.parts.get("size")?.cells[row] ?? null,
      [`${display.grain}s_later`]: unit?.part ?? null,
      retained: unit?.shares[row] ?? null,
      unfinished: unit?.isUnfinished[row] ?? null,
    }));
  });
}
