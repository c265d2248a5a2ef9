import type { Document } from "mongodb";
import { allOf, mapJoins, narrowed } from "../language/stage-facts.js";

/** By collection, the filters that all of its documents must match. */
export type FiltersByCollection = Map<string, Document[]>;

/** The pipeline with each collection's filters wherever that collection is read. */
export function restricted(
  collection: string,
  pipeline: Document[],
  filters: FiltersByCollection,
): Document[] {
  if (filters.size === 0) return pipeline;
  const joined = mapJoins(pipeline, ({ name, from, options }) => {
    const own = filters.get(from);
    if (!own) return options;
    return name === "$graphLookup"
      ? { ...options, restrictSearchWithMatch: allOf(options.restrictSearchWithMatch, own) }
      : { ...options, pipeline: narrowed(options.pipeline ?? [], own) };
  });
  return narrowed(joined, filters.get(collection) ?? []);
}
