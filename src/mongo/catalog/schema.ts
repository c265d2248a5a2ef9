import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { joinPath, typeOf } from "../language/values.js";
import { factsOf, type ValueFacts } from "./sampling/value-facts.js";

/** Stands for keys that are data, such as ids or days. */
export const ANY_KEY = "<key>";

const MAX_DEPTH = 20;
const MAX_FIELDS = 2000;
const MAX_ITEMS = 200;
const ONE = "1".charCodeAt(0);
const DATA_KEY = /^(?:\d+|\d{4}-\d\d.*|[\da-f]{24}|[\da-f-]{32,36}|\S+@\S+|[a-z]+[_-]?\d{3,})$/i;

/** What a sample holds at one path. As in a filter, an array stands for its items too. */
export interface Field extends ValueFacts {
  /** Sorted. */
  types: string[];
  /** The share of documents that have it. */
  frequency: number;
  /** Whether some documents that could hold it, at any depth, do not. */
  mayBeMissing: boolean;
  children: Map<string, Field>;
  /** Bit i is set if sampled document i has a value there other than null. */
  holders: bigint;
}

/** The values at a path, and how many documents they came from. */
class Column {
  readonly values: unknown[] = [];
  readonly owners: number[] = [];
  /** How many of the parent's documents have the key. */
  parents = 0;

  add(value: unknown, owner: number): void {
    this.values.push(value);
    this.owners.push(owner);
    if (Array.isArray(value)) for (const item of value.slice(0, MAX_ITEMS)) this.add(item, owner);
  }
}

export function inferSchema(documents: Document[]): Field {
  let room = MAX_FIELDS;
  const infer = (column: Column, depth: number, isFolded: boolean, mayBeMissing: boolean): Field => {
    const columns = depth < MAX_DEPTH ? [...childColumns(column, depth > 0)] : [];
    // Siblings take their room before any of their children, commonest first.
    const kept = columns
      .sort(([, a], [, b]) => b.values.length - a.values.length)
      .slice(0, Math.min(room, 500));
    room -= kept.length;
    kept.sort(([a], [b]) => (a < b ? -1 : 1));
    const parents = column.values.filter(isDocument).length;
    return {
      types: [...new Set(column.values.map(typeOf))].sort(),
      frequency: new Set(column.owners).size / Math.max(1, documents.length),
      mayBeMissing,
      holders: holdersOf(column, documents.length),
      children: new Map(
        kept.map(([key, child]) => [
          key,
          infer(child, depth + 1, isFolded || key === ANY_KEY, mayBeMissing || child.parents < parents),
        ]),
      ),
      // Folded keys may include hidden ones, so their values are not kept.
      ...factsOf(isFolded ? [] : column.values),
    };
  };
  const root = new Column();
  for (const [owner, document] of documents.entries()) root.add(document, owner);
  return infer(root, 0, false, false);
}

function holdersOf({ values, owners }: Column, documents: number): bigint {
  const bits = Buffer.alloc(documents + 1, "0");
  for (const [at, owner] of owners.entries()) if (values[at] != null) bits[documents - owner] = ONE;
  return BigInt(`0b${bits.toString()}`);
}

function childColumns({ values, owners }: Column, mayFold: boolean): Map<string, Column> {
  const counts = new Map<string, number>();
  const documents = values.filter(isDocument);
  for (const document of documents) for (const key in document) counts.set(key, (counts.get(key) ?? 0) + 1);
  const folds = mayFold && areKeysData(counts, documents.length);

  const columns = new Map<string, Column>();
  for (const [at, value] of values.entries()) {
    if (!isDocument(value)) continue;
    for (const key in value) {
      const name = folds ? ANY_KEY : key;
      const column = columns.get(name) ?? new Column();
      columns.set(name, column);
      column.add(value[key], owners[at] ?? 0);
      column.parents++;
    }
  }
  return columns;
}

function areKeysData(counts: Map<string, number>, documents: number): boolean {
  const keys = [...counts.keys()];
  if (keys.length > 5 && keys.every((key) => DATA_KEY.test(key))) return true;
  const rare = [...counts.values()].filter((count) => count <= Math.max(1, documents / 20));
  return keys.length > 200 || (documents > 1 && rare.length > 50);
}

/** Every path under a field, parents first. */
export function pathsIn(field: Field, parent = ""): [path: string, field: Field][] {
  return [...field.children].flatMap(([key, child]) => {
    const path = joinPath(parent, key);
    return [[path, child] as [string, Field], ...pathsIn(child, path)];
  });
}

export function childOf(field: Field | undefined, key: string): Field | undefined {
  return field?.children.get(key) ?? field?.children.get(ANY_KEY);
}

export function fieldAt(root: Field, path: string): Field | undefined {
  return path.split(".").reduce<Field | undefined>(childOf, root);
}

/** The keys such as "http.status", which no path reaches, each by the path that it looks like, with an expression that reads it. */
export function dottedKeysIn(field: Field, parent = ""): [path: string, expression: Document][] {
  return [...field.children].flatMap(([key, child]): [string, Document][] => {
    const path = joinPath(parent, key);
    if (!key.includes("."))
      return child.types.includes("Array") || key === ANY_KEY ? [] : dottedKeysIn(child, path);
    // It is copied to that path, which must be valid and hold nothing else.
    const isFree = !/(^|\.)(\$|\.|$)/.test(path);
    const isPlain =
      child.children.size === 0 && ![...field.children.keys()].some((other) => key.startsWith(`${other}.`));
    return isFree && isPlain
      ? [[path, { $getField: { field: key, input: parent ? `$${parent}` : "$$CURRENT" } }]]
      : [];
  });
}
