import type { ColumnKind } from "../../results/table.js";
import { type Column, NO_KEY, textsOf } from "../table/columns.js";
import type { Cell } from "../table/table.js";
import { type Place, type Plot, rearranged, type Series } from "./plot.js";

/** As many as there are colours that can be told apart. */
export const MAX_SERIES = 8;
/** How many keep a colour of their own when there are too many. */
const LARGEST = 6;

export function numbersOf({ cells }: Column): Series["values"] {
  return cells.map((cell) => (cell !== null && Number.isFinite(Number(cell)) ? Number(cell) : null));
}

/** Whether no two rows have the same place and the same value in this column. */
export function isUniqueBy(places: Place[], { cells }: Column): boolean {
  return new Set(places.map(({ key }, row) => JSON.stringify([key, cells[row]]))).size === places.length;
}

/** Two records may share a label. A metric's groups come in the same order in every period, which tells them apart. */
export function withNamesakesApart(column: Column, places: Place[]): Column {
  if (!column.kind.heading) return column;
  const counts = new Map<string, number>();
  const cells = column.cells.map((cell, row) => {
    const key = JSON.stringify([places[row]?.key, cell]);
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    return count > 1 ? `${cell} (${count})` : cell;
  });
  return { ...column, cells };
}

/** Deals a plot's one series, which has a place for each row, into a series for each value of a column. */
export function bySeries(plot: Plot, column: Column, role: ColumnKind["role"]): Plot {
  const { values = [], format, absent = null } = plot.series[0] ?? {};
  const isScatter = plot.kind === "scatter";
  const sizes = new Map<Cell, number>();
  for (const [row, cell] of column.cells.entries())
    sizes.set(cell, (sizes.get(cell) ?? 0) + (isScatter ? 1 : Math.abs(values[row] ?? 0)));
  const ranked = [...sizes].sort(([, a], [, b]) => b - a).map(([cell]) => cell);
  const kept = ranked.slice(0, ranked.length > MAX_SERIES ? LARGEST : undefined);
  const left = ranked.length - kept.length;
  // Averages and distinct counts have no sum, so their small series are left out instead.
  const hasOther =
    left > 0 &&
    (isScatter || role === "total" || (role !== "figure" && plot.kind !== "line" && plot.kind !== "bar"));

  // A scatter's points may share an x, so each keeps its own place.
  const keys = plot.places.map(({ key }, row) => (isScatter ? row : key));
  const places = new Map(plot.places.map((place, row) => [keys[row], place]));
  const indexes = new Map([...places.keys()].map((key, index) => [key, index]));
  const names = textsOf({ ...column, cells: kept }).map((name, at) =>
    kept[at] === null ? NO_KEY : name || '""',
  );
  const series = [...names, ...(hasOther ? [otherName(names, left)] : [])].map((name, at): Series => ({
    name,
    values: Array.from(places, () => (isScatter ? null : absent)),
    format,
    absent,
    isOther: at === kept.length,
  }));
  for (const [row, cell] of column.cells.entries()) {
    const own = series[kept.includes(cell) ? kept.indexOf(cell) : kept.length];
    const [at = 0, value = null] = [indexes.get(keys[row]), values[row]];
    if (own?.isOther && value !== null) own.values[at] = (own.values[at] ?? 0) + value;
    else if (own && !own.isOther) own.values[at] = value;
  }
  const omission = left > 0 && !hasOther ? [`The ${kept.length} largest of ${ranked.length} are drawn.`] : [];
  return { ...plot, places: [...places.values()], series, footnotes: [...plot.footnotes, ...omission] };
}

/** A pie's slices from the largest down, with the small ones gathered into one. */
export function largestSlices(plot: Plot): Plot {
  const [whole] = plot.series;
  const size = (at: number): number => whole?.values[at] ?? 0;
  const ranked = [...plot.places.keys()].filter((at) => size(at) > 0).sort((a, b) => size(b) - size(a));
  if (!whole || ranked.length <= MAX_SERIES) return rearranged(plot, ranked);

  const [kept, small] = [ranked.slice(0, LARGEST), ranked.slice(LARGEST)];
  const { places } = rearranged(plot, kept);
  const label = otherName(
    places.map((place) => place.label),
    small.length,
  );
  const values = [...kept.map(size), small.reduce((sum, at) => sum + size(at), 0)];
  return {
    ...plot,
    places: [...places, { label, key: null, isPartial: false }],
    series: [{ ...whole, values, isOther: true }],
  };
}

/** The data may have an "Other" of its own. */
function otherName(names: string[], count: number): string {
  return `${names.some((name) => /^others?$/i.test(name)) ? "The rest" : "Other"} (${count})`;
}
