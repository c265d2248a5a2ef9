import type { Document } from "mongodb";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { FieldDefinition, Reference } from "../../definitions/definitions.js";
import type { Dataset } from "../catalog/dataset.js";
import { childOf, type Field } from "../catalog/schema.js";
import { isIndex, joinPath } from "../language/values.js";

/** One reading of a collection. A query that joins a collection to itself has two. */
export interface Feed {
  /** Stays equal when a query is bound again. */
  id: string;
  dataset: Dataset;
  root: Shape;
  /** The computed fields that the query reads in these documents. */
  computes: Set<string>;
}

/** A field's definition, under the name `collection.path`. */
export interface Meaning {
  name: string;
  definition: FieldDefinition;
}

/** What stays known of a value as it is moved and renamed. */
interface Marks {
  meaning?: Meaning;
  /** True of a group's key and its parts, and false of a value that an accumulator picked from the group. */
  isKey?: boolean;
  /** Set once a stage has settled whether it can be missing, which the sample says otherwise. */
  isPresent?: boolean;
}

/** A value as it is stored, wherever the query has moved it to. */
export interface Stored extends Marks {
  kind: "stored";
  feed: Feed;
  dataset: Dataset;
  path: string;
  /** Undefined if the sample lacks it. */
  field: Field | undefined;
  isHidden: boolean;
  /** Set if the path is not stored after all, but is this computed field or lies inside it. */
  computedAt?: string;
  isArray: boolean;
  children: Map<string, Shape>;
  room: Room;
}

/** How many more steps, in all, the stored paths that a query leads to may have. All of its shapes share one. */
export interface Room {
  steps: number;
}

/** A document that the query made, by setting `fields` on `base`. */
interface Built extends Marks {
  kind: "built";
  fields: Map<string, Shape>;
  base: Shape;
  children: Map<string, Shape>;
}

interface Computed extends Marks {
  kind: "computed";
  type?: string;
  /** The stored values without which it is null. */
  needs?: Stored[];
  origin?: Operation;
  /** Its value, if the query spells it out. */
  constant?: unknown;
}

export type Variant = Stored | Built | Computed | (Marks & { kind: "list"; items: Shape });

/** All that a value may be at some point of a query. Empty if it is certainly missing. */
export type Shape = Variant[];

/** One stage of a pipeline. A `find`, `count` or `distinct` is told as the stages that it stands for. */
export interface TracedStage {
  /** Such as "$match". The first step of a pipeline is "start", and only reads the collection. */
  name: string;
  /** The stage as the request has it. A stage that Mango added has none. */
  written?: Document;
  /** The documents that enter it. */
  input: Shape;
  previous?: TracedStage;
  /** At a start: the collection, and the `$lookup` for each of whose documents the pipeline runs, if any. */
  collection?: string;
  outer?: TracedStage;
  /** The array that an `$unwind` takes apart. */
  unwound?: Shape;
  /** What a join reads, and the last step of its own pipeline. */
  join?: { feed: Feed; last?: TracedStage };
  /** For a join that a computed field stands for: the id of its feed, and the stage as a request would have it. */
  defined?: { id: string; written: Document };
  /** For a join that keeps only the document in force. `at` is a path of the documents that enter it. */
  asOf?: Reference["asOf"];
}

/** One use of an expression operator or an accumulator. */
export interface Operation {
  operator: string;
  /** Its argument as the request has it. */
  written: unknown;
  /** Empty for operators with a binder of their own, such as `$cond` and `$map`. */
  operands: Shape[];
  isAccumulator: boolean;
  step: TracedStage;
}

/** Copying all fields at each addition would be slow, and a layer for each would be too deep to search. */
const LAYER_SIZE = 64;
const MAX_VARIANTS = 200;

export const UNKNOWN: Shape = [{ kind: "computed" }];

export function computed(type: string): Shape {
  return [{ kind: "computed", type }];
}

export function constant(value: unknown, type: string): Shape {
  return [{ kind: "computed", type, constant: value }];
}

/** The same value, with more known of it. */
export function marked(shape: Shape, marks: Marks): Shape {
  return shape.map((variant) => {
    if (variant.kind === "list")
      return { ...variant, items: marked(variant.items, { ...marks, isPresent: undefined }) };
    // The fields inside a document that may be absent are marked so too, and must be worked out afresh.
    const isInherited = marks.isPresent === false || (marks.isPresent && variant.isPresent === false);
    return { ...variant, ...marks, ...(isInherited && "children" in variant && { children: new Map() }) };
  });
}

