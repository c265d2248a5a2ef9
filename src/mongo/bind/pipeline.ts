import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../tools/tool.js";
import { partsOf, pipelineIn, type StageName } from "../language/stages.js";
import { documentIn, isIndex, listOf, prefixesOf, textIn } from "../language/values.js";
import {
  at,
  built,
  computed,
  either,
  isArray,
  itemsOf,
  list,
  type Shape,
  storedIn,
  storedWithin,
  UNKNOWN,
  withField,
} from "../lineage/shape.js";
import { HiddenError } from "../visibility/visibility.js";
import { doubtConstant, doubtKey, doubtOrder, doubtPair } from "./doubts.js";
import {
  bindAccumulator,
  type Bound,
  bindExpression,
  bindFields,
  type Frame,
  frameOf,
  withVariables,
} from "./expression.js";
import { bindFilter } from "./filter.js";
import { checkedPath, type Findings, mayHoldHidden, nameOf } from "./findings.js";
import { formsOf } from "./literal.js";
import { bindAddFields, bindProjection, without } from "./projection.js";
import { bindSort } from "./sort.js";

/** Binds a stage's argument, and gives the shape of the documents that leave it. */
type StageBinder = (argument: unknown, frame: Frame, name: string) => Bound;

const NUMBER = computed("Number");

/** Binds literals to the types that reach each stage, and follows where every stored value goes. */
export function bindPipeline(pipeline: unknown, start: Frame): { value: Document[]; shape: Shape } {
  const { findings } = start;
  let shape = start.current;
  const value = pipelineIn(pipeline).map((stage) => {
    const [name, argument] = partsOf(stage);
    const bind = STAGES.get(name);
    if (!bind) throw new ToolExecutionError(`The stage ${quote(name)} is not allowed.`);
    const inspections = findings.inspected.length;
    const bound = bind(argument, frameOf(shape, start), name);
    const boundStage = { [name]: bound.value };
    shape = bound.shape;
    if (findings.inspected.length === inspections) {
      findings.blindStages.add(boundStage);
      if (SUMMARIES.has(name) && !storedWithin(shape).some(mayHoldHidden))
        findings.finalStages.add(boundStage);
    }
    return boundStage;
  });
  return { value, shape };
}

const SUMMARIES = new Set(["$group", "$count", "$sortByCount", "$project", "$bucket", "$bucketAuto"]);

function withOptions(bind: (options: Document, frame: Frame) => Bound): StageBinder {
  return (argument, frame, name) => bind(documentIn(argument, `The argument of ${name}`), frame);
}

/** An expression that documents are grouped by. */
function bindKey(expression: unknown, frame: Frame): Bound {
  const key = bindExpression(expression, frame);
  frame.findings.inspect(key.shape);
  return key;
}

function bindGroupKey(expression: unknown, frame: Frame): Bound {
  const key = bindKey(expression, frame);
  const parts = isDocument(expression) ? Object.keys(expression).map((name) => at(key.shape, name)) : [];
  for (const place of storedWithin(key.shape)) frame.findings.selectors.add(nameOf(place));
  for (const part of [key.shape, ...parts]) doubtKey(part, frame.findings);
  return key;
}

function bindGroup(options: Document, frame: Frame): Bound {
  const { value, shapes } = bindFields(options, frame, (key, item) => {
    // A label for the one group that holds everything.
    const isLabel = key === "_id" && (item === "total" || item === "all");
    for (const operand of isDocument(item) ? Object.values(item) : isLabel ? [] : [item])
      doubtConstant(operand, "$group", frame.current, frame.findings);
    return key === "_id" ? bindGroupKey(item, frame) : bindAccumulator(item, frame);
  });
  return { value, shape: built(shapes) };
}

function bindBucket(options: Document, frame: Frame): Bound {
  const key = bindKey(options.groupBy, frame);
  doubtOrder(key.shape, frame.findings);
  const output = options.output
    ? bindFields(documentIn(options.output, "output"), frame, (_name, item) => bindAccumulator(item, frame))
    : undefined;
  const value: Document = { ...options, groupBy: key.value, ...(output && { output: output.value }) };
  let id = built([
    ["min", key.shape],
    ["max", key.shape],
  ]);
  if (Array.isArray(options.boundaries)) {
    value.boundaries = options.boundaries.map(
      (bound) => formsOf(bound, key.shape, "$cmp", frame.findings)[0]?.value,
    );
    id = UNKNOWN;
  }
  return {
    value,
    shape: built([["_id", id], ...(output?.shapes ?? [["count", NUMBER] as [string, Shape]])]),
  };
}

