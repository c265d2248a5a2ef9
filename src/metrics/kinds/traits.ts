import { lastNameOf } from "../../base/text.js";
import type { Definitions } from "../../definitions/definitions.js";
import type { Formula } from "../../definitions/formula.js";
import {
  inputsOf,
  measuresWithin,
  type Metric,
  splitFigure,
  TARGET_PARTS,
} from "../../definitions/metric.js";
import { inWords } from "../../english/names.js";
import { dimensionAt, routeOf } from "../plan/routes.js";
import { valueOf } from "./measure.js";

/** What a figure is, as far as the definitions tell. */
export interface Traits {
  /** A "sum" adds up over groups, a "count" of different things does not, and a "rate" lies among its groups. */
  nature: "sum" | "count" | "rate";
  /** A "flow" happens over a period, a "level" stands at its end, and "now" has no date. */
  timing: "flow" | "level" | "now";
  /** Whether it means nothing over all time. */
  needsPeriod: boolean;
  format?: string;
}

export function metricOf(figure: string, { metrics }: Definitions): Metric {
  return metrics.get(splitFigure(figure)[0]) as Metric;
}

export function traitsOf(figure: string, definitions: Definitions): Traits {
  const metric = metricOf(figure, definitions);
  const [, part] = splitFigure(figure);
  const of = (other: string): Traits => traitsOf(other, definitions);
  const own = (traits: Traits): Traits => ({
    ...traits,
    format: (part ? undefined : metric.format) ?? traits.format,
  });
  const share: Traits = { nature: "rate", timing: "flow", needsPeriod: true, format: "percent" };
  const total: Traits = { nature: "sum", timing: "flow", needsPeriod: true };
  if (metric.target && TARGET_PARTS.some((each) => each === part))
    return part === "attainment" ? share : { ...targetTraits(of(metric.name)), needsPeriod: true };
  switch (metric.kind) {
    case "measure": {
      const { kind, of: argument } = valueOf(metric);
      const { collection, path } = routeOf(definitions, metric.collection, String(argument).slice(1));
      const field =
        kind === "distinct" ? undefined : definitions.collections.get(collection)?.fields.get(path);
      return own({
        nature: kind === "sum" ? "sum" : kind === "distinct" ? "count" : "rate",
        timing: metric.time ? "flow" : (metric.active ?? metric.snapshot) ? "level" : "now",
        needsPeriod: false,
        format:
          field?.currency ??
          (field?.format === "id" || field?.format === "integer" ? undefined : field?.format),
      });
    }
    case "formula": {
      const inputs = inputsOf(metric).map(of);
      const timings = new Set(inputs.map(({ timing }) => timing));
      const isSum = isLinear(metric.formula) && inputs.every(({ nature }) => nature === "sum");
      const [format, another] = new Set(isLinear(metric.formula) ? inputs.map((each) => each.format) : []);
      return own({
        nature: isSum ? "sum" : "rate",
        timing: timings.has("now") ? "now" : timings.has("flow") ? "flow" : "level",
        needsPeriod:
          inputs.some(({ needsPeriod }) => needsPeriod) || (timings.has("flow") && timings.has("level")),
        format: another ? undefined : format,
      });
    }
    case "variant": {
      const inner = of(part ? `${metric.metric}.${part}` : metric.metric);
      const needsPeriod =
        Boolean(metric.offset ?? metric.at) ||
        (inner.needsPeriod && metric.window?.kind !== "trailing" && metric.window?.kind !== "toDate");
      return own({ ...inner, timing: metric.window ? "level" : inner.timing, needsPeriod });
    }
    case "funnel":
      return own(part ? total : share);
    case "retention":
      return own(part === "size" ? total : share);
    case "movements":
      if (part?.endsWith("_retention")) return share;
      return {
        ...total,
        timing: part === "opening" || part === "closing" ? "level" : "flow",
        format: metric.format ?? of(metric.metric).format,
      };
  }
}

/** The targets of a count add up, since they are a sum's documents. */
function targetTraits(traits: Traits): Traits {
  return traits.nature === "count" ? { ...traits, nature: "sum" } : traits;
}

/** Whether it only adds, subtracts and scales its inputs. */
function isLinear(formula: Formula): boolean {
  if (typeof formula !== "object") return typeof formula === "string";
  const { operator, left, right } = formula;
  if (operator === "+" || operator === "-") return (left === 0 || isLinear(left)) && isLinear(right);
  return (
    (typeof right === "number" && isLinear(left)) ||
    (operator === "*" && typeof left === "number" && isLinear(right))
  );
}

export function isDated(metric: Metric, definitions: Definitions): boolean {
  return traitsOf(metric.name, definitions).timing !== "now";
}

/** The collections that a metric's paths may be written for. */
export function collectionsOf(metric: Metric, definitions: Definitions): string[] {
  const inputs = inputsOf(metric).flatMap((input) =>
    collectionsOf(metricOf(input, definitions), definitions),
  );
  return [
    ...new Set([
      ...("of" in metric ? [metric.of] : metric.kind === "measure" ? [metric.collection] : []),
      ...inputs,
    ]),
  ];
}

/** Its own, else those that all its metrics list. A metric of entities takes those that are the entity's. */
export function dimensionsOf(metric: Metric, definitions: Definitions): string[] {
  if (metric.kind === "measure" || metric.dimensions.length > 0) return metric.dimensions;
  const lists = inputsOf(metric).map((input) => {
    const inner = metricOf(input, definitions);
    const [collection = ""] = collectionsOf(inner, definitions);
    const all = measuresWithin([inner], definitions.metrics).map((each) => each.collection);
    return dimensionsOf(inner, definitions).map((path) => {
      const owner = all.find((name) => routeOf(definitions, name, path).hops.length > 0) ?? collection;
      return { written: path, ...dimensionAt(definitions, owner, path) };
    });
  });
  const [first = []] = lists;
  const shared =
    "of" in metric
      ? lists.flat().filter(({ collection }) => collection === metric.of)
      : first.filter((one) =>
          lists.every((list) =>
            list.some(({ collection, path }) => collection === one.collection && path === one.path),
          ),
        );
  return [
    ...new Map(
      shared.toReversed().map(({ collection, path, written }) => [`${collection} ${path}`, written]),
    ).values(),
  ].reverse();
}

/** A dimension goes by its last part, unless that says too little or fits another too. */
export function dimensionInWords(path: string, all: string[]): string {
  const last = lastNameOf(path);
  const isClear =
    !/^(name|_id|id|title)$/.test(last) && all.every((other) => other === path || lastNameOf(other) !== last);
  return inWords(isClear ? last : path);
}
