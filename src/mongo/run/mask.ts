import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../base/documents.js";
import type { Dataset } from "../catalog/dataset.js";
import { ANY_KEY } from "../catalog/schema.js";
import { LEADING, partsOf } from "../language/stages.js";
import { joinPath } from "../language/values.js";
import { child, type Shape, storedIn } from "../lineage/shape.js";
import { maskByName } from "./mask-by-name.js";
import type { ReadyQuery } from "./ready-query.js";

type Masked = Pick<ReadyQuery, "findings" | "limitsNesting">;

/** Removes hidden fields from each collection that the pipeline reads, as late as is safe. */
export function maskPipeline(pipeline: Document[], collection: string, query: Masked): Document[] {
  const { findings } = query;
  const firstExposed = pipeline.findIndex(
    (stage) => !(LEADING.has(partsOf(stage)[0]) && findings.blindStages.has(stage)),
  );
  const cut = firstExposed < 0 ? pipeline.length : firstExposed;
  const next = pipeline[cut];
  // A mask before a $group would keep it from using an index.
  const isNeedless = next && findings.finalStages.has(next) && findings.inspected.length === 0;
  const mask = isNeedless ? [] : maskStages(collection, "", query);
  return [...pipeline.slice(0, cut), ...mask, ...maskJoins(pipeline.slice(cut), query)];
}

function maskJoins(pipeline: Document[], query: Masked): Document[] {
  const masked: Document[] = [];
  for (let at = 0; at < pipeline.length; at++) {
    const stage = pipeline[at] as Document;
    const [name, argument] = partsOf(stage);
    const options: Document = isDocument(argument) ? argument : { coll: argument };
    if (name === "$facet") {
      masked.push({ $facet: mapValues(options, (branch) => maskJoins(branch as Document[], query)) });
    } else if (name === "$unionWith" || (name === "$lookup" && options.pipeline)) {
      const from: string = name === "$lookup" ? options.from : options.coll;
      masked.push({ [name]: { ...options, pipeline: maskPipeline(options.pipeline ?? [], from, query) } });
    } else if (name === "$lookup" || name === "$graphLookup") {
      // Giving a plain join a pipeline can make it a hundred times slower, so its output is masked instead.
      masked.push(stage);
      const unwind: unknown = pipeline[at + 1]?.$unwind;
      // The server fuses a join with its $unwind only if they are adjacent.
      if ((isDocument(unwind) ? unwind.path : unwind) === `$${options.as}`)
        masked.push(pipeline[++at] as Document);
      masked.push(...maskStages(options.from, options.as, query));
    } else {
      masked.push(stage);
    }
  }
  return masked;
}

/** `under` is where the collection's documents are, or empty if they are the pipeline's own. */
function maskStages(collection: string, under: string, { findings, limitsNesting }: Masked): Document[] {
  const { datasets, inspected } = findings;
  const dataset = datasets.get(collection) as Dataset;
  const known = dataset.hiddenPaths.filter(
    (path) => !path.includes(ANY_KEY) && !/(^|\.)(\$|\.|$)/.test(path),
  );
  const stages: Document[] = known.length > 0 ? [{ $unset: known.map((path) => joinPath(under, path)) }] : [];

  const fields = new Set(
    inspected.filter((place) => place.dataset === dataset).map(({ path }) => path.split(".")[0] ?? ""),
  );
  if (fields.size === 0) return stages;
  if (under) return [...stages, { $set: { [under]: maskByName(`$${under}`, "", dataset, limitsNesting) } }];
  if ([...fields].some((field) => !field || field.startsWith("$") || dataset.hides(field))) {
    return [...stages, { $replaceWith: maskByName("$$ROOT", "", dataset, limitsNesting) }];
  }
  const masks = [...fields].map((field) => [
    field,
    maskByName(`$${field}`, `.${field}`, dataset, limitsNesting),
  ]);
  return [...stages, { $set: Object.fromEntries(masks) }];
}

/**
 * Deletes hidden fields from rows, by where each part of a row came from. This catches those that the sample
 * missed. `roots` stand in where the origin is not known.
 */
export function maskRows(rows: Document[], shape: Shape, roots: Shape): void {
  const plans = new Map<Shape, Map<string, Shape | undefined>>();
  const visit = (value: unknown, within: Shape): void => {
    if (typeof value !== "object" || value === null) return;
    if (Array.isArray(value)) return value.forEach((item) => visit(item, within));
    if (!isDocument(value)) return;

    let plan = plans.get(within);
    if (!plan) plans.set(within, (plan = new Map()));
    for (const key in value) {
      if (!plan.has(key)) plan.set(key, visibleChild(within, key, roots));
      const inner = plan.get(key);
      if (inner) visit(value[key], inner);
      else delete value[key];
    }
  };
  visit(rows, shape);
}

function visibleChild(shape: Shape, key: string, roots: Shape): Shape | undefined {
  const inner = child(shape, key);
  const isUnknown =
    inner.length === 0 || shape.some((variant) => variant.kind === "computed" && !variant.type);
  const origins = isUnknown ? [...inner, ...child(roots, key)] : inner;
  return storedIn(origins).some(({ isHidden }) => isHidden) ? undefined : origins;
}
