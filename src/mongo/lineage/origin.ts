import type { Field } from "../catalog/schema.js";
import { joinPath } from "../language/values.js";
import { type Account, isGrouping, stepsBefore } from "./account.js";
import {
  at,
  child,
  isArray,
  itemsOf,
  keysOf,
  type Operation,
  type Shape,
  type Stored,
  storedBases,
  storedIn,
  type Variant,
} from "./shape.js";

const MAX_SEARCHED = 300;

/** The operation that made the value, if it can have come from no other. Constants that stand in are set aside. */
export function originOf(shape: Shape): Operation | undefined {
  const only = soleVariant(shape);
  return only?.kind === "computed" ? only.origin : undefined;
}

export function soleVariant(shape: Shape): Variant | undefined {
  const [only, another] = shape.filter((variant) => variant.kind !== "computed" || !("constant" in variant));
  return another ? undefined : only;
}

export function constantOf([only, another]: Shape): unknown {
  return only?.kind === "computed" && !another ? only.constant : undefined;
}

/** The stored value that it is, or is a list of, if it can be nothing else. */
export function soleStored(shape: Shape): Stored | undefined {
  const only = soleVariant(itemsOf(shape));
  return only?.kind === "stored" ? only : undefined;
}

export type Sampled = Stored & { field: Field };

/** The one stored field that a value comes from, if the sample has it and no constant can stand in for it. */
export function sampled(shape: Shape): Sampled | undefined {
  const [place, another] = itemsOf(shape);
  return place?.kind === "stored" && place.field && !another ? (place as Sampled) : undefined;
}

/** Every value that it is made of, itself included, going back through the operations that `follows` allows. */
export function ancestryOf(shape: Shape, follows: (origin: Operation) => boolean = () => true): Variant[] {
  const seen = new Set(shape);
  for (const variant of seen) {
    const { origin } = variant.kind === "computed" ? variant : {};
    const parents = origin && follows(origin) ? origin.operands : partsIn(variant);
    for (const parent of parents.flat()) seen.add(parent);
  }
  return [...seen];
}

function partsIn(variant: Variant): Shape[] {
  if (variant.kind === "list") return [variant.items];
  return variant.kind === "built" ? [...variant.fields.values()] : [];
}

/** The stored values that it is worked out from. */
export function storedBehind(...search: Parameters<typeof ancestryOf>): Stored[] {
  return ancestryOf(...search).filter((variant) => variant.kind === "stored");
}

export function operationsBehind(...search: Parameters<typeof ancestryOf>): Operation[] {
  return ancestryOf(...search).flatMap((variant) => (variant.kind === "computed" && variant.origin) || []);
}

/** The accumulator that collected a list, if the value is that list's size. */
export function listingSizedBy(value: Shape, { operations }: Account): Operation | undefined {
  const { operator, operands = [], step } = originOf(value) ?? {};
  const items = operator === "$size" ? itemsOf(operands.flat()) : [];
  const group = step && stepsBefore(step).find(isGrouping);
  return operations.find(
    (other) =>
      other.step === group &&
      /^\$(push|addToSet)$/.test(other.operator) &&
      other.operands.flat().some((collected) => items.some((item) => isSame(item, collected))),
  );
}

/** Whether they are one value, under whatever names. */
export function isSame(a: Variant, b: Variant): boolean {
  if (a.kind === "stored" && b.kind === "stored") return a.feed === b.feed && a.path === b.path;
  if (a.kind === "computed" && b.kind === "computed" && a.origin) return a.origin === b.origin;
  return a === b;
}

/** Another field of the same stored document. */
export function fieldBeside({ feed }: Stored, path: string): Stored | undefined {
  return storedIn(at(feed.root, path))[0];
}

/** The path at which documents of this shape hold the value, unless a stage has dropped it. */
export function pathTo(value: Variant, within: Shape): string | undefined {
  const holds = (shape: Shape): boolean => itemsOf(shape).some((variant) => isSame(variant, value));
  const found: [string, Shape][] = [["", within]];
  for (const [path, shape] of found) {
    if (path && holds(shape)) return path;
    const rest = value.kind === "stored" ? restOfPath(value, shape) : undefined;
    if (rest && holds(at(shape, rest))) return joinPath(path, rest);
    if (found.length > MAX_SEARCHED) continue;
    for (const key of keysOf(shape, { isBuiltOnly: true }))
      found.push([joinPath(path, key), child(shape, key)]);
  }
  return undefined;
}

/** `pathTo`, for a value that is not in an array there. */
export function scalarPathTo(value: Variant, within: Shape): string | undefined {
  const path = pathTo(value, within);
  let shape = within;
  return path?.split(".").some((key) => isArray((shape = child(shape, key)))) ? undefined : path;
}

/** The way from a stored document that the shape is, or is built on, to a value inside it. */
function restOfPath({ feed, path }: Stored, shape: Shape): string | undefined {
  const base = storedBases(shape).find(
    (other) => other.feed === feed && (other.path === "" || path.startsWith(`${other.path}.`)),
  );
  return base && path.slice(base.path ? base.path.length + 1 : 0);
}

/** The visible fields that a query has made or whose meaning is known, by path, shallowest first. */
export function namedValuesIn(document: Shape): Map<string, Shape> {
  const found = new Map([["", document]]);
  for (const [parent, shape] of found) {
    const defined = storedBases(shape).flatMap(({ dataset, path }) => {
      const prefix = path && `${path}.`;
      const days = dataset.fields.flatMap(([name, { dates }]) => (dates?.areDays ? name : []));
      const inside = [...dataset.definition.fields.keys(), ...days].filter((name) => name.startsWith(prefix));
      return inside.map((name) => name.slice(prefix.length).split(".")[0] ?? "");
    });
    for (const key of found.size > MAX_SEARCHED
      ? []
      : [...keysOf(shape, { isBuiltOnly: true }), ...defined]) {
      const value = child(shape, key);
      const isAbsent =
        value.length === 0 || storedIn(value).some(({ isHidden, computedAt }) => isHidden || computedAt);
      if (!isAbsent) found.set(joinPath(parent, key), value);
    }
  }
  found.delete("");
  return found;
}

/** An operator's named argument, as the request has it. */
export function optionOf({ written }: Operation, name: string): unknown {
  const [options] = [written].flat() as (Record<string, unknown> | null | undefined)[];
  return typeof options === "object" ? options?.[name] : undefined;
}
