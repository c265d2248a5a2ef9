import type { Document } from "mongodb";
import { hashOf } from "../base/hash.js";
import { keyIdentity } from "../mongo/bind/values/keys.js";
import { fieldAt } from "../mongo/catalog/schema.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Running } from "../mongo/run/run.js";
import { readSoundly } from "../mongo/run/sound/sound.js";
import { LIKENESS, likenessOf, patternsFor, plainWords } from "./likeness.js";

export const MOST_MATCHES = 10;
/** Ends a name that stands for one of several records with the same label. */
const TAG = / \(#([\da-f]{6})\)$/;
/** With its other words, a longer name would not fit in a button on Discord. */
const LONGEST_NAME = 45;

export interface Match {
  collection: string;
  id: unknown;
  label: string;
}

type Ranked = Match & { likeness: number };

/** The collections whose documents have a label that may be seen. */
export async function labelledCollections(reader: VisibleReader): Promise<string[]> {
  const names = await reader.names();
  const labelled: string[] = [];
  for (const [name, { label }] of reader.visibility.definitions.collections) {
    const outline = label && names.includes(name) && (await reader.outline(name));
    if (outline && outline.definition.label && !outline.hides("_id")) labelled.push(name);
  }
  return labelled;
}

/** The best matches, and one more if there are more. A whole label shuts out the others, and any other shuts out slips. */
export async function findMatches(name: string, collections: string[], running: Running): Promise<Match[]> {
  const found = await Promise.all(collections.map((collection) => searchIn(collection, name, running)));
  const all = best(found.flat());
  const worst = all[0]?.likeness === LIKENESS.whole ? LIKENESS.whole : LIKENESS.startOfWord;
  const close = all.filter(({ likeness }) => likeness <= worst);
  return (close.length > 0 ? close : all).map(({ likeness: _rank, ...match }) => match);
}

/** A name that finds this match and none of the others. */
export function nameFor(match: Match, all: Match[]): string {
  const plain = ({ label }: Match): string => plainWords(label).join("");
  const isClear =
    match.label.length <= LONGEST_NAME &&
    all.every((other) => other === match || plain(other) !== plain(match));
  // A name that ends in a digit finds only that whole number, so one that is cut must not.
  const start =
    match.label.length > LONGEST_NAME
      ? match.label.slice(0, LONGEST_NAME).replace(/[\d\W]+$/, "")
      : match.label;
  return isClear ? match.label : `${start} (#${tagOf(match)})`;
}

function tagOf({ collection, id }: Match): string {
  return hashOf([collection, keyIdentity(id)], 6);
}

/** One pass over the labels, on the query path. Only the best few are ever held. */
async function searchIn(collection: string, typed: string, running: Running): Promise<Ranked[]> {
  const tag = TAG.exec(typed)?.[1];
  const name = plainWords(typed.replace(TAG, "")).join("");
  const {
    schema,
    definition: { label: path = "" },
  } = await running.reader.dataset(collection);
  const types = (schema && fieldAt(schema, path))?.types ?? [];
  const isNumbered = types.some((type) => type === "Number" || type === "Long") && !types.includes("String");
  if (!name || (isNumbered && !/^\d+$/.test(name))) return [];

  let kept: Ranked[] = [];
  const take = ({ _id: id, label: stored }: Document): void => {
    const label = String(stored);
    const likeness = likenessOf(label, name);
    if (likeness === undefined) return;
    const match = { collection, id, label, likeness };
    const last = kept[MOST_MATCHES];
    if ((last && inOrder(match, last) >= 0) || (tag && tagOf(match) !== tag)) return;
    kept = best([...kept, match]);
  };
  const tests = isNumbered ? [name] : patternsFor(name).map(($regex) => ({ $regex }));
  const pipeline = [
    { $match: { $and: tests.map((test) => ({ [path]: test })) } },
    { $project: { label: `$${path}` } },
  ];
  await readSoundly({ operation: "aggregate", collection, pipeline }, running, {
    begin() {
      kept = [];
      return async (rows) => rows.forEach(take);
    },
  });
  return kept;
}

function best(matches: Ranked[]): Ranked[] {
  return matches.toSorted(inOrder).slice(0, MOST_MATCHES + 1);
}

function inOrder(a: Ranked, b: Ranked): number {
  return (
    a.likeness - b.likeness ||
    a.label.length - b.label.length ||
    Number(a.label > b.label) - Number(a.label < b.label)
  );
}
