import type { ChartSpec, ResultTable } from "../../tools/table.js";
import type { Cell, Table } from "../table/table.js";
import { tabulateKinds } from "../table/tabulate.js";
import { cellText, shorten } from "../table/text-table.js";

const MAX_SERIES = 8;
const MAX_BARS = 500;
const MAX_LINE_POINTS = 10_000;
const ISO_DATE = /^\d{4}-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?)?$/;

export interface Series {
  name: string;
  /** One for each label. Null is a gap, never a zero. */
  values: (number | null)[];
}

/** What a chart shows, apart from how it looks. */
export interface Plot {
  labels: string[];
  /** Where each label lies along the axis, ascending, when all are dates or all are numbers. */
  positions?: number[];
  series: Series[];
  /** Empty when the column's name says nothing. */
  xName: string;
  /** What the values are, unless the legend says so. */
  yName?: string;
}

export interface Obstacle {
  /** A clause for the reader. */
  obstacle: string;
}

/** Why the chart that a result asks for cannot be drawn. A result with no rows needs no mending. */
export function chartObstacle(result: ResultTable, timeZone: string): string | undefined {
  if (!result.show?.chart || result.rows.length === 0) return undefined;
  const plot = plotOf(tabulateKinds(result, timeZone), result.show.chart);
  return "obstacle" in plot ? plot.obstacle : undefined;
}

export function plotOf(table: Table, spec: ChartSpec): Plot | Obstacle {
  const names = [...new Set(spec.y)];
  const xColumns = labelColumns(table, spec.x);
  const yColumns = names.map((name) => findColumn(table, name));
  const missing = xColumns.length === 0 ? spec.x : names[yColumns.indexOf(-1)];
  const notNumbers = names[yColumns.findIndex((column) => !table.numeric[column])];
  if (table.rows.length === 0) return { obstacle: "there are no rows" };
  if (missing !== undefined) return { obstacle: `the result has no column ${quoted(missing)}` };
  if (notNumbers !== undefined) return { obstacle: `${quoted(notNumbers)} does not hold numbers` };
  if (names.length > MAX_SERIES) return { obstacle: `it would have more than ${MAX_SERIES} series` };

  const wide: Plot = {
    labels: table.rows.map((row) => labelOf(xColumns.map((column) => row[column] ?? null))),
    series: yColumns.map((column, index) => ({
      name: cellText(names[index] ?? ""),
      values: table.rows.map((row) => numberOf(row[column] ?? null)),
    })),
    xName: cellText(spec.x.replace(/^_id(\.|$)/, "")),
    yName: names.length === 1 ? cellText(names.join("")) : undefined,
  };
  const spareColumns = [...table.columns.keys()].filter((at) => ![...xColumns, ...yColumns].includes(at));
  const plot = pivot(wide, table, spareColumns) ?? wide;
  const obstacle = plotObstacle(plot, spec);
  if (obstacle) return { obstacle };
  // Bars keep the query's order, which is often a ranking.
  return spec.kind === "line" ? alongAxis(plot) : plot;
}

function plotObstacle({ labels, series }: Plot, { kind, x }: ChartSpec): string | undefined {
  if (series.every(({ values }) => values.every((value) => value === null)))
    return "there are no numbers to draw";
  if (kind === "bar") {
    return labels.length * series.length > MAX_BARS ? `it would have more than ${MAX_BARS} bars` : undefined;
  }
  if (labels.length > MAX_LINE_POINTS) return `it would have more than ${MAX_LINE_POINTS} points`;
  if (labels.length < 2) return "a line needs at least two points";
  return new Set(labels).size < labels.length ? `several rows have the same ${quoted(x)}` : undefined;
}

function quoted(name: string): string {
  return `"${shorten(cellText(name), 60)}"`;
}

/** By its name, or by the end of it where that leaves no doubt: `month` for `_id.month`. */
function findColumn({ columns }: Table, name: string): number {
  if (columns.includes(name)) return columns.indexOf(name);
  const [only, ...others] = columns.filter((column) => column.endsWith(`.${name}`));
  return only === undefined || others.length > 0 ? -1 : columns.indexOf(only);
}

/** A compound key such as `_id: {year, month}` is spread over several columns. */
function labelColumns(table: Table, name: string): number[] {
  const column = findColumn(table, name);
  if (column >= 0) return [column];
  return table.columns.flatMap((other, index) => (other.startsWith(`${name}.`) ? [index] : []));
}

function labelOf(cells: Cell[]): string {
  return cells.map((cell) => cellText(cell) || '""').join(" / ");
}

function numberOf(cell: Cell): number | null {
  return cell !== null && Number.isFinite(Number(cell)) ? Number(cell) : null;
}

/** Rows of (month, status, total) become one series for each status. */
function pivot(plot: Plot, table: Table, spareColumns: number[]): Plot | undefined {
  const [measure, ...otherMeasures] = plot.series;
  const labels = [...new Set(plot.labels)];
  // The odd repeat, such as two customers of one name, is no sign of a second dimension.
  if (!measure || otherMeasures.length > 0 || labels.length > plot.labels.length * 0.8) return undefined;
  const slots = new Map(labels.map((label, slot) => [label, slot]));

  for (const column of spareColumns) {
    // Numbers are further measures, unless they are part of the group's key.
    if (table.numeric[column] && !table.columns[column]?.startsWith("_id.")) continue;
    const groups = table.rows.map((row) => labelOf([row[column] ?? null]));
    const names = [...new Set(groups)];
    if (names.length > MAX_SERIES) continue;
    if (new Set(groups.map((group, row) => `${group}\n${plot.labels[row]}`)).size < groups.length) continue;
    const series = names.map((name): Series => {
      const values: Series["values"] = labels.map(() => null);
      for (const [row, label] of plot.labels.entries()) {
        if (groups[row] === name) values[slots.get(label) ?? 0] = measure.values[row] ?? null;
      }
      return { name, values };
    });
    return { ...plot, labels, series };
  }
  return undefined;
}

/** Time runs left to right and to scale, whatever the order of the rows and whichever days are absent. */
function alongAxis(plot: Plot): Plot {
  // Documents without the field form a group of their own, which has no place on the axis.
  const placed = [...plot.labels.entries()].filter(([, label]) => label !== cellText(null));
  const order = [timeOf, Number]
    .map((read) => placed.map(([row, label]) => ({ row, position: read(label) })))
    .find((points) => points.every(({ position }) => Number.isFinite(position)))
    ?.sort((a, b) => a.position - b.position);
  if (!order || order.length < 2) return plot;
  return {
    ...plot,
    xName:
      order.length < plot.labels.length
        ? `${shorten(plot.xName, 24)} (null is not drawn)`.trim()
        : plot.xName,
    labels: order.map(({ row }) => plot.labels[row] ?? ""),
    positions: order.map(({ position }) => position),
    series: plot.series.map(({ name, values }) => ({
      name,
      values: order.map(({ row }) => values[row] ?? null),
    })),
  };
}

function timeOf(label: string): number {
  if (!ISO_DATE.test(label)) return NaN;
  // Months count as equal steps. A number above 12 means that these are weeks.
  if (label.length === 7)
    return Number(label.slice(5)) <= 12 ? Number(label.slice(0, 4)) * 12 + Number(label.slice(5)) : NaN;
  return Date.parse(label.length > 10 ? `${label.replace(" ", "T")}Z` : label);
}
