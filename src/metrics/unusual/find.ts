import { DateTime } from "luxon";
import type { Document } from "mongodb";
import { capitalised, shorten } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { valueText } from "../../mongo/tools/result-text.js";
import { amountText } from "../../render/table/number.js";
import type { ColumnKind, ResultTable, Trend } from "../../results/table.js";
import type { Period } from "../../time/period.js";
import { type Grain, shifted } from "../../time/units.js";
import type { UnusualInput } from "../plan/input.js";
import type { Driver } from "../series/drivers.js";
import { grainFor, judged, type Judged, periodName, trendOf, unusualIn, withHistory } from "./history.js";
import {
  type Scope,
  unlessRefused,
  type Figures,
  figuresOf,
  groundsOf,
  isUndated,
  periodOf,
  restsOn,
  scorecardOf,
  type Source,
} from "./source.js";

/** Each explanation takes several queries, so only the most striking runs get one. */
const MAX_EXPLAINED = 4;
const MOST = 0.6;
const USUAL_PERIODS: Record<Grain, string> = {
  hour: "last 24 hours",
  day: "last 14 days",
  week: "last 4 weeks",
  month: "last 3 months",
  quarter: "last quarter",
  year: "last year",
};

interface Finding {
  metric: string;
  period: string;
  value: number | null;
  expected: number;
  low: number;
  high: number;
  currency?: string;
  driver?: Driver;
}

export interface Unusual {
  unusual: Finding[];
  /** For each metric, the last finished row that it could judge. One with too little history has none. */
  judgedUpTo: Record<string, string>;
  tables: ResultTable[];
}

interface Examined {
  figures: Figures;
  series: Judged[];
}

type Explained = Map<Judged, { driver: Driver; words: string }>;

/** The `query_metrics` call that it stands on. */
export function unusualRequest(
  input: UnusualInput,
  source: Scope,
): { period: Period; grain: Grain; metrics: string[] } {
  const period = periodOf(input.period ?? USUAL_PERIODS[input.grain ?? "day"], source);
  const grain = input.grain ?? grainFor(period, source.now);
  const metrics = input.metrics ?? scorecardOf(source).filter((name) => !isUndated(name, source));
  if (metrics.length === 0)
    throw new ToolExecutionError("No metric of the scorecard has a date. Name one that has.");
  return { period, grain, metrics };
}

export async function findUnusual(input: UnusualInput, source: Source): Promise<Unusual> {
  const { period, grain, metrics } = unusualRequest(input, source);
  const call = { ...withHistory(period, grain, source), filter: input.filter };
  const { figures: all, refusals } = await figuresOf(metrics, (some) =>
    source.query({ ...call, metrics: some }),
  );
  if (all.length === 0 && refusals.size > 0) throw [...refusals.values()][0];
  const examined = all.map((figures) => ({ figures, series: judged(figures, period, grain, source) }));
  const explained = await explanations(examined, grain, input.filter, source);

  const found = examined.filter(({ series }) => unusualIn(series).length > 0);
  const judgedUpTo = examined.flatMap(({ figures, series }) => {
    const last = series.findLast(({ isAsked, verdict }) => isAsked && verdict);
    return last ? [[figures.metric, last.period]] : [];
  });
  const { basis, details = [], ...grounds } = groundsOf(all, refusals);
  // A filter must be stated, but the definitions of a whole scorecard would bury the findings.
  const isBrief = !input.filter && metrics.length > 1;
  const shared = {
    ...grounds,
    basis: isBrief ? [] : basis,
    details: isBrief ? [...basis, ...details] : details,
    dates: [
      period.words,
      `Each finished ${grain} is judged by those before it.`,
      ...examined.flatMap((each) => unjudged(each, grain, source)),
    ],
  };
  const title = input.show?.title ?? `Unusual values, ${period.name}`;
  const emptyText = judgedUpTo.length > 0 ? "Nothing is unusual." : "Nothing could be judged.";
  const trendsOf = (some: Examined[]): Trend[] =>
    some
      .filter(({ series }) => series.some(({ verdict }) => verdict))
      .map(({ figures, series }) => trendOf(figures, series, grain));
  const nothing = { rows: [], kinds: new Map(), isEmpty: true, emptyText, show: { title } };
  const tables: ResultTable[] =
    found.length === 0
      ? [{ ...shared, ...nothing, trends: trendsOf(examined) }]
      : found.map((each, at) => ({
          ...shared,
          // One copy of the query is enough.
          ...(at > 0 && { query: "", details: [] }),
          ...findingsTable(each, explained, grain),
          isEmpty: false,
          trends: trendsOf([each]),
        }));
  return {
    unusual: found.flatMap(({ figures: { metric, currency }, series }) =>
      unusualIn(series).map((row): Finding => {
        const { expected = 0, low = 0, high = 0 } = row.verdict ?? {};
        const driver = explained.get(row)?.driver;
        return {
          metric,
          period: row.period,
          value: row.value,
          expected,
          low,
          high,
          ...(currency && { currency }),
          ...(driver && { driver }),
        };
      }),
    ),
    judgedUpTo: Object.fromEntries(judgedUpTo),
    tables,
  };
}

