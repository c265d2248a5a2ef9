import type { Document } from "mongodb";
import { pathsInExpression, pathsInFilter, segmentsIn } from "../base/paths.js";
import { lastNameOf } from "../base/text.js";
import type { Definitions } from "../definitions/definitions.js";
import { inputsOf, type Measure, type Metric } from "../definitions/metric.js";
import { type Place, placesOn, routeOf } from "./compile/routes.js";

export type Values = Map<string, number | null>;

function partsOf(ratio: string[], { metrics }: Definitions): Metric[] {
  return ratio.flatMap((name) => metrics.get(name) ?? []);
}

/** What has to be queried for these metrics, each once. */
export function measuresOf(metrics: Metric[], definitions: Definitions): Measure[] {
  return [
    ...new Set(
      metrics.flatMap((metric) =>
        metric.kind !== "measure"
          ? measuresOf(partsOf(inputsOf(metric), definitions), definitions)
          : [metric],
      ),
    ),
  ];
}

/** Whether its groups add up to its whole. */
export function isAdditive(metric: Metric): boolean {
  return "value" in metric && ["$sum", "$count"].some((operator) => operator in (metric.value ?? {}));
}

/** Whether it is 0, and not null, where there is nothing to measure. */
export function isTotal(metric: Metric): boolean {
  return isAdditive(metric) || "distinct" in metric;
}

export function isDated(metric: Metric, definitions: Definitions): boolean {
  return measuresOf([metric], definitions).every(({ time, active }) => time ?? active);
}

/** A ratio is taken here, after grouping. */
export function figureOf(
  metric: Metric,
  values: Values | undefined,
  definitions: Definitions,
): number | null {
  if (!(metric.kind !== "measure")) return values?.get(metric.name) ?? (isTotal(metric) ? 0 : null);
  const [above, below] = partsOf(inputsOf(metric), definitions).map((part) =>
    figureOf(part, values, definitions),
  );
  return above == null || !below ? null : above / below;
}

/** A ratio with none of its own has those that all its parts share. */
export function dimensionsOf(metric: Metric, definitions: Definitions): string[] {
  if (!(metric.kind !== "measure") || metric.dimensions.length > 0) return metric.dimensions;
  const parts = measuresOf([metric], definitions);
  const reaches = (part: Measure, owner: Measure, path: string): boolean =>
    part.collection === owner.collection || part.dimensions.includes(path);
  const shared = parts.flatMap((owner) =>
    owner.dimensions.filter((path) => parts.every((part) => reaches(part, owner, path))),
  );
  return [...new Set(shared)];
}

/** Its own format, else that of the field whose values it sums or averages. */
export function formatOf(metric: Metric, definitions: Definitions): string | undefined {
  if (metric.format || metric.kind !== "measure") return metric.format;
  const [argument] = Object.values(metric.value ?? {});
  if (typeof argument !== "string") return undefined;
  const { collection, path } = routeOf(definitions, metric.collection, argument.slice(1));
  const format = definitions.collections.get(collection)?.fields.get(path)?.format;
  return format === "id" || format === "integer" ? undefined : format;
}

/** The paths that a filter tests, those of its segments too. */
export function pathsTestedBy(filter: Document, collection: string, definitions: Definitions): string[] {
  const named = segmentsIn(filter);
  const segments = definitions.collections.get(collection)?.segments ?? [];
  return [
    ...pathsInFilter(filter),
    ...segments
      .filter(({ name }) => named.includes(name))
      .flatMap((segment) => pathsTestedBy(segment.filter, collection, definitions)),
  ];
}

/** The stored fields behind a place, which may be a computed one. */
export function storedPlaces({ collection, path }: Place, definitions: Definitions): Place[] {
  const fields = definitions.collections.get(collection)?.fields;
  const expression = (fields?.get(path) ?? fields?.get(path.split(".")[0] ?? ""))?.expression;
  if (expression === undefined) return [{ collection, path }];
  return pathsInExpression(expression).flatMap((read) =>
    storedPlaces({ collection, path: read }, definitions),
  );
}

/** Every field that the measure's own definition names. */
export function placesNeededBy(measure: Measure, definitions: Definitions): Place[] {
  const { collection, filter = {}, value, distinct, unwind, time, active = [] } = measure;
  return [
    ...pathsTestedBy(filter, collection, definitions),
    ...pathsInExpression(value),
    distinct,
    unwind,
    time,
    ...active,
  ]
    .filter((path) => path !== undefined)
    .flatMap((path) => placesOn(routeOf(definitions, collection, path)));
}

/** A dimension goes by its last part, unless that says too little or fits another too. */
export function dimensionInWords(path: string, all: string[]): string {
  const last = lastNameOf(path);
  const isClear =
    !/^(name|_id|id|title)$/.test(last) && all.every((other) => other === path || lastNameOf(other) !== last);
  return inWords(isClear ? last : path);
}

/** `revenue_per_payer` and `revenuePerPayer` as "revenue per payer". */
export function inWords(name: string): string {
  return name
    .replaceAll(/(?<=\p{Ll})\p{Lu}(?=\p{Ll})/gu, (letter) => ` ${letter.toLowerCase()}`)
    .replaceAll(/[\s_.]+/g, " ")
    .trim();
}
