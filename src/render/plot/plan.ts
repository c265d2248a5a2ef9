import { capitalised } from "../../base/text.js";
import type { ChartSpec, Trend } from "../../results/table.js";
import { displayOf } from "../parts/parts.js";
import { type Column, columnOf, NO_KEY, partialRows, textsOf, withWholePeriods } from "../table/columns.js";
import { earlierHeading } from "../table/readable.js";
import { findColumn, type Table } from "../table/table.js";
import { cellText, shorten } from "../table/text-table.js";
import { MAX_BARS, uncrowded } from "./crowded.js";
import { partsPlot, usualChart } from "./parts.js";
import type { ChartKind, Obstacle, Place, Plot } from "./plot.js";
import { bySeries, isUniqueBy, largestSlices, MAX_SERIES, numbersOf, withNamesakesApart } from "./series.js";
import { alongAxis, scattered } from "./timeline.js";

const NO_WHOLE = "These figures do not add up to a whole, so they stand side by side.";

export type ChartTable = Table & { truncated?: boolean; isEmpty?: boolean; trends?: Trend[] };

interface Chosen {
  x: Column[];
  y: Column[];
  series: Column | undefined;
  spare: Column[];
}

/** Why a chart does not fit a table, if it does not. */
export function obstacleOf(job: { table: ChartTable; request: ChartSpec }): string | undefined {
  const plot = plotOf(job.table, job.request);
  return "obstacle" in plot ? plot.obstacle : undefined;
}

/** Whether a chart was asked for, or the result brings its own and has something to draw. */
export function hasChart(table: ChartTable & { chart?: ChartSpec }): boolean {
  if (table.trends?.length) return true;
  if (table.rows.length === 0) return false;
  const kind = displayOf(table)?.kind;
  return kind && kind !== "target" ? !table.isEmpty : Boolean(table.chart ?? usualChart(table));
}

/** A result's own picture outranks the one that was asked for. */
export function plotOf(table: ChartTable, request: ChartSpec | undefined): Plot | Obstacle {
  const { trends, rows } = table;
  if (trends?.length) return { kind: "trends", trends, places: [], series: [], xName: "", footnotes: [] };
  if (rows.length === 0) return { obstacle: "there are no rows" };
  const own = partsPlot(table);
  if (own) return own;
  const spec = request ?? usualChart(table);
  return spec ? requestedPlot(table, spec) : { obstacle: "none was asked for" };
}

function requestedPlot(table: ChartTable, request: ChartSpec): Plot | Obstacle {
  const chosen = chooseColumns(table, request);
  if ("obstacle" in chosen) return chosen;

  const addsUp = chosen.y.every(({ kind }) => kind.role !== "figure" || kind.isSum);
  const lacksWhole = !addsUp && ["pie", "share", "stacked"].includes(request.kind);
  const byRow = rowPlot(table, chosen, lacksWhole ? "bar" : request.kind);
  if (lacksWhole) byRow.footnotes.push(NO_WHOLE);
  const column =
    chosen.series && isMetricSeries(table)
      ? withNamesakesApart(chosen.series, byRow.places)
      : (chosen.series ?? impliedSeries(byRow, chosen));
  const repeats = { obstacle: `several rows have the same ${quoted(request.x)}` };
  if (column && request.kind !== "scatter" && !isUniqueBy(byRow.places, column))
    return { obstacle: `${repeats.obstacle} and ${quoted(column.heading)}` };
  if (!column && request.kind === "line" && hasRepeats(byRow.places, 1)) return repeats;

  const role = chosen.y[0]?.kind.role;
  const plot = column ? bySeries(byRow, column, role) : byRow;
  const obstacle = valueObstacle(byRow) ?? shapeObstacle(plot);
  if (obstacle) return { obstacle };
  if (plot.kind === "pie") return largestSlices(plot);
  if (plot.kind === "scatter")
    return scattered(plot, chosen.x) ?? { obstacle: `${quoted(request.x)} holds neither numbers nor dates` };

  const ordered = alongAxis(plot, chosen.x, table.timeZone);
  if (plot.kind === "line") return ordered;
  const bars = ordered.places.length * ordered.series.length;
  if (plot.kind === "bar" && column && role === "total" && bars > MAX_BARS) ordered.kind = "stacked";
  return uncrowded(ordered, chosen.x, table.timeZone);
}

/** Periods by one dimension. With a second, a repeat would be another group and no namesake. */
function isMetricSeries({ columns, kinds = [] }: Table): boolean {
  return columns[0] === "period" && kinds.filter(({ role }) => role === "key").length === 2;
}