function bindUnwind(argument: unknown, { findings, current }: Frame): Bound {
  const options = isDocument(argument) ? argument : { path: argument };
  const path = textIn(options.path, "The path of $unwind").replace(/^\$/, "");
  let shape = withField(current, path, itemsOf(findings.read(current, path)));
  const outer = prefixesOf(path)
    .slice(0, -1)
    .find((prefix) => isArray(at(current, prefix)));
  if (outer && !path.split(".").some(isIndex))
    findings.warnings.add(`$unwind finds nothing inside the array ${quote(outer)}. Unwind that first.`);
  if (options.includeArrayIndex) shape = withNamed(shape, options.includeArrayIndex, NUMBER);
  return { value: argument, shape };
}

function withNamed(shape: Shape, path: unknown, value: Shape): Shape {
  return withField(shape, checkedPath(textIn(path, "An output field")), value, []);
}

function bindLookup(options: Document, frame: Frame): Bound {
  const { findings, current } = frame;
  const value = { ...options };
  let joined = findings.root(options.from);
  if ("localField" in options || "foreignField" in options) {
    const local = findings.read(current, textIn(options.localField, "localField"));
    findings.inspect(local);
    doubtPair("join", [local, foreignKey(joined, options.foreignField, findings)], findings);
  }
  const variables = bindFields(documentIn(options.let ?? {}, "let"), frame);
  if (variables.shapes.has("CURRENT")) throw new ToolExecutionError("let cannot rebind CURRENT.");
  if (options.let) value.let = variables.value;
  if (options.pipeline) {
    const inner = bindPipeline(options.pipeline, frameOf(joined, withVariables(frame, variables.shapes)));
    value.pipeline = inner.value;
    joined = inner.shape;
  }
  return { value, shape: withNamed(current, options.as, list(joined)) };
}

/** The server matches a join's key against unmasked documents. */
function foreignKey(root: Shape, path: unknown, findings: Findings): Shape {
  const key = findings.read(root, textIn(path, "The field to join on"));
  findings.requireWhole(key);
  return key;
}

/** For a filter that the server applies before any mask. */
function bindEarlyFilter(filter: unknown, frame: Frame): Document {
  const { inspected } = frame.findings;
  const before = inspected.length;
  const bound = bindFilter(filter, frame);
  if (inspected.length > before)
    throw new HiddenError("This filter must compare single fields, not whole documents.");
  return bound;
}

function bindGraphLookup(options: Document, frame: Frame): Bound {
  const { findings, current } = frame;
  const root = findings.root(options.from);
  const start = bindKey(options.startWith, frame);
  const target = foreignKey(root, options.connectToField, findings);
  if (typeof start.value === "string" && !start.value.startsWith("$")) {
    start.value = formsOf(start.value, target, "$eq", findings).map((form) => form.value);
  } else {
    doubtPair("join", [start.shape, target], findings);
  }
  foreignKey(root, options.connectFromField, findings);
  const value: Document = { ...options, startWith: start.value };
  if (options.restrictSearchWithMatch) {
    value.restrictSearchWithMatch = bindEarlyFilter(options.restrictSearchWithMatch, frameOf(root, frame));
  }
  const found = options.depthField ? withNamed(root, options.depthField, NUMBER) : root;
  return { value, shape: withNamed(current, options.as, list(found)) };
}

function bindUnion(argument: unknown, frame: Frame): Bound {
  const options = isDocument(argument) ? argument : { coll: argument };
  const inner = bindPipeline(options.pipeline ?? [], frameOf(frame.findings.root(options.coll), frame));
  const value = options.pipeline ? { ...options, pipeline: inner.value } : argument;
  return { value, shape: either(frame.current, inner.shape) };
}

function bindFacet(options: Document, frame: Frame): Bound {
  const { value, shapes } = bindFields(options, frame, (_name, pipeline) => {
    const branch = bindPipeline(pipeline, frame);
    return { value: branch.value, shape: list(branch.shape) };
  });
  return { value, shape: built(shapes) };
}

/** The options that `$setWindowFields`, `$fill` and `$densify` share. */
function bindPartition(options: Document, frame: Frame): Document {
  const { findings, current } = frame;
  return mapValues(options, (value, key) => {
    if (key === "partitionBy") return bindKey(value, frame).value;
    if (key === "sortBy") return bindSort(value, current, findings);
    if (key === "partitionByFields" || key === "field") {
      for (const path of listOf(value)) findings.inspect(findings.read(current, textIn(path, key)));
    }
    return value;
  });
}

