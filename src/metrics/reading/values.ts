import { LRUCache } from "lru-cache";
import type { Document } from "mongodb";
import { entriesWithin } from "../../base/documents.js";
import { escapeRegex, lastNameOf } from "../../base/text.js";
import { isToolError } from "../../base/tool-error.js";
import { wordsOf } from "../../english/names.js";
import { spellingKey, stemOf } from "../../english/tokens.js";
import { folded } from "../../english/words.js";
import type { Dataset } from "../../mongo/catalog/dataset.js";
import type { Field } from "../../mongo/catalog/schema.js";
import type { VisibleReader } from "../../mongo/catalog/visible-reader.js";
import { type Running, runQuery } from "../../mongo/run/run.js";
import type { Facet } from "./scope.js";

/** A dimension with more values than this is searched for each question, and never loaded. */
const MOST_LOADED = 500;
/** A sample that shows this many different values is of such a dimension. */
const MANY_IN_A_SAMPLE = 60;
const MOST_FOUND = 50;
const KEPT_MS = 60_000;
const MOST_KEPT_VALUES = 50_000;

/** A value of a dimension, which some words of a question may stand for. */
export interface StoredValue {
  /** As a filter takes it: its label, or else each spelling of it that differs only in case. */
  spellings: string[];
  /** Whether its word also names a date, as "shipped" does beside `shippedAt`. */
  namesDate: boolean;
}

/** By `spellingKey`. Two under one key are different values that a question cannot tell apart. */
type Values = Map<string, StoredValue[]>;

const loaded = new LRUCache<string, Values>({
  ttl: KEPT_MS,
  maxSize: MOST_KEPT_VALUES,
  sizeCalculation: (values) => values.size + 1,
});
const sampled = new WeakMap<Dataset, Map<string, Values>>();
const readerIds = new WeakMap<VisibleReader, number>();
let readers = 0;

/** The values that the sample or the labels show, which costs no query. Defaults may leave some of them out. */
export async function sampledValues({ place }: Facet, reader: VisibleReader): Promise<Values> {
  const dataset = await reader.dataset(place.collection).catch((error: unknown) => {
    // The question may not need this collection. If it does, its own query says what is wrong.
    if (!isToolError(error)) throw error;
  });
  if (!dataset) return new Map();
  const known = sampled.get(dataset) ?? new Map<string, Values>();
  const codes = dataset.definition.fields.get(place.path)?.values?.keys() ?? [];
  const values =
    known.get(place.path) ??
    indexed([...codes, ...(fieldIn(dataset, place.path)?.values ?? [])], dataset, place.path);
  sampled.set(dataset, known.set(place.path, values));
  return values;
}

/** The values that the asker's own queries would find: all of a few, or else those that are among the phrases. */
export async function storedValues(facet: Facet, phrases: string[], running: Running): Promise<Values> {
  const { collection, path } = facet.place;
  const { reader } = running;
  const dataset = await reader.dataset(collection);
  const field = fieldIn(dataset, path);
  const hasLabels = dataset.definition.fields.get(path)?.values !== undefined;
  if (field && !hasLabels && !field.types.includes("String")) return new Map();
  const find = async (limit: number, filter: Document = {}): Promise<unknown[]> => {
    // Two records of one name must stay two.
    const what = facet.isRecord
      ? { operation: "find", projection: { _id: 0, [path]: 1 } }
      : { operation: "distinct", distinct_field: path };
    const { rows } = await runQuery({ ...what, collection, filter, limit }, running, { diagnose: false });
    return [...entriesWithin(rows)].flatMap(([, value]) => (typeof value === "object" ? [] : [value]));
  };

  if (!readerIds.has(reader)) readerIds.set(reader, ++readers);
  const key = JSON.stringify([readerIds.get(reader), collection, path]);
  const known = loaded.get(key);
  if (known) return known;
  if (hasLabels || (!facet.isRecord && (field?.values.length ?? 0) < MANY_IN_A_SAMPLE)) {
    const all = await find(MOST_LOADED + 1);
    const values = indexed(all, dataset, path);
    if (all.length <= MOST_LOADED) loaded.set(key, values);
    if (all.length <= MOST_LOADED || hasLabels) return values;
  }
  const $regex = `^${GAP}*(?:${phrases.map(patternOf).join("|")})${GAP}*$`;
  return indexed(
    await find(MOST_FOUND, { [path]: { $regex, $options: "i" } }),
    dataset,
    path,
    facet.isRecord,
  );
}

function fieldIn({ fields }: Dataset, path: string): Field | undefined {
  return fields.find(([own]) => own === path)?.[1];
}

function indexed(stored: unknown[], dataset: Dataset, path: string, areRecords = false): Values {
  const labels = dataset.definition.fields.get(path)?.values;
  const dateWords = dateWordsOf(dataset);
  const values: Values = new Map();
  for (const code of stored) {
    const text = typeof code === "string" ? code : undefined;
    const spelling = labels?.get(String(code)) ?? text;
    if (!spelling) continue;
    const names = [spelling, text, text && countryOf(text, path)].filter((name) => typeof name === "string");
    for (const key of new Set(names.map(spellingKey))) {
      const rivals: StoredValue[] = values.get(key) ?? [];
      const same: StoredValue | false | undefined =
        !areRecords && rivals.find(({ spellings }) => spellings[0]?.toLowerCase() === spelling.toLowerCase());
      if (!same)
        values.set(key, [...rivals, { spellings: [spelling], namesDate: dateWords.has(rootOf(key)) }]);
      else if (!same.spellings.includes(spelling)) same.spellings.push(spelling);
    }
  }
  return values;
}

function dateWordsOf({ fields, definition }: Dataset): Set<string> {
  const dates = fields.filter(
    ([path, { types, dateText }]) =>
      types.includes("Date") || dateText || definition.fields.get(path)?.stored,
  );
  return new Set(dates.flatMap(([path]) => wordsOf(lastNameOf(path)).map(rootOf)));
}

/** Equal for "cancelled", "canceled" and "cancel". */
function rootOf(word: string): string {
  return stemOf(word)
    .replace(/(?:ed|e|ing|y|ation)$/, "")
    .replace(/(.)\1$/, "$1");
}

let countries: Intl.DisplayNames | undefined;

function countryOf(code: string, path: string): string | undefined {
  if (!/^[A-Z]{2}$/.test(code) || !wordsOf(path).includes("country")) return undefined;
  return (countries ??= new Intl.DisplayNames("en", { type: "region" })).of(code);
}

/** What `spellingKey` leaves out between words. */
const GAP = `(?:['’]s|[-\\s.,?:_()"'“”‘’])`;
const ACCENTED = Array.from({ length: 0x180 - 0xc0 }, (_, at) => String.fromCodePoint(0xc0 + at));
let accentsOf: Map<string, string> | undefined;

/** Matches the texts that have this `spellingKey`. */
function patternOf(phrase: string): string {
  accentsOf ??= ACCENTED.reduce(
    (all, letter) => all.set(folded(letter), (all.get(folded(letter)) ?? "") + letter),
    new Map<string, string>(),
  );
  const loosely = (word: string): string =>
    escapeRegex(word).replaceAll(/[a-z]/g, (letter) => `[${letter}${accentsOf?.get(letter) ?? ""}]`);
  return phrase
    .split(" ")
    .map((word) => (word === "and" ? "(?:and|&)" : loosely(word)))
    .join(`${GAP}*`);
}
