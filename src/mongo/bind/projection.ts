import type { Document } from "mongodb";
import { isDocument, mapValues } from "../../base/documents.js";
import { isNumeric, joinPath, textIn, typeOf } from "../language/values.js";
import { at, built, child, type Shape, withField } from "../lineage/shape.js";
import { bindExpression } from "./expression.js";
import { bindFilter } from "./filter.js";
import { checkedPath } from "./values/findings.js";
import type { Bound, Frame } from "./values/frame.js";

/** Changes each value of a specification, where `{a: {b: 1}}` means `{"a.b": 1}`. */
function mapLeaves(
  fields: Document,
  change: (value: unknown, path: string) => unknown,
  parent = "",
): Document {
  return mapValues(fields, (value, key) => {
    const path = checkedPath(joinPath(parent, key));
    const keys = isDocument(value) ? Object.keys(value) : [];
    const isNested = keys.length > 0 && !keys.some((name) => name.startsWith("$"));
    return isNested ? mapLeaves(value as Document, change, path) : change(value, path);
  });
}

export function bindAddFields(fields: Document, frame: Frame): Bound {
  let shape = frame.current;
  const value = mapLeaves(fields, (expression, path) => {
    const bound = bindExpression(expression, frame);
    shape = withField(shape, path, bound.shape);
    return bound.value;
  });
  return { value, shape };
}

/** A `find` has three operators of its own here, and takes "1" and "0" as flags. */
export function bindProjection(projection: Document, frame: Frame, isFind = false): Bound {
  const { findings, current } = frame;
  const kept: [string, Shape][] = [];
  const dropped: string[] = [];
  let includes = false;

  const value = mapLeaves(projection, (given, path) => {
    const item = isFind && (given === "1" || given === "0") ? Number(given) : given;
    const isFlag = typeof item === "boolean" || isNumeric(typeOf(item));
    if (isFlag && Number(item) === 0) {
      dropped.push(path);
      return item;
    }
    const operators = isFind && isDocument(item) ? item : {};
    const isSlice = isFindSlice(operators);
    includes ||= !isSlice && !("$meta" in operators);
    if (isFlag || isSlice || "$elemMatch" in operators) {
      const field = path.replace(/\.\$$/, "");
      kept.push([field, findings.read(current, field)]);
      return "$elemMatch" in operators ? (bindFilter({ [path]: item }, frame)[path] ?? item) : item;
    }
    const bound = bindExpression(item, frame);
    kept.push([path, bound.shape]);
    return bound.value;
  });

  const mentionsId = [...dropped, ...kept.map(([path]) => path)].some((path) => path.split(".")[0] === "_id");
  const isExclusion = !includes || dropped.some((path) => path !== "_id");
  let shape = isExclusion
    ? without(current, dropped)
    : built(mentionsId ? [] : [["_id", child(current, "_id")]]);
  for (const [path, field] of kept) shape = withField(shape, path, field, current);
  return { value, shape };
}

/** Whether it is the `$slice` of a `find`, which names no array, and not the expression. */
export function isFindSlice(value: unknown): value is { $slice: number | number[] } {
  return (
    isDocument(value) && "$slice" in value && [value.$slice].flat().every((part) => typeof part === "number")
  );
}

/** Adds a field that a stage's option names. */
export function withNamed(shape: Shape, path: unknown, value: Shape): Shape {
  return withField(shape, checkedPath(textIn(path, "An output field")), value, []);
}

export function without(shape: Shape, paths: string[]): Shape {
  // A position in a path removes nothing from an array.
  const removed = paths.filter(
    (path) => !/\.\d+(\.|$)/.test(path) && at(shape, checkedPath(path)).length > 0,
  );
  return removed.reduce((rest, path) => withField(rest, path, []), shape);
}
