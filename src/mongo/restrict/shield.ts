import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../base/documents.js";
import { allOf, readsDocument } from "../language/stage-facts.js";
import { joinIn } from "../language/stages.js";
import { HiddenError } from "../visibility/visibility.js";

// The server merges filters and tests their parts in any order. So an expression may meet a row before the row
// filter does, and an error such as "Failed to parse number 'Ada'" would quote that row.

/** Keeps every document, and no filter is moved ahead of it. */
const BARRIER = { $limit: Number.MAX_SAFE_INTEGER };
const NEVER_FAILS = new Set(
  "$eq $ne $gt $gte $lt $lte $cmp $and $or $not $cond $ifNull $type $isArray $isNumber".split(" "),
);

/** The pipeline with each condition that can fail held back until the row filters have had their turn. */
export function shielded(pipeline: Document[]): Document[] {
  return pipeline.flatMap((stage): Document[] => {
    if (stage.$facet)
      return [{ $facet: mapValues(stage.$facet, (branch) => shielded(branch as Document[])) }];
    const join = joinIn(stage);
    if (canFail(stage.$geoNear?.query ?? join?.options.restrictSearchWithMatch ?? {}))
      throw new HiddenError("This filter cannot compute here. Move its $expr to a later stage.");
    if (join?.options.pipeline)
      return [{ [join.name]: { ...join.options, pipeline: shielded(join.options.pipeline) } }];
    if (!stage.$match || !canFail(stage.$match)) return [stage];
    const parts = partsOf(stage.$match);
    const safe = parts.filter((part) => !canFail(part));
    return [{ $match: allOf(undefined, safe) }, BARRIER, { $match: allOf(undefined, parts.filter(canFail)) }];
  });
}

export function canFail(filter: Document): boolean {
  return Object.entries(filter).some(([key, value]) =>
    key === "$expr"
      ? expressionCanFail(value)
      : key.startsWith("$") && Array.isArray(value) && value.some(canFail),
  );
}

function expressionCanFail(expression: unknown): boolean {
  if (Array.isArray(expression)) return expression.some(expressionCanFail);
  if (!isDocument(expression) || !readsDocument(expression)) return false;
  return Object.entries(expression).some(
    ([key, operand]) => (key.startsWith("$") && !NEVER_FAILS.has(key)) || expressionCanFail(operand),
  );
}

/** Filters that must all hold. An `$expr` is taken apart too, so that a join's equality keeps its index. */
function partsOf(filter: Document): Document[] {
  return Object.entries(filter).flatMap(([key, value]): Document[] => {
    if (key === "$and") return (value as Document[]).flatMap(partsOf);
    if (key === "$expr" && Array.isArray(value?.$and)) {
      // The parts that can fail stay behind the others, which may be there to guard them.
      const safe = (value.$and as unknown[]).filter((part) => !expressionCanFail(part));
      if (safe.length > 0 && expressionCanFail(value)) return [{ $expr: { $and: safe } }, { $expr: value }];
    }
    return [{ [key]: value }];
  });
}