/** Says so if some of a metric's rows in the period got no verdict. */
function unjudged(
  { figures: { metric, heading }, series }: Examined,
  grain: Grain,
  source: Source,
): string[] {
  if (restsOn(metric, source, ({ kind }) => kind === "retention"))
    return [`${heading} is not judged, since a cohort's figure goes on changing.`];
  const asked = series.filter(({ isAsked, isFinished }) => isAsked && isFinished);
  if (asked.length === 0) return [`No ${grain} of it is finished yet.`];
  if (asked.every(({ value }) => value === null)) return [`${heading} has no figure to judge.`];
  const first = asked.find(({ verdict }) => verdict);
  if (!first) return [`${heading} has too little history to judge.`];
  const isLate = asked.some(({ period, value }) => period < first.period && value !== null);
  return isLate ? [`${heading} has too little history before ${first.period}.`] : [];
}

function findingsTable(
  { figures, series }: Examined,
  explained: Explained,
  grain: Grain,
): Pick<ResultTable, "rows" | "kinds" | "show"> {
  const { format = "decimal" } = trendOf(figures, series, grain);
  const unusual = unusualIn(series);
  const hasDriver = unusual.some((row) => explained.has(row));
  const rows = unusual.map((row) => {
    const { expected = 0, low = 0, high = 0 } = row.verdict ?? {};
    const ends = format === "integer" ? [Math.ceil(low), Math.floor(high)] : [low, high];
    return {
      period: row.period,
      value: row.value,
      expected: format === "integer" ? Math.round(expected) : expected,
      usual: ends.map((end) => amountText(end, format)).join(" to "),
      ...(hasDriver && { driver: explained.get(row)?.words ?? null }),
    };
  });
  const kinds: Record<string, ColumnKind> = {
    period: { role: "key", heading: capitalised(grain), grain },
    value: { role: "figure", heading: figures.heading, format },
    expected: { role: "figure", heading: "Expected", format },
    usual: { role: "figure", heading: "Usual range" },
    driver: { heading: "Lies most in" },
  };
  return { rows, kinds: new Map(Object.entries(kinds)), show: { title: `Unusual: ${figures.heading}` } };
}

/** How many times further from what was expected a row lies than the edge of its range. */
function strength({ value, verdict }: Judged): number {
  const { expected = 0, low = 0, high = 0 } = verdict ?? {};
  const distance = (value ?? 0) - expected;
  return Math.abs(distance / ((distance < 0 ? low : high) - expected));
}

async function explanations(
  examined: Examined[],
  grain: Grain,
  filter: Document | undefined,
  source: Source,
): Promise<Explained> {
  const runs = examined
    .filter(({ figures }) => !figures.currency)
    .flatMap((each) =>
      runsIn(each.series).map((run) => ({ ...each, run, peak: Math.max(...run.map(strength)) })),
    )
    .sort((a, b) => b.peak - a.peak);
  const explained: Explained = new Map();
  await Promise.all(
    runs.slice(0, MAX_EXPLAINED).map(async ({ figures: { metric }, series, run, peak }) => {
      // A period cannot be a range of hours.
      const rows = grain === "hour" ? run.filter((row) => strength(row) === peak).slice(0, 1) : run;
      const periods = besideUsual(rows, series, grain, source.now);
      const explanation = await unlessRefused(source.explain({ metric, ...periods, filter }));
      const [[driver], [whole, { dimension, value } = {}]] = [
        explanation?.drivers ?? [],
        explanation?.rows ?? [],
      ];
      // It must make up most of the change, and go the same way.
      if (!driver || !explanation?.standsOut || !((driver.change ?? 0) / whole?.change >= MOST)) return;
      const name =
        typeof value === "string"
          ? shorten(value, 80)
          : value === null
            ? "(none)"
            : valueText(value, "UTC", 80);
      for (const row of rows) explained.set(row, { driver, words: `${name} (${dimension})` });
    }),
  );
  return explained;
}

/** Unusual rows that follow one another, on the same side of their range. */
function runsIn(series: Judged[]): Judged[][] {
  const isHigh = ({ value, verdict }: Judged): boolean => (value ?? 0) > (verdict?.expected ?? 0);
  const runs: Judged[][] = [];
  for (const [at, row] of series.entries()) {
    if (!row.isAsked || !row.verdict?.isUnusual) continue;
    const last = runs.at(-1)?.at(-1);
    if (last && last === series[at - 1] && isHigh(last) === isHigh(row)) runs.at(-1)?.push(row);
    else runs.push([row]);
  }
  return runs;
}

/** A run's period, and the latest like it that held nothing unusual: for days and hours, whole weeks earlier. */
function besideUsual(
  run: Judged[],
  series: Judged[],
  grain: Grain,
  { zone }: DateTime,
): { period: string; compare: string } {
  const step = grain === "hour" || grain === "day" ? "weeks" : (`${grain}s` as const);
  const movedBack = (count: number): [DateTime, DateTime] =>
    [run[0], run.at(-1)].map((row) =>
      DateTime.fromISO(row?.period ?? "", { zone }).minus({ [step]: count }),
    ) as [DateTime, DateTime];
  const textOf = ([first, last]: [DateTime, DateTime]): string =>
    grain === "hour"
      ? periodName(first, grain)
      : `${periodName(first, "day")}..${periodName(shifted(last, grain, 1).minus(1), "day")}`;
  const holdsUnusual = (ends: DateTime[]): boolean => {
    const [first = "", last = ""] = ends.map((time) => periodName(time, grain));
    return series.some(({ period, verdict }) => verdict?.isUnusual && period >= first && period <= last);
  };
  let count = 1;
  while (holdsUnusual(movedBack(count))) count++;
  return { period: textOf(movedBack(0)), compare: textOf(movedBack(count)) };
}