/** An item of an array that may have been empty. */
export function mayBeAbsent(shape: Shape): Shape {
  return marked(shape, { isPresent: false });
}

/** The definition of the field that it is, or is a list of, unless it may also be one that is defined otherwise. */
export function meaningOf(shape: Shape): Meaning | undefined {
  const [first, ...others] = itemsOf(shape).filter((variant) => variant.meaning || !("constant" in variant));
  const essence = ({ meaning }: Marks): string => {
    const { values = [], stored, format, reference } = meaning?.definition ?? {};
    return JSON.stringify([[...values], stored, format, reference?.collection, reference?.field]);
  };
  return first && others.every((other) => essence(other) === essence(first)) ? first.meaning : undefined;
}

export function nameOf({ dataset, path }: Stored): string {
  return path ? `${dataset.name}.${path}` : dataset.name;
}

/** The name of the stored field that it is, for a message. */
export function subjectOf(shape: Shape, otherwise = "the value"): string {
  return meaningOf(shape)?.name ?? storedIn(shape).map(nameOf)[0] ?? otherwise;
}

/** The result of an operator that gives null when any of its operands is missing. */
export function needing(result: Shape, operands: Shape[]): Shape {
  const needs = [...new Set(operands.flatMap(neededBy))];
  return result.map((variant) => (variant.kind === "computed" ? { ...variant, needs } : variant));
}

/** The stored values that must be present for this one to be, whichever of its possibilities it is. */
export function neededBy(shape: Shape): Stored[] {
  const [first = [], ...others] = shape.map((variant) =>
    variant.kind === "stored" ? [variant] : (variant.kind === "computed" && variant.needs) || [],
  );
  return first.filter((place) => others.every((other) => other.includes(place)));
}

export function list(items: Shape): Shape {
  return [{ kind: "list", items: itemsOf(items) }];
}

export function built(fields: Iterable<[string, Shape]>, base: Shape = []): Shape {
  return [{ kind: "built", fields: new Map(fields), base, children: new Map() }];
}

export function feedOf(dataset: Dataset, room: Room, id = "", computes = new Set<string>()): Feed {
  const feed: Feed = { id, dataset, root: [], computes };
  const place = { feed, dataset, room, path: "", field: dataset.schema, isHidden: false, isArray: false };
  feed.root.push({ kind: "stored", ...place, children: new Map() });
  return feed;
}

export function either(...shapes: Shape[]): Shape {
  const variants = [...new Set(shapes.flat())];
  if (variants.length > MAX_VARIANTS) throw tooComplex();
  return variants;
}

function tooComplex(): ToolExecutionError {
  return new ToolExecutionError("The query is too complex to check. Split it into simpler ones.");
}

export function isArray(shape: Shape): boolean {
  return shape.some((variant) => variant.kind === "list" || (variant.kind === "stored" && variant.isArray));
}

/** Whether it may be the result of an operator whose type is not followed. */
export function isUnknown(shape: Shape): boolean {
  return itemsOf(shape).some((variant) => variant.kind === "computed" && !variant.type);
}

export function itemsOf(shape: Shape): Shape {
  if (!isArray(shape)) return shape;
  return either(
    ...shape.map((variant): Shape => {
      if (variant.kind === "list") return variant.items;
      return [variant.kind === "stored" && variant.isArray ? { ...variant, isArray: false } : variant];
    }),
  );
}

export function child(shape: Shape, key: string): Shape {
  const [only] = shape;
  if (only && shape.length === 1) return childOfVariant(only, key);
  return either(...shape.map((variant) => childOfVariant(variant, key)));
}

function childOfVariant(variant: Variant, key: string): Shape {
  if (variant.kind === "computed") return UNKNOWN;
  if (variant.kind === "list") {
    return isIndex(key) ? either(variant.items, child(variant.items, key)) : child(variant.items, key);
  }
  // Remembered, so that a pipeline which keeps copying its documents does not multiply the work.
  let found = variant.children.get(key);
  if (!found) {
    found = variant.kind === "built" ? builtChild(variant, key) : storedChild(variant, key);
    if (variant.isPresent === false) found = mayBeAbsent(found);
    variant.children.set(key, found);
  }
  return found;
}

function builtChild({ fields, base }: Built, key: string): Shape {
  const own = fields.get(key);
  if (!own) return child(base, key);
  // In a stored array that the sample missed, a number also names a position, which setting it leaves alone.
  const mayBePosition = isIndex(key) && storedWithin(base).some(({ path }) => path !== "");
  return mayBePosition ? either(own, child(base, key)) : own;
}