function chooseColumns(table: Table, { kind, x, y, series }: ChartSpec): Chosen | Obstacle {
  const find = (name: string): number => findColumn(table.columns, name);
  // An earlier period with no figures does not take the later one's chart with it.
  const names = [...new Set(y)].filter(
    (name) => y.length === 1 || !table.kinds?.[find(name)]?.earlierOf || table.numeric[find(name)],
  );
  // A compound key such as `_id: {year, month}` is spread over several columns.
  const xAt =
    find(x) >= 0
      ? [find(x)]
      : [...table.columns.keys()].filter((at) => table.columns[at]?.startsWith(`${x}.`));
  const missing =
    xAt.length === 0 ? x : [...names, ...(series ? [series] : [])].find((name) => find(name) < 0);
  if (missing !== undefined) {
    const known = shorten(table.columns.slice(0, 20).map(quoted).join(", "), 300);
    return { obstacle: `the result has no column ${quoted(missing)}, only ${known}` };
  }
  const notNumbers = names.find((name) => !table.numeric[find(name)]);
  if (notNumbers !== undefined) return { obstacle: `${quoted(notNumbers)} does not hold numbers` };
  if (names.length > MAX_SERIES) return { obstacle: `it would have more than ${MAX_SERIES} series` };
  if (series && names.length > 1) return { obstacle: 'a chart with "series" takes one "y"' };
  if (kind === "pie" && (series || names.length > 1))
    return { obstacle: 'a pie takes one "y" and no "series"' };
  const seriesAt = series ? find(series) : -1;
  const labelsAt = xAt.filter((at) => at !== seriesAt);
  if (labelsAt.length === 0) return { obstacle: '"series" and "x" are the same column' };

  const read = (at: number): Column => columnOf(table, at);
  const yAt = names.map(find);
  const spare = [...table.columns.keys()]
    .filter((at) => ![...labelsAt, ...yAt, seriesAt].includes(at))
    .filter(
      (at) => table.kinds?.[at]?.role === "key" || table.columns[at]?.startsWith("_id") || !table.numeric[at],
    )
    .slice(0, 4)
    .map(read);
  // With `x: "month"`, a `year` beside it is part of the period, and no series.
  const labels = labelsAt.map(read);
  const joined = withWholePeriods([...labels, ...spare]);
  const isJoined = labels.some((label) => !joined.includes(label));
  return {
    x: isJoined ? joined.filter((column) => !spare.includes(column)) : labels,
    y: yAt.map(read),
    series: series ? read(seriesAt) : undefined,
    spare: isJoined ? spare.filter((column) => joined.includes(column)) : spare,
  };
}

/** One place for each row, and one series for each `y`. */
function rowPlot({ rows, truncated }: ChartTable, { x, y }: Chosen, kind: ChartKind): Plot {
  const [texts, partial] = [x.map(textsOf), x.map(partialRows)];
  const places = rows.map((_, row): Place => {
    const cells = x.map((column) => column.cells[row] ?? null);
    return {
      label: cells.map((cell, at) => (cell === null ? NO_KEY : texts[at]?.[row] || '""')).join(" / "),
      key: cells.every((cell) => cell === null) ? null : cells.join("\n"),
      isPartial: partial.some((flags) => flags[row]),
    };
  });
  const count = rows.length.toLocaleString("en-US");
  const [first, second] = y;
  const laterOf = (column: Column): Column | undefined =>
    y.find(({ name }) => name === column.kind.earlierOf);
  // Where all that differs is the period, the legend names the periods.
  const compared = y.length === 2 ? y.map(laterOf).find(Boolean) : undefined;
  const nameOf = (column: Column): string => {
    const { periodName } = column.kind;
    if (periodName && compared) return capitalised(periodName);
    const later = laterOf(column);
    if (!later) return column.heading;
    return periodName ? `${later.heading}, ${periodName}` : earlierHeading(column, later);
  };
  return {
    kind,
    places,
    series: y.map((column) => ({
      name: nameOf(column),
      values: numbersOf(column),
      format: (laterOf(column) ?? column).kind.format,
      // Past the row limit, a period with no row may still have documents.
      absent: column.kind.role === "total" && !truncated ? 0 : null,
    })),
    xName: x
      .flatMap(({ name, heading, kind: own }) =>
        name === "_id" && !own.heading && !own.grain ? [] : heading,
      )
      .join(" / "),
    yName: second ? compared?.heading : first?.heading,
    mayHaveTwoAxes:
      y.length === 2 &&
      !y.some(laterOf) &&
      !(first?.kind.format && first.kind.format === second?.kind.format),
    footnotes: [
      ...(truncated ? [`Only the first ${count} rows are drawn.`] : []),
      // The rows may be a top few, whose shares would otherwise read as shares of everything.
      ...(kind === "pie" || kind === "share" ? [`Shares are of these ${count} rows together.`] : []),
    ],
  };
}

/** Rows of (month, status, total) have one series for each status, even if nobody asked for that. */
function impliedSeries({ kind, places }: Plot, { y, spare }: Chosen): Column | undefined {
  // The odd repeat, such as two customers of one name, is no sign of a second dimension.
  if (y.length > 1 || kind === "pie" || kind === "scatter" || !hasRepeats(places, 0.8)) return undefined;
  return spare.find((column) => new Set(column.cells).size < places.length && isUniqueBy(places, column));
}

/** Whether fewer than this share of the places are distinct. */
function hasRepeats(places: Place[], share: number): boolean {
  return new Set(places.map(({ key }) => key)).size < places.length * share;
}

function valueObstacle({ kind, series }: Plot): string | undefined {
  const has = (test: (value: number) => boolean): boolean =>
    series.some(({ values }) => values.some((value) => value !== null && test(value)));
  if (!has(() => true)) return "there are no numbers to draw";
  if (kind !== "pie" && kind !== "share") return undefined;
  if (has((value) => value < 0)) return "a negative number is no part of a whole";
  return has((value) => value > 0) ? undefined : "every number is 0";
}

function shapeObstacle({ kind, places, series, yName }: Plot): string | undefined {
  if (kind === "line" && places.length < 2) return "a line needs at least two points";
  const isUndivided = series.length === 1 && series[0]?.name === yName;
  return kind === "share" && isUndivided ? 'shares need "series", or more than one "y"' : undefined;
}

function quoted(name: string): string {
  return `"${shorten(cellText(name), 60)}"`;
}
