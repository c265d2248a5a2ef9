import {
  baseOf,
  type Measure,
  measuresWithin,
  type Metric,
  metricsWithin,
  partsOf,
  TARGET_PARTS,
} from "../../definitions/metric.js";
import { inWords, wordsOf } from "../../english/names.js";
import type { Length } from "../../time/lengths.js";

type Metrics = ReadonlyMap<string, Metric>;

/** A metric or one of its parts, with what decides the words that may go with it. */
export interface Figure {
  /** As `query_metrics` takes it. */
  name: string;
  metric: Metric;
  measures: Measure[];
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
  /** How far back it reaches, if it is a rolling figure. */
  window?: Length | undefined;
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

export function figuresOf(metric: Metric, metrics: Metrics): Figure[] {
  const base = baseOf(metric, metrics);
  const measures = measuresWithin([metric], metrics);
  const parts = partsOf(metric, metrics);
  const window = metric.kind === "variant" ? metric.window : undefined;
  const isPlain = base.kind === "measure";
  const whole: Figure = {
    name: metric.name,
    metric,
    measures,
    isDated: measures.every(({ time, active, snapshot }) => time ?? active ?? snapshot),
    isLevel: parts.length === 0 && (window !== undefined || measures.every(({ time }) => !time)),
    isCount: isPlain && counts(base),
    countsDoers: !isPlain || base.distinct !== undefined || DEEDS.has(metric.name),
    isTotal: isPlain && (base.distinct !== undefined || ["$sum", "$count"].includes(accumulatorOf(base))),
    hasParts: parts.length > 0,
    window: window?.kind === "trailing" ? window.length : undefined,
  };
  const partOf = (part: string): Figure => ({
    ...whole,
    name: `${metric.name}.${part}`,
    isCount: base.kind === "funnel",
    isTotal: base.kind === "funnel",
    hasParts: false,
  });
  return [whole, ...[...parts, ...(metric.target ? TARGET_PARTS : [])].map(partOf)];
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
export function impliedNamesOf({ name, metric }: Figure, metrics: Metrics): string[] {
  const given = givenNamesOf(metric);
  const after = (...words: string[]): string[] =>
    given.flatMap((own) => words.map((word) => `${own} ${word}`));
  const before = (...words: string[]): string[] =>
    given.flatMap((own) => words.map((word) => `${word} ${own}`));
  const part = name.slice(metric.name.length + 1);
  if (part) return [...after(inWords(part)), ...(PART_NAMES.get(part) ?? [])];

  const inner = "metric" in metric && metrics.get(metric.metric);
  const innerNames = inner ? givenNamesOf(inner) : [];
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
  return [...kindNames, ...after(...kindNames)];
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

/** Whether the team built the first on the second, as `revenue_ytd` is on `revenue`. */
export function isBuiltOn({ metric }: Figure, { metric: other }: Figure, metrics: Metrics): boolean {
  return metricsWithin([metric], metrics).some(({ name }) => name === other.name);
}
