import { didYouMean } from "../base/suggest.js";
import { quote } from "../base/text.js";
import { referredBy } from "./field-mistakes.js";
import {
  type Measure,
  measuresWithin,
  type Metric,
  metricsWithin,
  splitFigure,
  type Variant,
} from "./metric.js";
import type { At, DefinitionsFile, Mistake } from "./schema.js";

type Metrics = Map<string, Metric>;

/** A metric that is made from others which cannot serve that way. */
export function* inputMistakes(metric: Metric, metrics: Metrics, file: DefinitionsFile): Generator<Mistake> {
  const at = ["metrics", metric.name];
  function* input(
    name: string,
    key: string,
    fits: (measure: Measure) => unknown,
    must: string,
  ): Generator<Mistake> {
    const measure = filteredMeasure(name, metrics);
    if (!measure || !fits(measure)) yield { at: [...at, key], message: `${name} must be ${must}.` };
    else if ("of" in metric && key !== "target")
      yield* entityMistakes(measure, metric.of, file, [...at, key]);
  }
  const event = (name: string): Generator<Mistake> =>
    input(name, metric.kind, ({ time }) => time, "a metric of events, with a collection and a time");

  if (metric.target)
    yield* input(
      metric.target.metric,
      "target",
      ({ time, value }) => time && value?.$sum,
      "a $sum with a time",
    );
  const undated = metric.target && undatedIn(metric, metrics);
  if (undated)
    yield { at: [...at, "target"], message: `${undated.name} is a figure for now, so it takes no target.` };
  if (metric.kind === "variant") yield* variantMistakes(metric, metrics, at);
  if (metric.kind === "retention") for (const name of [metric.cohort, metric.activity]) yield* event(name);
  if (metric.kind === "funnel") {
    for (const name of metric.steps) yield* event(name);
    const twice = metric.steps.find((name, step) => name === "open" || metric.steps.indexOf(name) < step);
    if (twice)
      yield { at: [...at, "funnel"], message: `Two parts would be named ${quote(twice)}. Rename one.` };
  }
  if (metric.kind === "movements") {
    const isLevel = ({ active, value = {} }: Measure): unknown => active && (value.$sum ?? value.$count);
    yield* input(metric.metric, "movements", isLevel, "a $sum with active: [from, until]");
  }
}

/** The measure behind a name, if nothing but filters lies between. */
function filteredMeasure(name: string, metrics: Metrics): Measure | undefined {
  const metric = metrics.get(name);
  if (metric?.kind !== "variant") return metric?.kind === "measure" ? metric : undefined;
  return (metric.offset ?? metric.window ?? metric.at) ? undefined : filteredMeasure(metric.metric, metrics);
}

function undatedIn(metric: Metric, metrics: Metrics): Measure | undefined {
  return measuresWithin([metric], metrics).find(
    ({ time, active, snapshot }) => !(time ?? active ?? snapshot),
  );
}

function* variantMistakes(variant: Variant, metrics: Metrics, at: At): Generator<Mistake> {
  const within = metricsWithin([metrics.get(splitFigure(variant.metric)[0]) as Metric], metrics);
  const measures = within.filter((each) => each.kind === "measure");
  const undated = undatedIn(variant, metrics);
  const key = (["offset", "window", "at"] as const).find((each) => variant[each]);
  if (undated && key)
    yield { at: [...at, key], message: `${undated.name} is a figure for now, so it takes no ${key}.` };
  const event = within.find((each) => "of" in each) ?? measures.find(({ time }) => time);
  if (variant.at && event) {
    const message = `at needs a level, with active or snapshot, and ${event.name} counts what happens in a period. Use offset for an earlier one.`;
    yield { at: [...at, "at"], message };
  }
}

function* entityMistakes(
  measure: Measure,
  entity: string,
  file: DefinitionsFile,
  at: At,
): Generator<Mistake> {
  const reached = new Set([measure.collection]);
  for (const name of reached) {
    for (const field of Object.values(file.collections?.[name]?.fields ?? {}))
      reached.add(referredBy(field) ?? name);
  }
  if (reached.has(entity)) return;
  const advice = didYouMean(entity, [...reached]) || ` Give one of its fields "references: ${entity}".`;
  yield {
    at,
    message: `${measure.name} is of ${measure.collection}, which does not refer to ${quote(entity)}.${advice}`,
  };
}
