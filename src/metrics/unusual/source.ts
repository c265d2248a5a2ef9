import type { DateTime } from "luxon";
import type { Document } from "mongodb";
import { isToolError, type ToolExecutionError } from "../../base/tool-error.js";
import type { Definitions } from "../../definitions/definitions.js";
import { type Metric, metricsWithin, splitFigure } from "../../definitions/metric.js";
import type { ColumnKind, ResultTable, Warning } from "../../results/table.js";
import type { Period } from "../../time/period.js";
import { traitsOf } from "../kinds/traits.js";
import type { ChangeInput, MetricsInput } from "../plan/input.js";
import type { Driver } from "../series/drivers.js";
import type { About } from "../table/about.js";
import { figureInWords } from "../table/columns.js";
import { whenOf } from "../table/periods.js";
import type { MetricsResult } from "../table/table.js";

/** How many metrics make the scorecard of a file that names none. */
const FIRST_FEW = 5;

/** What one asker may see, at one moment. */
export interface Scope {
  now: DateTime;
  definitions: Definitions;
  offered: Metric[];
}

/** What `explain_change` gives. `rows` are the whole and then the drivers, as a reader names them. */
export interface Explanation {
  drivers: Driver[];
  standsOut: boolean;
  rows: Document[];
}

/** The metric tools, as one asker has them. */
export interface Source extends Scope {
  query(input: MetricsInput): Promise<MetricsResult>;
  explain(input: ChangeInput): Promise<Explanation>;
}

/** One metric's column of a result. Amounts in several currencies make one for each. */
export interface Figures {
  metric: string;
  currency?: string;
  heading: string;
  kind: ColumnKind;
  rows: Document[];
  trend?: Document[];
  about: About;
}

export function periodOf(period: string, { now, definitions }: Scope): Period {
  return whenOf([], { period }, definitions, now).period as Period;
}

/** For what a result can do without: undefined if it is refused. */
export function unlessRefused<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error: unknown) =>
    isToolError(error) && !error.fatal ? undefined : Promise.reject(error),
  );
}

/** The scorecard's figures that the asker may see. A hidden one is left out without a word. */
export function scorecardOf({ definitions: { scorecard }, offered }: Scope): string[] {
  const names = offered.map(({ name }) => name);
  if (scorecard.length === 0) return names.slice(0, FIRST_FEW);
  return scorecard.filter((figure) => names.includes(splitFigure(figure)[0]));
}

/** Whether the figure, or any metric that it is made from, passes the test. */
export function restsOn(
  figure: string,
  { definitions: { metrics } }: Scope,
  test: (metric: Metric) => unknown,
): boolean {
  const metric = metrics.get(splitFigure(figure)[0]);
  return metric !== undefined && metricsWithin([metric], metrics).some(test);
}

export function isUndated(figure: string, { definitions }: Scope): boolean {
  return traitsOf(figure, definitions).timing === "now";
}

/**
 * Asks for the metrics in one call, so that they share their passes. If that is refused, or one of them splits
 * the rows by currency, it asks for each apart, so that no metric takes the others with it.
 */
export async function figuresOf(
  metrics: string[],
  ask: (metrics: string[]) => Promise<MetricsResult>,
): Promise<{ figures: Figures[]; refusals: Map<string, ToolExecutionError> }> {
  const [first] = metrics;
  if (!first) return { figures: [], refusals: new Map() };
  let [figures, left]: [Figures[], string[]] = [[], metrics];
  try {
    const result = await ask(metrics);
    const isSplit = result.about.kinds.some(([, { currencyIn }]) => currencyIn);
    if (metrics.length === 1 || !isSplit) {
      // Alone, one that was withheld for its currencies gets a figure for each.
      const withheld = result.about.warnings.filter(
        ({ code, subject }) => code === "withheld" && metrics.length > 1 && metrics.includes(subject),
      );
      const about = {
        ...result.about,
        warnings: result.about.warnings.filter((each) => !withheld.includes(each)),
      };
      left = withheld.map(({ subject }) => subject);
      figures = metrics.flatMap((metric) =>
        left.includes(metric) ? [] : figuresIn({ ...result, about }, metric),
      );
    }
  } catch (error) {
    if (!isToolError(error) || error.fatal) throw error;
    if (metrics.length === 1) return { figures: [], refusals: new Map([[first, error]]) };
  }
  const apart = await Promise.all(left.map((metric) => figuresOf([metric], ask)));
  return {
    figures: [...figures, ...apart.flatMap((each) => each.figures)],
    refusals: new Map(apart.flatMap(({ refusals }) => [...refusals])),
  };
}

function figuresIn({ rows, trend, about }: MetricsResult, metric: string): Figures[] {
  const { currencyIn, periodName: _later, ...kind } = new Map(about.kinds).get(metric) ?? {};
  const whole = { metric, heading: figureInWords(metric), kind, rows, trend, about };
  if (!currencyIn) return [whole];
  return [...new Set(rows.map((row) => String(row[currencyIn])))].map((currency) => {
    const isOwn = (row: Document): boolean => String(row[currencyIn]) === currency;
    return {
      ...whole,
      currency,
      heading: `${whole.heading} (${currency})`,
      kind: { ...kind, format: /^[A-Z]{3}$/i.test(currency) ? currency : undefined },
      rows: rows.filter(isOwn),
      trend: trend?.filter(isOwn),
    };
  });
}

/** What several results rest on, each thing once. */
export function groundsOf(
  figures: Figures[],
  refusals: Map<string, ToolExecutionError>,
): Pick<ResultTable, "query" | "basis" | "details" | "warnings" | "reads" | "truncated"> {
  const tables = [...new Set(figures.map(({ about }) => about))];
  const each = <Item>(of: (about: About) => Item[] | undefined): Item[] => [
    ...new Map(
      tables.flatMap((table) => of(table) ?? []).map((item) => [JSON.stringify(item), item]),
    ).values(),
  ];
  const refused = [...refusals].map(([metric, { message }]): Warning => {
    const text = `${figureInWords(metric)}: ${message}`;
    return { code: "withheld", subject: metric, forModel: text, forReader: text };
  });
  return {
    query: each(({ query }) => [query]).join("\n\n"),
    basis: each(({ basis }) => basis),
    details: each(({ details }) => details),
    warnings: [...refused, ...each(({ warnings }) => warnings)],
    reads: each(({ reads }) => reads),
    truncated: false,
  };
}

export function numberOf(value: unknown): number | null {
  return value === null || value === undefined ? null : Number(value);
}
