import type { Document } from "mongodb";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { AT, SEVERAL_KEYS } from "../language/defined-joins.js";
import { COMPUTED_KEY } from "../language/stages.js";
import { documentIn, textIn } from "../language/values.js";
import { at, computed, type Feed, isArray, list, type Shape, storedIn, UNKNOWN } from "../lineage/shape.js";
import { HiddenError } from "../visibility/visibility.js";
import { bindExpression, bindFields } from "./expression.js";
import { bindFilter } from "./filter.js";
import { asOfAlong } from "./in-force.js";
import { withNamed } from "./projection.js";
import { cannotJoinHere, computedFieldsOf, withComputedInline } from "./values/computed.js";
import { checkedPath, type Findings } from "./values/findings.js";
import { type Bound, type Frame, frameOf, withVariables } from "./values/frame.js";
import { formsOf } from "./values/literal.js";
import type { BoundStage, PipelineBinder, Planned } from "./values/planned.js";
import { keyAcrossTypes } from "./values/references.js";

const NUMBER = computed("Number");
const SPARE_KEY = "_mangoKey";

/** A `$lookup`, with the stages that it needs around it to match a reference across types. */
export function planLookup(given: Planned, current: Shape, findings: Findings): Planned[] {
  const options = documentIn(given.stage.$lookup, "The argument of $lookup");
  const { localField, foreignField, ...rest } = options;
  if (typeof localField !== "string" || typeof foreignField !== "string") return [given];
  const local = at(current, checkedPath(localField));
  const planned = { ...given, asOf: asOfAlong(options, current) };
  const foreign = at(findings.root(options.from), checkedPath(foreignField));
  if (!planned.asOf && storedIn(foreign).some(({ computedAt }) => computedAt)) {
    // The server matches a foreignField before any stage could compute it.
    const pipeline = [
      { $match: { $expr: { $eq: [`$${foreignField}`, `$$${COMPUTED_KEY}`] } } },
      ...(rest.pipeline ?? []),
    ];
    return [
      {
        ...planned,
        stage: { $lookup: { ...rest, let: { ...rest.let, [COMPUTED_KEY]: `$${localField}` }, pipeline } },
      },
    ];
  }
  const key = keyAcrossTypes(`$${localField}`, local, foreign);
  const hasSeveral = (planned.defined ?? planned.asOf) && (Array.isArray(key) || isArray(local));
  if (!key && !hasSeveral) return [planned];
  // The join overwrites its own output field, so no later stage has to come between it and its $unwind.
  const holder = hasSeveral ? SEVERAL_KEYS : options.let ? SPARE_KEY : textIn(options.as, "An output field");
  return [
    { stage: { $set: { [holder]: key ?? `$${localField}` } } },
    { ...planned, stage: { $lookup: { ...options, localField: holder } } },
    ...(holder !== options.as ? [{ stage: { $unset: holder } }] : []),
  ];
}

export function bindLookup(options: Document, frame: Frame, bindInner: PipelineBinder): Bound {
  const { findings, current, step } = frame;
  const value = { ...options };
  const feed = findings.enter(options.from, step.defined?.id);
  if ("localField" in options || "foreignField" in options) {
    const left = findings.read(current, textIn(options.localField, "localField"));
    findings.inspect(left);
    const right = foreignKey(feed.root, options.foreignField, findings);
    findings.account.pairs.push({ operator: "$lookup", left, right, step });
  }
  const variables = bindFields(documentIn(options.let ?? {}, "let"), frame);
  if (variables.shapes.has("CURRENT")) throw new ToolExecutionError("let cannot rebind CURRENT.");
  if (options.let) value.let = variables.value;
  if (step.asOf)
    value.let = { ...value.let, [AT]: bindExpression({ $instant: `$${step.asOf.at}` }, frame).value };
  const inner = bindInner(options.pipeline ?? [], feed, withVariables(frame, variables.shapes), step);
  if (options.pipeline || inner.value.length > 0) value.pipeline = inner.value;
  step.join = { feed, last: inner.last };
  findings.account.join(feed, inner.shape);
  return { value, shape: withNamed(current, options.as, list(inner.shape)) };
}

