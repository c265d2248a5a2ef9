import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { asWritten } from "../language/decode.js";
import { partsOf, pipelineIn, type StageName } from "../language/stages.js";
import { documentIn, isIndex, listOf, prefixesOf, textIn } from "../language/values.js";
import {
  at,
  built,
  computed,
  either,
  type Feed,
  isArray,
  itemsOf,
  list,
  marked,
  mayBeAbsent,
  type Shape,
  storedWithin,
  type TracedStage,
  UNKNOWN,
  withField,
} from "../lineage/shape.js";
import { bindExpression, bindFields } from "./expression.js";
import { bindFilter } from "./filter.js";
import {
  bindBucket,
  bindDensify,
  bindFill,
  bindGroup,
  bindSortByCount,
  bindWindows,
  countAt,
} from "./groups.js";
import { inForceAt } from "./in-force.js";
import { bindGeoNear, bindGraphLookup, bindLookup, planLookup } from "./joins.js";
import { bindAddFields, bindProjection, withNamed, without } from "./projection.js";
import { bindSort } from "./sort.js";
import { bindUnion } from "./unions.js";
import { withComputedFields } from "./values/computed.js";
import { mayHoldHidden } from "./values/findings.js";
import { type Bound, type Frame, frameOf, withVariables } from "./values/frame.js";
import type { BoundPipeline, BoundStage, Planned } from "./values/planned.js";

/** Binds a stage's argument, and gives the shape of the documents that leave it. */
type StageBinder = (argument: unknown, frame: Frame, name: string) => BoundStage;

const SUMMARIES = new Set(["$group", "$count", "$sortByCount", "$project", "$bucket", "$bucketAuto"]);

/** Binds a pipeline on one collection. With `lookup`, it runs for each document that enters that step. */
export function bindPipeline(
  pipeline: unknown,
  feed: Feed,
  outer: Pick<Frame, "findings"> & Partial<Frame>,
  lookup?: TracedStage,
): BoundPipeline {
  const { findings } = outer;
  const step = findings.start(feed, lookup);
  const stages = withComputedFields(
    [...inForceAt(lookup, feed, findings), ...plannedIn(pipeline)],
    feed,
    findings,
  );
  return bindStages(stages, frameOf(feed.root, { ...outer, step }));
}

function plannedIn(pipeline: unknown): Planned[] {
  return pipelineIn(pipeline).map((stage) => ({ stage, written: asWritten(stage) as Document }));
}

/** Binds literals to the types that reach each stage, and follows where every stored value goes. */
export function bindStages(stages: Planned[], start: Frame): BoundPipeline {
  const { findings } = start;
  const bound: BoundPipeline = { value: [], shape: start.current, last: start.step };
  const bindStage = ({ stage, defines, isBound, ...traced }: Planned): void => {
    if (isBound) return void bound.value.push(stage);
    const [name, argument] = partsOf(stage);
    const bind = STAGES.get(name);
    if (!bind) throw new ToolExecutionError(`The stage ${quote(name)} is not allowed.`);
    bound.last = findings.account.add({ name, ...traced, input: bound.shape, previous: bound.last });
    const frame = frameOf(bound.shape, { ...start, step: bound.last });
    const inspections = findings.inspected.length;
    const { value, shape, after = [] } = bind(argument, frame, name);
    const boundStage = { [name]: value };
    bound.value.push(boundStage);
    bound.shape = defines ? withMeaning(shape, defines) : shape;
    if (findings.inspected.length === inspections) {
      findings.blindStages.add(boundStage);
      if (SUMMARIES.has(name) && !storedWithin(shape).some(mayHoldHidden))
        findings.finalStages.add(boundStage);
    }
    after.forEach(bindStage);
  };
  for (const planned of stages) {
    const isLookup = partsOf(planned.stage)[0] === "$lookup";
    (isLookup ? planLookup(planned, bound.shape, findings) : [planned]).forEach(bindStage);
  }
  return bound;
}

function withMeaning(shape: Shape, { path, meaning }: Required<Planned>["defines"]): Shape {
  const value = at(shape, path).filter((variant) => variant.kind !== "stored" || !variant.computedAt);
  return withField(shape, path, meaning ? marked(value, { meaning }) : value);
}

function withOptions(bind: (options: Document, frame: Frame) => BoundStage): StageBinder {
  return (argument, frame, name) => bind(documentIn(argument, `The argument of ${name}`), frame);
}

function bindUnwind(argument: unknown, { findings, current, step }: Frame): Bound {
  const options = isDocument(argument) ? argument : { path: argument };
  const path = textIn(options.path, "The path of $unwind").replace(/^\$/, "");
  step.unwound = findings.read(current, path);
  const items = itemsOf(step.unwound);
  let shape = withField(current, path, options.preserveNullAndEmptyArrays ? mayBeAbsent(items) : items);
  const outer = prefixesOf(path)
    .slice(0, -1)
    .find((prefix) => isArray(at(current, prefix)));
  if (outer && !path.split(".").some(isIndex)) {
    findings.warnings.push({
      code: "unwind-inside-array",
      subject: path,
      forModel: `$unwind finds nothing inside the array ${quote(outer)}. Unwind that first.`,
      forReader: `The query did not reach the items inside ${outer}, so rows are missing.`,
    });
  }
  if (options.includeArrayIndex) shape = withNamed(shape, options.includeArrayIndex, computed("Number"));
  return { value: argument, shape };
}

function bindFacet(options: Document, frame: Frame): Bound {
  const { value, shapes } = bindFields(options, frame, (_name, pipeline) => {
    const branch = bindStages(plannedIn(pipeline), { ...frame, step: frame.step.previous ?? frame.step });
    return { value: branch.value, shape: list(branch.shape) };
  });
  return { value, shape: built(shapes) };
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
    $sort: (sort, frame) => ({ value: bindSort(sort, frame.current, frame), shape: frame.current }),
    $limit: unchanged,
    $skip: unchanged,
    $sample: unchanged,
    $count: (value, frame) => ({ value, shape: withNamed([], value, countAt(frame)) }),
    $unwind: bindUnwind,
    $sortByCount: bindSortByCount,
    $bucket: withOptions(bindBucket),
    $bucketAuto: withOptions(bindBucket),
    $facet: withOptions(bindFacet),
    $lookup: withOptions((options, frame) => bindLookup(options, frame, bindPipeline)),
    $graphLookup: withOptions(bindGraphLookup),
    $unionWith: (argument, frame) => bindUnion(argument, frame, bindPipeline, bindStages),
    $replaceRoot: withOptions(bindReplaceRoot),
    $replaceWith: bindExpression,
    $setWindowFields: withOptions(bindWindows),
    $densify: withOptions(bindDensify),
    $fill: withOptions(bindFill),
    $redact: bindRedact,
    $geoNear: withOptions(bindGeoNear),
  } satisfies Record<StageName, StageBinder>),
);
