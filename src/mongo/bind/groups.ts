import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { asWritten } from "../language/decode.js";
import { documentIn, listOf, textIn } from "../language/values.js";
import { at, built, either, marked, meaningOf, type Shape, UNKNOWN, withField } from "../lineage/shape.js";
import { bindAccumulator, bindExpression, bindFields } from "./expression.js";
import { withNamed } from "./projection.js";
import { bindSort } from "./sort.js";
import { checkConstant, checkedPath } from "./values/findings.js";
import type { Bound, Frame } from "./values/frame.js";
import { formsOf } from "./values/literal.js";
import { inStoredUnits, instantIn } from "./values/stored-time.js";

/** An expression that documents are grouped or partitioned by. */
function bindKey(expression: unknown, frame: Frame): Bound {
  const key = bindExpression(expression, frame);
  frame.findings.inspect(key.shape);
  const [only] = key.shape;
  const parts = only?.kind === "built" && key.shape.length === 1 ? only.fields : new Map([["", key.shape]]);
  frame.findings.account.groupings.push({ written: asWritten(expression), parts, step: frame.step });
  return key;
}

/** The `_id` of a group. A missing value becomes null there, unless it is one part of several. */
function asGroupId(key: Shape): Shape {
  const [only] = key;
  if (only?.kind !== "built" || key.length > 1) return marked(key, { isKey: true, isPresent: true });
  return built(
    [...only.fields].map(([name, part]) => [name, marked(part, { isKey: true })]),
    only.base,
  );
}

export function countAt(frame: Frame): Shape {
  return bindAccumulator({ $sum: 1 }, frame).shape;
}

export function bindGroup(options: Document, frame: Frame): Bound {
  const { value, shapes } = bindFields(options, frame, (name, item) => {
    // A label for the one group that holds everything.
    const isLabel = name === "_id" && (item === "total" || item === "all");
    for (const operand of isDocument(item) ? Object.values(item) : isLabel ? [] : [item])
      checkConstant(operand, "$group", frame.current, frame.findings);
    if (name !== "_id") return bindAccumulator(item, frame);
    const key = bindKey(item, frame);
    return { ...key, shape: asGroupId(key.shape) };
  });
  return { value, shape: built(shapes) };
}

export function bindSortByCount(expression: unknown, frame: Frame): Bound {
  const key = bindKey(expression, frame);
  return {
    value: key.value,
    shape: built(Object.entries({ _id: asGroupId(key.shape), count: countAt(frame) })),
  };
}

export function bindBucket(options: Document, frame: Frame): Bound {
  const key = bindKey(options.groupBy, frame);
  const output = options.output
    ? bindFields(documentIn(options.output, "output"), frame, (_name, item) => bindAccumulator(item, frame))
    : undefined;
  const value: Document = { ...options, groupBy: key.value, ...(output && { output: output.value }) };
  let id = built(Object.entries({ min: key.shape, max: key.shape }));
  if (Array.isArray(options.boundaries)) {
    const forms = options.boundaries.map((bound) => formsOf(bound, key.shape, "$cmp", frame)[0]);
    value.boundaries = forms.map((form) => form?.value);
    if (forms.some((form) => form?.isForText)) value.groupBy = instantIn(key, frame.findings);
    const meaning = meaningOf(key.shape);
    id = meaning?.definition.stored ? marked(UNKNOWN, { meaning }) : UNKNOWN;
  }
  const fields = output?.shapes ?? new Map([["count", countAt(frame)]]);
  return { value, shape: built([["_id", asGroupId(id)], ...fields]) };
}

/** The options that `$setWindowFields`, `$fill` and `$densify` share. */
function bindPartition(options: Document, frame: Frame): Document {
  const { findings, current } = frame;
  return mapValues(options, (value, key) => {
    if (key === "partitionBy") return bindKey(value, frame).value;
    if (key === "sortBy") return bindSort(value, current, frame);
    if (key === "partitionByFields" || key === "field") {
      for (const path of listOf(value)) findings.inspect(findings.read(current, textIn(path, key)));
    }
    return value;
  });
}

export function bindWindows(options: Document, frame: Frame): Bound {
  let shape = frame.current;
  const [sortKey] = isDocument(options.sortBy) ? Object.keys(options.sortBy) : [];
  const sorted = sortKey ? at(frame.current, checkedPath(sortKey)) : [];
  const output = mapValues(documentIn(options.output, "output"), (item, path) => {
    const { window, ...operator } = documentIn(item, `The output ${quote(path)}`);
    const bound = bindAccumulator(operator, frame);
    shape = withNamed(shape, path, bound.shape);
    return {
      ...(bound.value as Document),
      ...(window && { window: inStoredUnits(window, "range", sorted) }),
    };
  });
  return { value: { ...bindPartition(options, frame), output }, shape };
}

export function bindFill(options: Document, frame: Frame): Bound {
  let shape = frame.current;
  const output = mapValues(documentIn(options.output, "output"), (item, path) => {
    const { value, shapes } = bindFields(documentIn(item, `The output ${quote(path)}`), frame);
    const filled = marked(frame.findings.read(frame.current, path), { isPresent: true });
    shape = withField(shape, path, either(filled, shapes.get("value") ?? []));
    return value;
  });
  return { value: { ...bindPartition(options, frame), output }, shape };
}

export function bindDensify(options: Document, frame: Frame): Bound {
  const value = bindPartition(options, frame);
  const field = at(frame.current, textIn(options.field, "field"));
  if (Array.isArray(options.range?.bounds)) {
    const bounds = options.range.bounds.map(
      (bound: unknown) => formsOf(bound, field, "$cmp", frame)[0]?.value,
    );
    value.range = { ...options.range, bounds };
  }
  value.range = inStoredUnits(value.range, "step", field);
  return { value, shape: frame.current };
}
