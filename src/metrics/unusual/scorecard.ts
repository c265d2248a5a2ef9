import { DateTime } from "luxon";
import { baseOf, TARGET_PARTS } from "../../definitions/metric.js";
import { amountText, paceText } from "../../render/table/number.js";
import { periodText } from "../../render/table/period.js";
import type { ColumnKind, ResultTable, Trend } from "../../results/table.js";
import type { Period } from "../../time/period.js";
import { earliest } from "../../time/spans.js";
import type { Grain } from "../../time/units.js";
import type { MetricsInput, ScorecardInput } from "../plan/input.js";
import { figureInWords } from "../table/columns.js";
import { datesOf, whenOf } from "../table/periods.js";
import type { MetricsResult } from "../table/table.js";
import { grainFor, judged, type Judged, trendOf, unusualIn, withHistory } from "./history.js";
import {
  type Figures,
  figuresOf,
  groundsOf,
  isUndated,
  numberOf,
  periodOf,
  restsOn,
  type Scope,
  scorecardOf,
  type Source,
  unlessRefused,
} from "./source.js";

const HOW_TO_CHOOSE =
  "These are the first metrics of mango.yml. Choose others there, as in scorecard: [revenue, signups].";
/** A longer period is drawn and marked by the week. */
const MOST_DAYS = 100;
const NAMED_ROWS = 2;

/** One line of the scorecard. A metric that is withheld has only a null `value`. */
interface Score {
  metric: string;
  currency?: string;
  value: number | null;
  before?: number | null;
  target?: number | null;
  expected?: number | null;
  attainment?: number | null;
  /** The rows within the period that are unusual. */
  unusual?: string[];
}

export interface Scorecard {
  scorecard: Score[];
  tables: ResultTable[];
}

/** Metrics that can be asked for together. */
interface Batch {
  metrics: string[];
  call: Pick<MetricsInput, "period" | "compare">;
  /** The period that is marked in their trends, and the length of those trends' rows. */
  trend?: { period: Period; grain: Grain };
  /** Says so if their figures are not of the scorecard's period. */
  remark?: string;
}

interface Found {
  figures: Figures;
  batch: Batch;
  series?: Judged[];
}

interface Line {
  score: Score;
  columns: [name: string, value: unknown, kind: ColumnKind][];
}

export function batchesOf(input: ScorecardInput, scope: Scope): { period: Period; batches: Batch[] } {
  const { now } = scope;
  const period = periodOf(input.period ?? "this month", scope);
  const over = (own: Period, grain: Grain): Omit<Batch, "metrics"> => ({
    call: { period: own.name, compare: "previous" },
    trend: { period: own, grain },
  });
  // The newest cohort whose next month is over.
  const cohort = earliest(
    DateTime.fromMillis(+period.end - 1, { zone: now.zone }),
    now.minus({ months: 2 }),
  ).toFormat("yyyy-MM");
  const ways = {
    usual: over(period, grainFor(period, now, MOST_DAYS)),
    // A day's funnel is too small to show a trend.
    funnel: over(period, "month"),
    retention: { ...over(periodOf(cohort, scope), "month"), remark: `cohort of ${cohort}` },
    undated: { call: {}, remark: "as of now" },
  };
  const wayOf = (figure: string): string =>
    isUndated(figure, scope)
      ? "undated"
      : (["retention", "funnel"].find((kind) => restsOn(figure, scope, (metric) => metric.kind === kind)) ??
        "usual");
  const batches = Object.entries(ways).map(([name, way]) => ({
    ...way,
    metrics: scorecardOf(scope).filter((figure) => wayOf(figure) === name),
  }));
  return { period, batches: batches.filter(({ metrics }) => metrics.length > 0) };
}