function bindWindows(options: Document, frame: Frame): Bound {
  let shape = frame.current;
  const output = mapValues(documentIn(options.output, "output"), (item, path) => {
    const { window, ...operator } = documentIn(item, `The output ${quote(path)}`);
    const bound = bindAccumulator(operator, frame);
    shape = withNamed(shape, path, bound.shape);
    return { ...(bound.value as Document), ...(window && { window }) };
  });
  return { value: { ...bindPartition(options, frame), output }, shape };
}

function bindFill(options: Document, frame: Frame): Bound {
  let shape = frame.current;
  const output = mapValues(documentIn(options.output, "output"), (item, path) => {
    const { value, shapes } = bindFields(documentIn(item, `The output ${quote(path)}`), frame);
    shape = withField(
      shape,
      path,
      either(frame.findings.read(frame.current, path), shapes.get("value") ?? []),
    );
    return value;
  });
  return { value: { ...bindPartition(options, frame), output }, shape };
}

function bindDensify(options: Document, frame: Frame): Bound {
  const value = bindPartition(options, frame);
  const field = at(frame.current, textIn(options.field, "field"));
  if (Array.isArray(options.range?.bounds)) {
    const bounds = options.range.bounds.map(
      (bound: unknown) => formsOf(bound, field, "$cmp", frame.findings)[0]?.value,
    );
    value.range = { ...options.range, bounds };
  }
  return { value, shape: frame.current };
}

function bindGeoNear(options: Document, frame: Frame): Bound {
  const { findings, current } = frame;
  if (options.key) foreignKey(current, options.key, findings);
  else for (const { dataset } of storedIn(current)) findings.searches.push({ dataset, kind: "geo" });
  const value: Document = { ...options, near: bindKey(options.near, frame).value };
  if (options.query) value.query = bindEarlyFilter(options.query, frame);
  let shape = options.distanceField ? withNamed(current, options.distanceField, NUMBER) : current;
  if (options.includeLocs) shape = withNamed(shape, options.includeLocs, UNKNOWN);
  return { value, shape };
}

function bindRedact(expression: unknown, frame: Frame): Bound {
  // It is evaluated at every level of the document, so its paths could be anywhere.
  frame.findings.open(frame.current);
  const anywhere = withVariables(frame, [["CURRENT", either(frame.current, UNKNOWN)]]);
  return { value: bindExpression(expression, anywhere).value, shape: frame.current };
}

function bindReplaceRoot(options: Document, frame: Frame): Bound {
  const { value, shape } = bindExpression(options.newRoot, frame);
  return { value: { ...options, newRoot: value }, shape: itemsOf(shape) };
}

function bindSortByCount(expression: unknown, frame: Frame): Bound {
  const { value, shape } = bindGroupKey(expression, frame);
  return {
    value,
    shape: built([
      ["_id", shape],
      ["count", NUMBER],
    ]),
  };
}

const unchanged: StageBinder = (value, { current }) => ({ value, shape: current });

const STAGES = new Map<string, StageBinder>(
  Object.entries({
    $match: (filter, frame) => ({ value: bindFilter(filter, frame), shape: frame.current }),
    $project: withOptions(bindProjection),
    $addFields: withOptions(bindAddFields),
    $set: withOptions(bindAddFields),
    $unset: (value, { current }) => ({
      value,
      shape: without(
        current,
        listOf(value).map((path) => textIn(path, "A path of $unset")),
      ),
    }),
    $group: withOptions(bindGroup),
    $sort: (sort, { current, findings }) => ({ value: bindSort(sort, current, findings), shape: current }),
    $limit: unchanged,
    $skip: unchanged,
    $sample: unchanged,
    $count: (value) => ({ value, shape: withNamed([], value, NUMBER) }),
    $unwind: bindUnwind,
    $sortByCount: bindSortByCount,
    $bucket: withOptions(bindBucket),
    $bucketAuto: withOptions(bindBucket),
    $facet: withOptions(bindFacet),
    $lookup: withOptions(bindLookup),
    $graphLookup: withOptions(bindGraphLookup),
    $unionWith: bindUnion,
    $replaceRoot: withOptions(bindReplaceRoot),
    $replaceWith: bindExpression,
    $setWindowFields: withOptions(bindWindows),
    $densify: withOptions(bindDensify),
    $fill: withOptions(bindFill),
    $redact: bindRedact,
    $geoNear: withOptions(bindGeoNear),
  } satisfies Record<StageName, StageBinder>),
);