/** The server matches a join's key against stored documents, before any mask. */
function foreignKey(root: Shape, path: unknown, findings: Findings): Shape {
  const name = checkedPath(textIn(path, "The field to join on"));
  const key = findings.read(root, name);
  if (storedIn(at(root, name)).some(({ computedAt }) => computedAt))
    throw new ToolExecutionError(
      `${quote(name)} is computed, and this stage can search only a stored field.`,
    );
  findings.requireWhole(key);
  return key;
}

/** For a filter that the server applies to stored documents, before any mask. */
function bindEarlyFilter(filter: unknown, frame: Frame): Document {
  const { findings, current } = frame;
  const before = findings.inspected.length;
  const given = documentIn(filter, "A filter");
  const dataset = storedIn(current)[0]?.dataset;
  const bound = bindFilter(dataset ? withComputedInline(given, dataset, findings) : given, frame);
  if (findings.inspected.length > before)
    throw new HiddenError("This filter must compare single fields, not whole documents.");
  return bound;
}

export function bindGraphLookup(options: Document, frame: Frame): BoundStage {
  const { findings, current, step } = frame;
  const feed = findings.enter(options.from);
  const { root } = feed;
  const right = foreignKey(root, options.connectToField, findings);
  let start = bindExpression(options.startWith, frame);
  findings.inspect(start.shape);
  if (typeof start.value === "string" && !start.value.startsWith("$")) {
    start.value = formsOf(start.value, right, "$eq", frame).map((form) => form.value);
  } else {
    const key = keyAcrossTypes(options.startWith, start.shape, right);
    if (key) start = bindExpression(key, frame);
    findings.account.pairs.push({ operator: "$graphLookup", left: start.shape, right, step });
  }
  const left = foreignKey(root, options.connectFromField, findings);
  if (options.maxDepth !== 0 && keyAcrossTypes("$$this", left, right)) {
    throw new ToolExecutionError(
      `$graphLookup cannot follow ${quote(options.connectFromField)} to ${quote(options.connectToField)} past its first step, since they are stored as different types. Use one $lookup for each level.`,
    );
  }
  if (options.maxDepth !== 0) findings.account.pairs.push({ operator: "$graphLookup", left, right, step });
  const value: Document = { ...options, startWith: start.value };
  if (options.restrictSearchWithMatch)
    value.restrictSearchWithMatch = bindEarlyFilter(options.restrictSearchWithMatch, frameOf(root, frame));
  step.join = { feed };
  const found = options.depthField ? withNamed(root, options.depthField, NUMBER) : root;
  return {
    value,
    shape: withNamed(current, options.as, list(found)),
    after: computedAfterGraph(options.as, feed, findings),
  };
}

/** `$graphLookup` takes no pipeline, so computed fields are added to what it has found. */
function computedAfterGraph(as: string, feed: Feed, findings: Findings): Planned[] {
  return computedFieldsOf(feed, findings).map(({ stage: { $set }, defines }) => {
    if (!$set) throw cannotJoinHere();
    const { path = "", meaning } = defines ?? {};
    const item = {
      $let: { vars: { CURRENT: "$$this" }, in: mergedAt(path.split("."), "$$CURRENT", $set[path]) },
    };
    return {
      stage: { $set: { [as]: { $map: { input: `$${as}`, in: item } } } },
      defines: meaning && { path: `${as}.${path}`, meaning },
    };
  });
}

function mergedAt([key, ...rest]: string[], document: string, value: unknown): unknown {
  return key ? { $mergeObjects: [document, { [key]: mergedAt(rest, `${document}.${key}`, value) }] } : value;
}

export function bindGeoNear(options: Document, frame: Frame): Bound {
  const { findings, current } = frame;
  if (options.key) foreignKey(current, options.key, findings);
  else for (const { dataset } of storedIn(current)) findings.searches.push({ dataset, kind: "geo" });
  const near = bindExpression(options.near, frame);
  findings.inspect(near.shape);
  const value: Document = { ...options, near: near.value };
  if (options.query) value.query = bindEarlyFilter(options.query, frame);
  let shape = options.distanceField ? withNamed(current, options.distanceField, NUMBER) : current;
  if (options.includeLocs) shape = withNamed(shape, options.includeLocs, UNKNOWN);
  return { value, shape };
}