export async function scorecard(input: ScorecardInput, source: Source): Promise<Scorecard> {
  const { definitions, now } = source;
  const { period, batches } = batchesOf(input, source);
  const results = await Promise.all(
    batches.map(async (batch) => ({
      batch,
      ...(await figuresOf(batch.metrics, (some) => ask(some, batch, source))),
    })),
  );
  const found = results.flatMap(({ batch, figures: all }) =>
    all.map((figures): Found => {
      const rows = figures.trend ?? [];
      const series =
        batch.trend && judged({ ...figures, rows }, batch.trend.period, batch.trend.grain, source);
      return { figures, batch, series };
    }),
  );
  const refusals = new Map(results.flatMap((result) => [...result.refusals]));
  if (found.length === 0 && refusals.size > 0) throw [...refusals.values()][0];

  const lines = scorecardOf(source).flatMap((metric): Line[] => {
    const own = found.filter(({ figures }) => figures.metric === metric).map(lineOf);
    const kind: ColumnKind = { role: "figure", heading: figureInWords(metric) };
    return own.length > 0 ? own : [{ score: { metric, value: null }, columns: [[metric, null, kind]] }];
  });
  const ordered = scorecardOf(source).flatMap((metric) =>
    found.filter(({ figures }) => figures.metric === metric),
  );
  const columns = lines.flatMap((line) => line.columns);
  const {
    basis,
    details = [],
    ...grounds
  } = groundsOf(
    found.map(({ figures }) => figures),
    refusals,
  );
  const table: ResultTable = {
    ...grounds,
    rows: columns.length > 0 ? [Object.fromEntries(columns.map(([name, value]) => [name, value]))] : [],
    kinds: new Map(columns.map(([name, , kind]) => [name, kind])),
    isEmpty: columns.length === 0,
    emptyText: "None of its metrics can be shown here.",
    show: { title: `Scorecard, ${period.name}` },
    dates: datesOf(
      [],
      whenOf([], { period: period.name, compare: "previous" }, definitions, now),
      definitions,
      figureInWords,
    ),
    basis: definitions.scorecard.length > 0 ? [] : [HOW_TO_CHOOSE],
    // Ten definitions in the footer would bury ten figures.
    details: [...basis, ...details],
    trends: ordered.flatMap(smallTrend),
  };
  return { scorecard: lines.map(({ score }) => score), tables: [table] };
}

/** One call for the figures, those before, their targets and their trends, so that each collection is read once. */
async function ask(figures: string[], { call, trend }: Batch, source: Source): Promise<MetricsResult> {
  const { offered, definitions } = source;
  const parts = offered.flatMap((metric) => {
    const { name, target } = metric;
    if (!figures.includes(name) || !trend) return [];
    // Beside a part, a retention is one figure and not a triangle.
    if (baseOf(metric, definitions.metrics).kind === "retention") return [`${name}.size`];
    return offered.some((other) => other.name === target?.metric)
      ? TARGET_PARTS.map((part) => `${name}.${part}`)
      : [];
  });
  const input = {
    ...call,
    metrics: figures,
    trend: trend && { ...withHistory(trend.period, trend.grain, source), metrics: figures },
  };
  const whole = source.query({ ...input, metrics: [...figures, ...parts] });
  // A target that is refused does not take its metric with it.
  return figures.length > 1 || parts.length === 0
    ? whole
    : ((await unlessRefused(whole)) ?? source.query(input));
}

/** With no band, which would flatten so small a line. */
function smallTrend({ figures, series = [], batch: { trend } }: Found): Trend[] {
  if (!trend || series.every(({ value }) => value === null)) return [];
  const { points, ...rest } = trendOf(figures, series, trend.grain);
  return [{ ...rest, points: points.map(({ low: _low, high: _high, ...point }) => point) }];
}

function lineOf({
  figures: { metric, currency, heading, kind, rows, about },
  series = [],
  batch,
}: Found): Line {
  const [row = {}] = rows;
  const [value = null, before, target = null, expected = null, attainment = null] = [
    "",
    "_before",
    ...TARGET_PARTS.map((part) => `.${part}`),
  ].map((suffix) => numberOf(row[metric + suffix]));
  const unusual = unusualIn(series).map(({ period }) => period);
  const format = kind.format ?? (Number.isInteger(value) ? "integer" : "decimal");
  const pace = paceText(value, expected, format);
  const named = unusual.slice(-NAMED_ROWS).map((period) => periodText(period, batch.trend?.grain));
  const remarks = [
    batch.remark,
    pace &&
      attainment !== null &&
      `${pace}, at ${amountText(attainment, "percent")} of the ${amountText(target ?? 0, format)} target`,
    unusual.length > 0 &&
      `⚠️ unusual: ${named.join(", ")}${unusual.length > NAMED_ROWS ? ` and ${unusual.length - NAMED_ROWS} more` : ""}`,
  ].filter(Boolean);
  const name = currency ? `${metric} ${currency}` : metric;
  const own: ColumnKind = { ...kind, heading, ...(remarks.length > 0 && { remark: remarks.join(" · ") }) };
  const isCompared = about.kinds.some(([column]) => column === `${metric}_before`);
  return {
    score: {
      metric,
      ...(currency && { currency }),
      value,
      ...(isCompared && { before }),
      ...(pace && { target, expected, attainment }),
      unusual,
    },
    columns: [
      [name, row[metric] ?? null, own],
      ...(isCompared ? ([[`${name}_before`, before, { ...kind, earlierOf: name }]] as Line["columns"]) : []),
    ],
  };
}
