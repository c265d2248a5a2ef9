import type { Document } from "mongodb";
import type { Length, Window } from "../time/lengths.js";
import type { Unit } from "../time/units.js";
import { type Formula, namesIn } from "./formula.js";

interface Named {
  name: string;
  description?: string;
  synonyms: string[];
  format?: string;
  dimensions: string[];
  /** Each document of that metric stands for one `per`. */
  target?: { metric: string; per: Unit };
}

/** Read from documents. Has one of `value`, `distinct` and `percentile`, and at most one of `time`, `active` and `snapshot`. */
export interface Measure extends Named {
  kind: "measure";
  collection: string;
  filter?: Document;
  unwind?: string;
  value?: Document;
  distinct?: string;
  /** `of` is an expression, and `p` runs from 0 to 100. */
  percentile?: { of: unknown; p: number };
  time?: string;
  active?: [from: string, until?: string];
  snapshot?: string;
}

export interface FormulaMetric extends Named {
  kind: "formula";
  formula: Formula;
}

/** Another metric, over other documents or at another time. */
export interface Variant extends Named {
  kind: "variant";
  metric: string;
  filter?: Document;
  offset?: Length;
  window?: Window;
  at?: "start";
}

export interface Funnel extends Named {
  kind: "funnel";
  /** The collection of the entities that are followed. */
  of: string;
  steps: string[];
  within?: Length;
}

export interface Retention extends Named {
  kind: "retention";
  of: string;
  cohort: string;
  activity: string;
}

export interface Movements extends Named {
  kind: "movements";
  of: string;
  metric: string;
}

export type Metric = Measure | FormulaMetric | Variant | Funnel | Retention | Movements;

export const TARGET_PARTS = ["target", "expected", "attainment"] as const;
export const MOVEMENTS = ["new", "reactivation", "expansion", "contraction", "churn"] as const;
const MOVEMENT_PARTS = ["opening", ...MOVEMENTS, "closing", "gross_retention", "net_retention"];

export function isCurrency(format: string | undefined): boolean {
  return /^[A-Z]{3}$/.test(format ?? "");
}

/** Splits `activation.signups`. A metric's own name has no dot. */
export function splitFigure(figure: string): [metric: string, part?: string] {
  const dot = figure.indexOf(".");
  return dot < 0 ? [figure] : [figure.slice(0, dot), figure.slice(dot + 1)];
}

/** The metrics and parts that its own figure is made from. Its target is not among them. */
export function inputsOf(metric: Metric): string[] {
  switch (metric.kind) {
    case "measure":
      return [];
    case "formula":
      return namesIn(metric.formula);
    case "variant":
    case "movements":
      return [metric.metric];
    case "funnel":
      return metric.steps;
    case "retention":
      return [metric.cohort, metric.activity];
  }
}

/** The metric that a chain of variants starts from. A variant of a part ends the chain. */
export function baseOf(metric: Metric, metrics: ReadonlyMap<string, Metric>): Metric {
  const inner = metric.kind === "variant" && metrics.get(metric.metric);
  return inner ? baseOf(inner, metrics) : metric;
}

/** The parts that its kind has. Retention also has one for each whole number. */
export function partsOf(metric: Metric, metrics: ReadonlyMap<string, Metric>): string[] {
  const base = baseOf(metric, metrics);
  if (base.kind === "funnel") return [...base.steps, "open"];
  if (base.kind === "retention") return ["size"];
  return base.kind === "movements" ? MOVEMENT_PARTS : [];
}

export function hasPart(metric: Metric, part: string, metrics: ReadonlyMap<string, Metric>): boolean {
  if (metric.target && TARGET_PARTS.some((each) => each === part)) return true;
  const isOffset = baseOf(metric, metrics).kind === "retention" && /^(0|[1-9]\d{0,2})$/.test(part);
  return isOffset || partsOf(metric, metrics).includes(part);
}

/** The metrics and all that they are made from, each once. */
export function metricsWithin(roots: Metric[], metrics: ReadonlyMap<string, Metric>): Metric[] {
  const all = new Set(roots);
  for (const metric of all) {
    for (const [name, part] of inputsOf(metric).map(splitFigure)) {
      const input = metrics.get(name);
      const target = TARGET_PARTS.some((each) => each === part) && metrics.get(input?.target?.metric ?? "");
      for (const each of [input, target]) if (each) all.add(each);
    }
  }
  return [...all];
}

/** The metrics that read documents for these. */
export function measuresWithin(roots: Metric[], metrics: ReadonlyMap<string, Metric>): Measure[] {
  return metricsWithin(roots, metrics).filter((metric) => metric.kind === "measure");
}
