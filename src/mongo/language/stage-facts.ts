import type { Document } from "mongodb";
import { entriesWithin, isDocument, mapValues } from "../../base/documents.js";
import { COMPUTED_KEY, type Join, joinIn } from "./stages.js";

export const WHOLE_DOCUMENT = /^\$\$(ROOT|CURRENT)(\.|$)/;

export function hasText(value: unknown, pattern: RegExp): boolean {
  return [...entriesWithin(value)].some(([, item]) => typeof item === "string" && pattern.test(item));
}

export function hasOperator(value: unknown, ...operators: string[]): boolean {
  return [...entriesWithin(value)].some(([key]) => operators.includes(key));
}

/** Whether an expression reads the document that it is evaluated for. */
export function readsDocument(expression: unknown): boolean {
  return (
    hasText(expression, /^\$[^$]/) ||
    hasText(expression, WHOLE_DOCUMENT) ||
    hasOperator(expression, "$getField")
  );
}

/** Whether a `$project` names the fields to drop, and so keeps all others. */
export function isExclusion({ _id: id, ...others }: Document): boolean {
  const isDropped = (value: unknown): boolean =>
    isDocument(value)
      ? Object.entries(value).some(([key, inner]) => !key.startsWith("$") && isDropped(inner))
      : value === 0 || value === false;
  return isDropped(Object.keys(others).length > 0 ? others : id);
}

export function isOnComputedField(options: Document): boolean {
  return Object.keys(options.let ?? {}).join() === COMPUTED_KEY && !options.localField;
}

/** Changes each join at any depth, after those in its own pipeline. */
export function mapJoins(pipeline: Document[], change: (join: Join) => Document): Document[] {
  return pipeline.map((stage) => {
    if (stage.$facet)
      return { $facet: mapValues(stage.$facet, (branch) => mapJoins(branch as Document[], change)) };
    const join = joinIn(stage);
    if (!join) return stage;
    const inner = join.options.pipeline && { pipeline: mapJoins(join.options.pipeline, change) };
    return { [join.name]: change({ ...join, options: { ...join.options, ...inner } }) };
  });
}

/** A filter that needs all of these. The first keeps its keys at the top, where `$near` and `$text` belong. */
export function allOf(first: Document | undefined, others: Document[]): Document {
  return others.reduce((all, other) => {
    const fitsBeside = isDocument(other) && Object.keys(other).every((key) => !Object.hasOwn(all, key));
    return fitsBeside ? { ...all, ...other } : { ...all, $and: [...(all.$and ?? []), other] };
  }, first ?? {});
}

/** The pipeline over only the documents that match all the filters. They join its first stage, to share an index. */
export function narrowed(pipeline: Document[], filters: Document[]): Document[] {
  if (filters.length === 0) return pipeline;
  const [first = {}, ...rest] = pipeline;
  if (first.$match) return [{ $match: allOf(first.$match, filters) }, ...rest];
  if (first.$geoNear)
    return [{ $geoNear: { ...first.$geoNear, query: allOf(first.$geoNear.query, filters) } }, ...rest];
  return [{ $match: allOf(undefined, filters) }, ...pipeline];
}