function storedChild(parent: Stored, key: string): Shape {
  const field = childOf(parent.field, key);
  const path = joinPath(parent.path, key);
  parent.room.steps -= path.split(".").length;
  if (parent.room.steps < 0) throw tooComplex();
  const isHidden = parent.dataset.hides(path);
  const isList = field?.types.includes("Array") ?? false;
  const { kind, feed, dataset, room } = parent;
  const defined = dataset.definition.fields.get(path);
  const stored = dataset.storedTime(path);
  const definition = stored && !defined?.stored ? { ...defined, stored } : defined;
  const meaning = definition && {
    name: `${dataset.name}.${path}`,
    definition,
  };
  const computedAt = parent.computedAt ?? (dataset.computed.has(path) ? path : undefined);
  const named = [
    {
      kind,
      feed,
      dataset,
      room,
      path,
      field,
      isHidden,
      isArray: isList,
      computedAt,
      meaning,
      children: new Map(),
    },
  ];
  if (!isIndex(key) || !parent.field?.types.includes("Array")) return named;
  return either(field || isHidden ? named : [], [{ ...parent, isArray: false }]);
}

export function at(shape: Shape, path: string): Shape {
  return path.split(".").reduce(child, shape);
}

/** `like` is the document whose arrays the new field's parents mirror. */
export function withField(shape: Shape, path: string, value: Shape, like = shape): Shape {
  const [key = "", ...rest] = path.split(".");
  let inner = value;
  if (rest.length > 0) {
    inner = withField(itemsOf(child(shape, key)), rest.join("."), value, child(like, key));
    if (isArray(child(like, key))) inner = list(inner);
  }
  const [only] = shape;
  if (only?.kind === "built" && shape.length === 1 && only.fields.size < LAYER_SIZE)
    return built([...only.fields, [key, inner]], only.base);
  return built([[key, inner]], shape);
}

/** The stored values that it is, or is a list of. */
export function storedIn(shape: Shape): Stored[] {
  return shape.flatMap((variant) => {
    if (variant.kind === "list") return storedIn(variant.items);
    return variant.kind === "stored" ? [variant] : [];
  });
}

/** The stored values that it is, or is a list of, with or without fields added. */
export function storedBases(shape: Shape): Stored[] {
  const seen = new Set(itemsOf(shape));
  for (const variant of seen)
    if (variant.kind === "built") for (const base of itemsOf(variant.base)) seen.add(base);
  return storedIn([...seen]);
}

/** The stored values anywhere inside it. */
export function storedWithin(shape: Shape): Stored[] {
  const seen = new Set(shape);
  for (const variant of seen) {
    if (variant.kind === "list") for (const item of variant.items) seen.add(item);
    if (variant.kind === "built")
      for (const part of [variant.base, ...variant.fields.values()].flat()) seen.add(part);
  }
  return [...seen].filter((variant) => variant.kind === "stored");
}

/** Its types, or its items', apart from null. Empty if they are not known. */
export function typesOf(shape: Shape): string[] {
  if (isUnknown(shape)) return [];
  const types = itemsOf(shape).flatMap((variant) => {
    if (variant.kind === "stored") return variant.field?.types ?? [];
    return variant.kind === "computed" ? (variant.type ?? []) : "Object";
  });
  return [...new Set(types)].filter((type) => type !== "Array" && type !== "Null");
}

/** The visible paths in it, shallowest first, up to a limit. */
export function pathsOf(shape: Shape): string[] {
  const found: [string, Shape][] = [["", shape]];
  for (const [path, parent] of found) {
    for (const key of found.length < 1000 ? keysOf(parent) : []) {
      const inner = child(parent, key);
      if (inner.length > 0 && !storedIn(inner).some(({ isHidden }) => isHidden))
        found.push([joinPath(path, key), inner]);
    }
  }
  return found.slice(1).map(([path]) => path);
}

export function keysOf(shape: Shape, { isBuiltOnly = false } = {}): Set<string> {
  const keys = new Set<string>();
  const seen = new Set(itemsOf(shape));
  for (const variant of seen) {
    if (variant.kind === "stored" && !isBuiltOnly)
      for (const key of variant.field?.children.keys() ?? []) keys.add(key);
    if (variant.kind !== "built") continue;
    for (const key of variant.fields.keys()) keys.add(key);
    for (const part of itemsOf(variant.base)) seen.add(part);
  }
  return keys;
}
