import type { Definitions } from "../../definitions/definitions.js";
import {
  baseOf,
  type Measure,
  measuresWithin,
  type Metric,
  metricsWithin,
  MOVEMENTS,
  partsOf,
  splitFigure,
  TARGET_PARTS,
} from "../../definitions/metric.js";
import { inWords, wordsOf } from "../../english/names.js";
import type { Window } from "../../time/lengths.js";
import { traitsOf } from "../kinds/traits.js";

type Metrics = ReadonlyMap<string, Metric>;

/** A metric or one of its parts, with what decides the words that may go with it. */
export interface Figure {
  /** As `query_metrics` takes it. */
  name: string;
  metric: Metric;
  measures: Measure[];
  format: string | undefined;
  isDated: boolean;
  /** Whether it is read at a moment, as customers are, and not added up over a period. */
  isLevel: boolean;
  /** Whether it answers "how many". */
  isCount: boolean;
  /** Whether those behind it are the ones who acted, as churned customers are and closed tickets are not. */
  countsDoers: boolean;
  /** Whether it is a sum or a count, and not an average or a rate. */
  isTotal: boolean;
  /** Whether it is shown with its parts, in a display of its own. */
  hasParts: boolean;
  /** Whether it reads the metric's target. */
  isOfTarget: boolean;
  /** How far back it reaches from a row's end. */
  window?: Window | undefined;
  /** For a funnel's step: it stands for those who took this step and not the next. */
  isStalled?: true;
}

/** A sum of one of these counts things. Any other sum may be money, whether or not it has a format. */
const QUANTITIES = new Set("quantity qty count units seats items stock views clicks visits".split(" "));
const KIND_NAMES: Partial<Record<Metric["kind"], string[]>> = {
  funnel: ["funnel"],
  retention: ["retention", "cohort retention", "cohorts"],
};
const PART_NAMES = new Map([
  ["net_retention", ["net retention", "net revenue retention", "NRR"]],
  ["gross_retention", ["gross retention", "gross revenue retention", "GRR"]],
  ["attainment", ["attainment", "target attainment"]],
]);
/** What entities did, for "who signed up?". */
const DEEDS = new Map([
  ["signups", ["signed up"]],
  ["expansion", ["upgraded", "expanded"]],
  ["contraction", ["downgraded"]],
  ["churn", ["churned"]],
  ["reactivation", ["reactivated", "came back"]],
]);

export function figuresOf(metric: Metric, definitions: Definitions): Figure[] {
  const { metrics } = definitions;
  const base = baseOf(metric, metrics);
  const measures = measuresWithin([metric], metrics);
  const parts = partsOf(metric, metrics);
  const window = metric.kind === "variant" ? metric.window : undefined;
  return [undefined, ...parts, ...(metric.target ? TARGET_PARTS : [])].map((part) => {
    const name = part ? `${metric.name}.${part}` : metric.name;
    const { nature, timing, format } = traitsOf(name, definitions);
    return {
      name,
      metric,
      measures,
      format,
      isDated: timing !== "now",
      isLevel: timing !== "flow",
      isCount: part
        ? base.kind === "funnel"
        : base.kind === "measure" && !format?.match(/^[A-Z]{3}$/) && counts(base),
      countsDoers: base.kind !== "measure" || base.distinct !== undefined || DEEDS.has(metric.name),
      isTotal: nature !== "rate",
      isOfTarget: TARGET_PARTS.some((each) => each === part),
      hasParts: !part && parts.length > 0,
      window,
    };
  });
}

function accumulatorOf({ value = {} }: Measure): string {
  return Object.keys(value)[0] ?? "";
}

function counts({ name, distinct, value = {}, format }: Measure): boolean {
  if (distinct !== undefined || "$count" in value || value.$sum === 1) return true;
  if (value.$sum === undefined || format) return format === "integer" && "$sum" in value;
  const summed = typeof value.$sum === "string" ? value.$sum : "";
  return [summed, name].some((text) => QUANTITIES.has(wordsOf(text).at(-1) ?? ""));
}

/** The names that the team gave it. */
export function givenNamesOf({ name, synonyms }: Metric): string[] {
  return [name, inWords(name), ...synonyms];
}

/** The names that follow from what it is. A name that the team gave to any metric outranks them. */
export function impliedNamesOf({ name, metric, format }: Figure, metrics: Metrics): string[] {
  const given = givenNamesOf(metric);
  const after = (...words: string[]): string[] =>
    given.flatMap((own) => words.map((word) => `${own} ${word}`));
  const before = (...words: string[]): string[] =>
    given.flatMap((own) => words.map((word) => `${word} ${own}`));
  const part = name.slice(metric.name.length + 1);
  const inner = "metric" in metric && metrics.get(metric.metric);
  const innerNames = inner ? givenNamesOf(inner) : [];
  const isMovement = metric.kind === "movements" && MOVEMENTS.some((each) => each === part);
  const moved = isMovement ? innerNames.map((own) => `${part === "churn" ? "churned" : part} ${own}`) : [];
  if (part) return [...after(inWords(part)), ...moved, ...(PART_NAMES.get(part) ?? [])];

  if (metric.kind === "movements")
    return innerNames.flatMap((own) => ["bridge", "movements", "waterfall"].map((word) => `${own} ${word}`));
  if (metric.kind === "variant" && metric.window?.kind === "trailing" && !metric.filter && !metric.offset) {
    const { count, unit } = metric.window.length;
    return innerNames.flatMap((own) =>
      ["rolling", "trailing"].map((word) => `${word} ${count} ${unit} ${own}`),
    );
  }
  if (metric.kind === "measure") {
    if (metric.percentile?.p === 50 || accumulatorOf(metric) === "$median") return before("median");
    return accumulatorOf(metric) === "$avg" ? before("average", "avg") : [];
  }
  const kindNames = KIND_NAMES[metric.kind] ?? [];
  return [...kindNames, ...after(...kindNames), ...(format === "percent" ? after("rate") : [])];
}

/** What those behind it did: "churned" for `churned_customers`. */
export function deedsOf({ name, metric, isCount, isLevel }: Figure): string[] {
  if (name !== metric.name)
    return metric.kind === "movements" ? (DEEDS.get(name.split(".")[1] ?? "") ?? []) : [];
  if (!isCount || isLevel) return [];
  return givenNamesOf(metric).flatMap((own) => {
    const [first = "", ...rest] = wordsOf(own);
    return /.{3}ed$/.test(first) && rest.length <= 1
      ? [first]
      : own === "signups"
        ? (DEEDS.get(own) ?? [])
        : [];
  });
}

/** The steps of a funnel at which some may stall, with the words for that. */
export function stallsOf(figure: Figure, metrics: Metrics): [Figure, string[]][] {
  const [, part = ""] = splitFigure(figure.name);
  const step =
    figure.metric.kind === "funnel" && figure.metric.steps.slice(0, -1).includes(part) && metrics.get(part);
  if (!step) return [];
  const verbs = ["stalled at", "stalled after", "dropped off after", "stopped after"];
  return [
    [
      { ...figure, isStalled: true },
      givenNamesOf(step).flatMap((own) => verbs.map((verb) => `${verb} ${own}`)),
    ],
  ];
}

/** Whether the team built the first on the second, as `revenue_ytd` is on `revenue`. */
export function isBuiltOn({ metric }: Figure, { metric: other }: Figure, metrics: Metrics): boolean {
  return metricsWithin([metric], metrics).some(({ name }) => name === other.name);
}
