import { pathsInExpression, pathsInFilter } from "../base/paths.js";
import { computedFields } from "../definitions/computed.js";
import type { Definitions, FieldDefinition } from "../definitions/definitions.js";
import type { Metric } from "../definitions/metric.js";
import type { At } from "../definitions/schema.js";
import { type Place, routeOf } from "../metrics/plan/routes.js";

/** A stored field that the definitions name, and where they do. An empty path stands for the collection itself. */
export type NamedField = Place & { at: At };

export function namedFields(definitions: Definitions): NamedField[] {
  const named: NamedField[] = [];
  for (const [collection, { label, link, defaults, segments, fields }] of definitions.collections) {
    const inLink = [...(link ?? "").matchAll(/\{([^{}]+)\}/g)].map(([, path]) => path);
    const own = [
      ...within(collection, [], [""]),
      ...within(collection, ["label"], [label]),
      ...within(collection, ["link"], inLink),
      ...Object.entries({ defaults, segments }).flatMap(([key, filters]) =>
        filters.flatMap(({ name, filter }) =>
          within(collection, [key, name, "filter"], pathsInFilter(filter)),
        ),
      ),
      ...[...fields].flatMap(([path, field]) =>
        under(["fields", path], inField({ collection, path }, field)),
      ),
    ];
    named.push(...under(["collections", collection], own));
  }
  for (const metric of definitions.metrics.values())
    named.push(...under(["metrics", metric.name], inMetric(metric, definitions)));
  return named.flatMap((field) => asStored(field, definitions));
}

function inField(
  { collection, path }: Place,
  { expression, rollup, reference, sameAs }: FieldDefinition,
): NamedField[] {
  if (expression !== undefined) return within(collection, ["expression"], pathsInExpression(expression));
  if (rollup)
    return within(
      rollup.from,
      ["rollup"],
      [...pathsInFilter(rollup.filter ?? {}), ...pathsInExpression(rollup.value)],
    );
  const { field, asOf } = reference ?? {};
  return [
    ...within(collection, [], [path]),
    ...within(collection, ["references", "asOf"], [asOf?.at]),
    ...within(reference?.collection ?? "", ["references"], [field, asOf?.from, asOf?.until]),
    ...within(sameAs?.collection ?? "", ["sameAs"], [sameAs?.field]),
  ];
}

function inMetric(metric: Metric, definitions: Definitions): NamedField[] {
  if (metric.kind !== "measure") return [];
  const { collection, filter = {}, value, percentile, unwind, distinct, time, snapshot, active } = metric;
  const byKey = {
    collection: "",
    filter: pathsInFilter(filter),
    value: pathsInExpression(value),
    percentile: pathsInExpression(percentile?.of),
    unwind,
    distinct,
    time,
    snapshot,
    active,
  };
  return Object.entries(byKey)
    .flatMap(([key, paths]) => within(collection, [key], [paths].flat()))
    .map(({ path, at }) => ({ ...routeOf(definitions, collection, path), at }));
}

/** What a computed field reads is named where it is defined, but for the fields of a document in force. */
function asStored({ collection, path, at }: NamedField, definitions: Definitions): NamedField[] {
  const computed = computedFields(definitions.collections.get(collection));
  const [first = "", ...rest] = path.split(".");
  const field = computed.get(path) ?? computed.get(first);
  if (field?.kind === "inForce")
    return asStored({ collection: field.reference.collection, path: rest.join("."), at }, definitions);
  return field ? [] : [{ collection, path, at }];
}

function within(collection: string, at: At, paths: (string | undefined)[]): NamedField[] {
  return paths.flatMap((path) => (path === undefined ? [] : { collection, path, at }));
}

function under(outer: At, fields: NamedField[]): NamedField[] {
  return fields.map((field) => ({ ...field, at: [...outer, ...field.at] }));
}
