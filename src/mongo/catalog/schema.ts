import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { joinPath, NUMBER_TEXT, typeOf } from "../language/values.js";

/** Stands for keys that are data, such as ids or days. */
export const ANY_KEY = "<key>";

const MAX_DEPTH = 20;
const MAX_FIELDS = 2000;
const MAX_ITEMS = 200;
const MAX_VALUES = 60;
const MAX_VALUE_LENGTH = 60;
const MAX_CATEGORIES = 20;
const DAY_MS = 86_400_000;
const DATA_KEY = /^(?:\d+|\d{4}-\d\d.*|[\da-f]{24}|[\da-f-]{32,36}|\S+@\S+|[a-z]+[_-]?\d{3,})$/i;
const DATE_TEXT = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|\+00:?00)?)?$/;

/** What a sample holds at one path. As in a filter, an array stands for its items too. */
export interface Field {
  /** Sorted. */
  types: string[];
  /** The share of documents that have it. */
  frequency: number;
  /** Whether some documents that could hold it, at any depth, do not. */
  mayBeMissing: boolean;
  children: Map<string, Field>;
  /** Its commonest short strings. */
  values: string[];
  /** Whether the same few strings recur, so that `values` is likely to be all of them. */
  isCategory: boolean;
  /** One of its strings, if they are dates. */
  dateText?: string;
  /** Whether its strings are numbers. */
  isNumberText?: boolean;
  /** `areDays` if all are at midnight UTC, as days without a time are stored. */
  dates?: { first: Date; last: Date; areDays: boolean };
}

/** The values at a path, and how many documents they came from. */
class Column {
  readonly values: unknown[] = [];
  readonly owners: number[] = [];
  /** How many of the parent's documents have the key. */
  holders = 0;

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
      children: new Map(
        kept.map(([key, child]) => [
          key,
          infer(child, depth + 1, isFolded || key === ANY_KEY, mayBeMissing || child.holders < parents),
        ]),
      ),
      // Folded keys may include hidden ones, so their values are not kept.
      ...summarise(isFolded ? [] : column.values),
    };
  };
  const root = new Column();
  for (const [owner, document] of documents.entries()) root.add(document, owner);
  return infer(root, 0, false, false);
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
      column.holders++;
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

function summarise(values: unknown[]): Omit<Field, "types" | "frequency" | "mayBeMissing" | "children"> {
  const counts = new Map<string, number>();
  let strings = 0;
  let areDays = true;
  let [first, last] = [Infinity, -Infinity];
  for (const value of values) {
    if (typeof value === "string") {
      strings++;
      counts.set(value, (counts.get(value) ?? 0) + 1);
    } else if (value instanceof Date && !Number.isNaN(value.getTime())) {
      first = Math.min(first, value.getTime());
      last = Math.max(last, value.getTime());
      areDays &&= value.getTime() % DAY_MS === 0;
    }
  }
  const distinct = [...counts.keys()];
  const filled = distinct.filter(Boolean);
  const dateTexts = filled.filter((text) => DATE_TEXT.test(text));
  const short = distinct.filter((text) => text.length <= MAX_VALUE_LENGTH);
  const isFew = distinct.length <= MAX_CATEGORIES && short.length === distinct.length;
  return {
    values: short.sort((a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0)).slice(0, MAX_VALUES),
    isCategory: isFew && strings > 0 && strings >= distinct.length * 1.5,
    dateText: dateTexts.length * 2 >= filled.length ? dateTexts[0] : undefined,
    isNumberText: filled.length > 0 && filled.every((text) => NUMBER_TEXT.test(text)),
    dates: first <= last ? { first: new Date(first), last: new Date(last), areDays } : undefined,
  };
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
