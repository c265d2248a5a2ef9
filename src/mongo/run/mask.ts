import type { Document } from "mongodb";
import { CREDENTIAL, WITHHELD } from "../../base/credentials.js";
import { isDocument, mapValues } from "../../base/documents.js";
import type { Findings } from "../bind/values/findings.js";
import type { Dataset } from "../catalog/dataset.js";
import { ANY_KEY } from "../catalog/schema.js";
import { LEADING, partsOf } from "../language/stages.js";
import { joinPath } from "../language/values.js";
import { child, type Shape, storedIn } from "../lineage/shape.js";

/** The server limits how deeply an expression nests. What lies deeper in a document becomes null. */
const MASK_DEPTH = 12;

/** Removes hidden fields from each collection that the pipeline reads, as late as is safe. */
export function maskPipeline(pipeline: Document[], collection: string, findings: Findings): Document[] {
  const firstExposed = pipeline.findIndex(
    (stage) => !(LEADING.has(partsOf(stage)[0]) && findings.blindStages.has(stage)),
  );
  const cut = firstExposed < 0 ? pipeline.length : firstExposed;
  const next = pipeline[cut];
  // A mask before a $group would keep it from using an index.
  const isNeedless = next && findings.finalStages.has(next) && findings.inspected.length === 0;
  const mask = isNeedless ? [] : maskStages(collection, "", findings);
  return [...pipeline.slice(0, cut), ...mask, ...maskJoins(pipeline.slice(cut), findings)];
}

function maskJoins(pipeline: Document[], findings: Findings): Document[] {
  const masked: Document[] = [];
  for (let at = 0; at < pipeline.length; at++) {
    const stage = pipeline[at] as Document;
    const [name, argument] = partsOf(stage);
    const options: Document = isDocument(argument) ? argument : { coll: argument };
    if (name === "$facet") {
      masked.push({ $facet: mapValues(options, (branch) => maskJoins(branch as Document[], findings)) });
    } else if (name === "$unionWith" || (name === "$lookup" && options.pipeline)) {
      const from: string = name === "$lookup" ? options.from : options.coll;
      masked.push({ [name]: { ...options, pipeline: maskPipeline(options.pipeline ?? [], from, findings) } });
    } else if (name === "$lookup" || name === "$graphLookup") {
      // Giving a plain join a pipeline can make it a hundred times slower, so its output is masked instead.
      masked.push(stage);
      const unwind: unknown = pipeline[at + 1]?.$unwind;
      // The server fuses a join with its $unwind only if they are adjacent.
      if ((isDocument(unwind) ? unwind.path : unwind) === `$${options.as}`)
        masked.push(pipeline[++at] as Document);
      masked.push(...maskStages(options.from, options.as, findings));
    } else {
      masked.push(stage);
    }
  }
  return masked;
}

/** `under` is where the collection's documents are, or empty if they are the pipeline's own. */
function maskStages(collection: string, under: string, { datasets, inspected }: Findings): Document[] {
  const dataset = datasets.get(collection) as Dataset;
  const known = dataset.hiddenPaths.filter(
    (path) => !path.includes(ANY_KEY) && !/(^|\.)(\$|\.|$)/.test(path),
  );
  const stages: Document[] = known.length > 0 ? [{ $unset: known.map((path) => joinPath(under, path)) }] : [];

  const fields = new Set(
    inspected.filter((place) => place.dataset === dataset).map(({ path }) => path.split(".")[0] ?? ""),
  );
  if (fields.size === 0) return stages;
  if (under) return [...stages, { $set: { [under]: maskByName(`$${under}`, "", dataset) } }];
  if ([...fields].some((field) => !field || field.startsWith("$") || dataset.hides(field))) {
    return [...stages, { $replaceWith: maskByName("$$ROOT", "", dataset) }];
  }
  const masks = [...fields].map((field) => [field, maskByName(`$${field}`, `.${field}`, dataset)]);
  return [...stages, { $set: Object.fromEntries(masks) }];
}

/** An expression that tests every key in a value against the policy, and so needs no sample. It is slow. */
function maskByName(value: string, path: string, { visibility, ruleNames, fields }: Dataset): Document {
  const holdsCredentials = visibility.hidesSecrets && fields.some(([, { credentials }]) => credentials);
  const plain = (input: string): unknown => {
    const text = { $cond: [{ $eq: [{ $type: input }, "string"] }, input, ""] };
    const isCredential = { $regexMatch: { input: text, regex: { $literal: CREDENTIAL.source } } };
    return holdsCredentials ? { $cond: [isCredential, WITHHELD, input] } : input;
  };
  const level = (input: string, at: unknown, depth: number): Document => {
    const [item, itemPath] = [`$$item${depth}`, `$$path${depth}`];
    const isArray = { $isArray: input };
    const isNested = { $in: [{ $type: input }, ["object", "array"]] };
    if (depth === MASK_DEPTH) return { $cond: [isNested, null, input] };

    const pathOfItem = { $cond: [isArray, at, { $concat: [at, ".", `${item}.k`] }] };
    const isHidden = ruleNames.map((name) => ({
      $regexMatch: {
        input: { $concat: [{ $literal: name }, pathOfItem] },
        regex: { $literal: visibility.fieldPattern?.source },
        options: "is",
      },
    }));
    // Arrays and documents both become lists of {k, v}, so that each level is written once.
    const visible = {
      $cond: [
        isArray,
        { $map: { input, in: { v: "$$this" } } },
        {
          $filter: {
            input: { $objectToArray: input },
            as: `item${depth}`,
            cond: { $or: [{ $in: [pathOfItem, "$$known"] }, { $not: [{ $or: isHidden }] }] },
          },
        },
      ],
    };
    const inner = {
      $let: { vars: { [`path${depth}`]: pathOfItem }, in: level(`${item}.v`, itemPath, depth + 1) },
    };
    const items = { $map: { input: visible, as: `item${depth}`, in: { k: `${item}.k`, v: inner } } };
    const rebuilt = {
      $cond: [isArray, { $map: { input: "$$items", in: "$$this.v" } }, { $arrayToObject: "$$items" }],
    };
    return { $cond: [isNested, { $let: { vars: { items }, in: rebuilt } }, plain(input)] };
  };
  // Looking a path up is several times quicker than matching it.
  const known = fields.map(([visible]) => `.${visible}`).filter((visible) => visible.startsWith(path));
  return {
    $let: { vars: { known: { $literal: known.slice(0, 200) } }, in: level(value, { $literal: path }, 0) },
  };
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
