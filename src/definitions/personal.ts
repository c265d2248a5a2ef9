import type { Document } from "mongodb";
import { attributesIn } from "../base/attributes.js";
import { segmentsIn } from "../base/paths.js";
import { lastNameOf } from "../base/text.js";
import type { Definitions } from "./definitions.js";
import { metricsWithin, splitFigure } from "./metric.js";

/** The attributes that filters read, themselves or through segments. A segment's name counts in every collection. */
export function attributesBehind(filters: unknown, { collections }: Definitions): string[] {
  const segments = [...collections.values()].flatMap((collection) => collection.segments);
  const reached = new Set<Document>([{ filters }]);
  for (const filter of reached)
    for (const name of segmentsIn(filter).map(lastNameOf))
      for (const segment of segments) if (segment.name === name) reached.add(segment.filter);
  return [...new Set(attributesIn([...reached]))];
}

/** The attributes that a tool's input asks for: in its filters, or in those of the metrics that it names. */
export function attributesAskedBy(input: Document, definitions: Definitions): string[] {
  const { metrics } = definitions;
  const named = [input.metrics ?? input.metric ?? []]
    .flat()
    .flatMap((figure) => metrics.get(splitFigure(String(figure))[0]) ?? []);
  const targets = named.flatMap(({ target }) => metrics.get(target?.metric ?? "") ?? []);
  return attributesBehind([input, metricsWithin([...named, ...targets], metrics)], definitions);
}

/** Those too of the defaults and computed fields, which a call may read without naming them. */
export function attributesReadBy(input: Document, definitions: Definitions): string[] {
  const unnamed = [...definitions.collections.values()].map(({ defaults, fields }) => [
    defaults,
    [...fields.values()],
  ]);
  return [...attributesAskedBy(input, definitions), ...attributesBehind(unnamed, definitions)];
}

export function everyAttribute(definitions: Definitions): string[] {
  const segments = [...definitions.collections.values()].map((collection) => collection.segments);
  return attributesReadBy({ segments, metrics: [...definitions.metrics.keys()] }, definitions);
}
