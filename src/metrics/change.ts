import type { Document } from "mongodb";
import { capitalised, shorten } from "../base/text.js";
import { ToolExecutionError } from "../base/tool-error.js";
import { inputsOf, type Measure, type Metric } from "../definitions/metric.js";
import type { Running } from "../mongo/run/run.js";
import { valueText } from "../mongo/tools/result-text.js";
import type { ColumnKind } from "../results/table.js";
import { earlierSpan, spanOf, stepFor } from "../time/spans.js";
import { type About, aboutOf, comparedWith, datesOf, dimensionKind, labelled, metricKind } from "./about.js";
import { changeOf, type Driver, driversOf, type Movement, type Nature, type Part } from "./drivers.js";
import { type Figures, figuresOf, NO_DAY } from "./figures.js";
import type { ChangeInput } from "./input.js";
import { figureOf, inWords, isAdditive, isTotal, measuresOf, type Values } from "./measures.js";
import type { Plan, Planner } from "./plan.js";

const WEIGHT = "#documents";

export interface ChangeResult extends Movement {
  drivers: Driver[];
  /** Where the change lies, or that nothing stands out. */
  finding: string;
  warnings: string[];
  /** The whole and then the drivers, with labels in place of codes. */
  rows: Document[];
  about: About;
}

/** The plan for the whole, and one for each dimension. */
export async function planChange(input: ChangeInput, planner: Planner): Promise<[Plan, Map<string, Plan>]> {
  const [metric] = (await planner.metricsNamed([input.metric])) as [Metric];
  const request = { metrics: [metric.name], period: input.period, filter: input.filter };
  const whole = await planner.plan(request);
  const by = input.by ?? metric.dimensions;
  const base = measuresOf([metric], planner.definitions).at(-1) as Measure;
  const weights = isTotal(metric) ? [] : [{ ...base, name: WEIGHT, distinct: undefined, value: { $sum: 1 } }];
  const plans = new Map<string, Plan>();
  for (const path of by) plans.set(path, await planner.plan({ ...request, by: [path] }, weights));
  return [whole, plans];
}

export async function explainChange(
  input: ChangeInput,
  planner: Planner,
  running: Running,
): Promise<ChangeResult> {
  const [plan, plans] = await planChange(input, planner);
  const { definitions, now, period } = plan;
  if (!period) throw new ToolExecutionError("explain_change needs a period.");
  const [metric] = plan.metrics as [Metric];
  const span = spanOf(period, now);
  const earlier = earlierSpan(span, stepFor(input.compare ?? "previous", undefined, period), now);
  const [total, ...split] = (await Promise.all(
    [plan, ...plans.values()].map((each) =>
      Promise.all([
        figuresOf(each, { span: earlier }, running),
        figuresOf(each, { span, diagnose: true, isCompared: each === plan }, running),
      ]),
    ),
  )) as [Pair, ...Pair[]];

  const figure = (values: Values | undefined): number | null => figureOf(metric, values, definitions);
  const below = metric.kind !== "measure" ? definitions.metrics.get(inputsOf(metric)[1] ?? "") : undefined;
  const weight = (values: Values | undefined): number =>
    Math.abs((below && isTotal(below) ? figureOf(below, values, definitions) : values?.get(WEIGHT)) ?? 0);
  const none = figure(undefined);
  const { before, after } = partsOf(total, figure, weight)[0] ?? { before: none, after: none };
  const nature: Nature = isAdditive(metric) ? "sum" : isTotal(metric) ? "count" : "rate";
  const parts = new Map(
    [...plans.keys()].map((path, at) => [path, partsOf(split[at] as Pair, figure, weight)]),
  );
  const { drivers, standsOut, omitted } = driversOf({ before, after }, parts, nature);

  const kinds = new Map(
    [...plans].map(([path, { passes }]) => [path, passes[0] && dimensionKind(passes[0], 0, definitions)]),
  );
  const rows = drivers.map((driver) => ({
    ...driver,
    value: labelled(driver.value, kinds.get(driver.dimension)),
  }));
  const finding =
    plans.size > 0
      ? findingOf(changeOf({ before, after }), standsOut ? rows[0] : undefined)
      : "The metric has no dimensions to look in.";
  const cautions = [
    ...(nature === "sum" ? [] : [`The groups of ${inWords(metric.name)} do not add up to the whole.`]),
    ...(omitted > 0 ? [`${omitted} values that moved less are left out.`] : []),
  ];
  const all = {
    dimension: "all",
    value: capitalised(inWords(metric.name)),
    before,
    after,
    change: changeOf({ before, after }),
  };
  // Each dimension covers the whole, so the rows of this table never add up.
  const kind: ColumnKind = { ...metricKind(metric, definitions), role: "figure" };
  const about = aboutOf(
    plan,
    [total, ...split].flatMap(([then, later]) => [...later.results, ...then.results]),
    {
      kinds: Object.keys(all).map((column) => [
        column,
        {
          ...(column === "dimension" || column === "value" ? { role: "key" } : kind),
          heading: capitalised(column),
        },
      ]),
      dates: [...datesOf(plan, span), comparedWith(earlier, span, plan)],
      basis: [finding, ...cautions],
      isEmpty: total.every(({ groups }) => groups.size === 0),
      show: input.show,
      hasLater: total[1].hasLater,
    },
  );
  const warnings = [...about.warnings.map(({ forModel }) => forModel), ...cautions];
  return { before, after, drivers, finding, warnings, rows: [all, ...rows], about };
}

type Pair = [before: Figures, after: Figures];

function partsOf(
  pair: Pair,
  figure: (values: Values | undefined) => number | null,
  weight: (values: Values | undefined) => number,
): Part[] {
  const groups = new Map(pair.flatMap((figures) => [...figures.groups]));
  return [...groups.keys()].sort().map((key) => {
    const [before, after] = pair.map((figures) => figures.groups.get(key)?.periods.get(NO_DAY));
    return {
      value: groups.get(key)?.by[0],
      before: figure(before),
      after: figure(after),
      weights: [weight(before), weight(after)],
    };
  });
}

function findingOf(change: number | null, leader: Driver | undefined): string {
  if (change === null) return "Nothing stands out: one of the periods has no figure to compare.";
  if (change === 0) return "Nothing stands out: the whole did not change.";
  if (!leader) return "Nothing stands out: no value moved much beyond its share.";
  const { dimension, value } = leader;
  const text =
    value === null ? "(none)" : typeof value === "string" ? shorten(value, 80) : valueText(value, "UTC", 80);
  // An average can move with the mix of its groups, while their own figures hold or go the other way.
  const isMix = (leader.change ?? 0) * change <= 0;
  const how = isMix ? ", whose share of the whole changed" : "";
  return `The ${change < 0 ? "fall" : "rise"} lies most in ${text} (${inWords(dimension)})${how}. That is where it lies, not its cause.`;
}
