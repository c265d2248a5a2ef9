import type { Document } from "mongodb";
import { entriesWithin, isDocument } from "../../base/documents.js";
import type { CollectionDefinition, FieldDefinition, NamedFilter } from "../../definitions/definitions.js";
import { joinPath, prefixesOf } from "../language/values.js";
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
}

/** These reach fields without naming them. */
const REFLECTION = new Set(["$objectToArray", "$jsonSchema", "$text"]);

export function visibleDefinition(dataset: Masked): VisibleDefinition {
  const { visibility } = dataset;
  const { description, defaults = [], segments = [], fields = [] } = definitionOf(dataset) ?? {};
  const visibleFields = [...fields].flatMap(([path, field]): [string, FieldDefinition][] => {
    if (dataset.hides(path)) return [];
    const { reference, ...rest } = field;
    const leadsToHidden =
      reference &&
      (visibility.hidesCollection(reference.collection) ||
        visibility.hidesField(reference.collection, reference.field));
    return [[path, leadsToHidden ? rest : field]];
  });
  return {
    description,
    defaults: defaults.map((each) => ({ ...each, isHidden: readsHidden(dataset, each) })),
    segments: segments.filter((segment) => !readsHidden(dataset, segment)),
    fields: new Map(visibleFields),
  };
}

export function hiddenComputed(dataset: Masked): string[] {
  return [...(definitionOf(dataset)?.fields ?? [])]
    .filter(([, { expression }]) => expression !== undefined && readsHidden(dataset, { expression }))
    .map(([path]) => path);
}

/** Follows segments and computed fields to the stored fields behind them. */
export function readsHidden(dataset: Masked, start: Reads): boolean {
  const definition = definitionOf(dataset);
  const reached = new Set<Reads>([start]);
  for (const { filter, expression } of reached) {
    const paths = [...filterPaths(filter, ""), ...expressionPaths(expression)];
    if (paths.some((path) => dataset.hides(path))) return true;
    for (const path of paths.flatMap(prefixesOf)) reached.add(definition?.fields.get(path) ?? start);
    for (const [key, value] of entriesWithin([filter, expression])) {
      if (REFLECTION.has(key) && dataset.hiddenPaths.length > 0) return true;
      if (key === "$segment") reached.add(definition?.segments.find(({ name }) => name === value) ?? start);
    }
  }
  return false;
}

function definitionOf({ name, visibility }: Masked): CollectionDefinition | undefined {
  return visibility.definitions.collections.get(name);
}

function filterPaths(filter: unknown, parent: string): string[] {
  if (Array.isArray(filter)) return filter.flatMap((item) => filterPaths(item, parent));
  if (!isDocument(filter)) return [];
  return Object.entries(filter).flatMap(([key, value]) => {
    if (key === "$expr") return expressionPaths(value);
    if (key.startsWith("$")) return filterPaths(value, parent);
    return [joinPath(parent, key), ...filterPaths(value, joinPath(parent, key))];
  });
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
