import type { Document } from "mongodb";
import { entriesWithin, present } from "../../base/documents.js";
import { isWithin, pathsTestedBy } from "../../base/paths.js";
import { type Computed, computedFields, rollupKey } from "../../definitions/computed.js";
import type {
  CollectionDefinition,
  FieldDefinition,
  NamedFilter,
  Reference,
} from "../../definitions/definitions.js";
import { joinPath } from "../language/values.js";
import type { Visibility } from "../visibility/visibility.js";

export interface VisibleDefinition extends CollectionDefinition {
  /** One that reads something hidden still applies, but is not spelt out and cannot be lifted. */
  defaults: (NamedFilter & { isHidden: boolean })[];
}

export interface Reads {
  filter?: Document;
  expression?: unknown;
}

/** The part of a `Dataset` that decides which definitions are seen. */
interface Masked {
  name: string;
  visibility: Visibility;
  hiddenPaths: string[];
  hides(path: string): boolean;
  hidesByName(path: string): boolean;
}

/** These reach fields without naming them. */
const REFLECTION = new Set(["$objectToArray", "$jsonSchema", "$text"]);

export function visibleDefinition(dataset: Masked): VisibleDefinition {
  const { defaults = [], segments = [], fields = [], label, link, ...words } = definitionOf(dataset) ?? {};
  const unlessHidden = <End extends { collection: string; field: string }>(end?: End): End | undefined =>
    end && hidesAnyIn(end.collection, [end.field], dataset.visibility) ? undefined : end;
  const visibleFields = [...fields].flatMap(([path, field]): [string, FieldDefinition][] => {
    if (dataset.hides(path)) return [];
    const { reference, sameAs } = field;
    const isUndatable = reference?.asOf && isUndatableFor(dataset, reference, new Set());
    const ends = {
      reference: isUndatable ? undefined : unlessHidden(reference),
      sameAs: unlessHidden(sameAs),
    };
    return [[path, present({ ...field, ...ends })]];
  });
  const linked = [...(link?.matchAll(/\{(.*?)\}/g) ?? [])].map(([, path = ""]) => path);
  return {
    ...words,
    ...(label && !dataset.hides(label) && { label }),
    ...(link && !linked.some((path) => dataset.hides(path)) && { link }),
    defaults: defaults.map((each) => ({ ...each, isHidden: readsHidden(dataset, each) })),
    segments: segments.filter((segment) => !readsHidden(dataset, segment)),
    fields: new Map(visibleFields),
  };
}

/** The field that holds what people call a collection's documents, if it has one that may be seen. */
export function visibleLabel(collection: string, visibility: Visibility): string | undefined {
  const { label } = visibility.definitions.collections.get(collection) ?? {};
  return label && !hidesAnyIn(collection, [label], visibility) ? label : undefined;
}

/** Whether the path is a computed field, or lies inside one, that is worked out from something hidden. */
export function restsOnHidden(
  dataset: Masked,
  path: string,
  /** The paths and segments that are already followed, so that a ring ends. */
  followed = new Set<string>(),
): boolean {
  const [name, computed] =
    [...computedFields(definitionOf(dataset))].find(([own]) => isWithin(path, own)) ?? [];
  if (!name || !computed || !isFirstVisit(followed, `${dataset.name}.${path}`)) return false;
  return inputsAreHidden(dataset, computed, path.slice(name.length + 1), followed);
}

function inputsAreHidden(dataset: Masked, computed: Computed, inner: string, followed: Set<string>): boolean {
  const { visibility } = dataset;
  if (computed.kind === "expression") return readsHidden(dataset, computed, followed);
  if (computed.kind === "inForce") {
    const { key, reference } = computed;
    return (
      hidesAny(dataset, [key], followed) ||
      isUndatableFor(dataset, reference, followed) ||
      hidesAnyIn(reference.collection, [reference.field, inner], visibility, followed)
    );
  }
  const { from, via, filter, value } = computed.rollup;
  return (
    hidesAny(dataset, [rollupKey(computed.rollup, visibility.definitions)], followed) ||
    hidesAnyIn(from, [via], visibility, followed) ||
    readsHidden(outlineOf(from, visibility), { filter, expression: value }, followed)
  );
}

/** Which document is in force would tell of the dates that decide it. */
function isUndatableFor(dataset: Masked, { collection, asOf }: Reference, followed: Set<string>): boolean {
  return (
    hidesAny(dataset, [asOf?.at], followed) ||
    hidesAnyIn(collection, [asOf?.from, asOf?.until], dataset.visibility, followed)
  );
}

/** Follows segments and computed fields to the stored fields behind them. */
export function readsHidden(dataset: Masked, reads: Reads, followed = new Set<string>()): boolean {
  const { filter, expression } = reads;
  if (
    hidesAny(dataset, [...pathsTestedBy(filter, expressionPaths), ...expressionPaths(expression)], followed)
  )
    return true;
  return [...entriesWithin([filter, expression])].some(([key, value]) => {
    if (key !== "$segment") return REFLECTION.has(key) && dataset.hiddenPaths.length > 0;
    const segment = definitionOf(dataset)?.segments.find(({ name }) => name === value);
    const isNew = segment && isFirstVisit(followed, `${dataset.name} segment ${segment.name}`);
    return isNew && readsHidden(dataset, segment, followed);
  });
}

function hidesAny(dataset: Masked, paths: (string | undefined)[], followed: Set<string>): boolean {
  return paths.some((path) => path && (dataset.hidesByName(path) || restsOnHidden(dataset, path, followed)));
}

function hidesAnyIn(
  collection: string,
  paths: (string | undefined)[],
  visibility: Visibility,
  followed = new Set<string>(),
): boolean {
  return (
    visibility.hidesCollection(collection) || hidesAny(outlineOf(collection, visibility), paths, followed)
  );
}

/** Another collection, by the policy's names alone. A query that reads it checks again, against its sample. */
function outlineOf(name: string, visibility: Visibility): Masked {
  const hidesByName = (path: string): boolean => visibility.hidesField(name, path);
  return { name, visibility, hiddenPaths: visibility.literalPaths(name), hidesByName, hides: hidesByName };
}

function isFirstVisit(followed: Set<string>, name: string): boolean {
  return followed.size < followed.add(name).size;
}

function definitionOf({ name, visibility }: Masked): CollectionDefinition | undefined {
  return visibility.definitions.collections.get(name);
}

/** A variable is not traced: `$$item.cost` counts as `cost` inside each path that the expression names. */
function expressionPaths(expression: unknown): string[] {
  const [paths, inner]: [string[], string[]] = [[], []];
  for (const [key, value] of entriesWithin(expression)) {
    if (typeof value !== "string") continue;
    if (value.startsWith("$$")) inner.push(value.replace(/^[^.]*\.?/, ""));
    else if (value.startsWith("$")) paths.push(value.slice(1));
    else if (key === "$getField" || key === "field") inner.push(value);
  }
  const names = inner.filter(Boolean);
  const within = (parents: string[]): string[] =>
    parents.flatMap((parent) => names.map((name) => joinPath(parent, name)));
  const once = within(["", ...paths]);
  return [...paths, ...once, ...within(once)];
}
