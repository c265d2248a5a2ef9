import type { Document } from "mongodb";
import { lastNameOf } from "../base/text.js";
import { singular, wordsOf } from "../english/names.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import { codesOf, isFlag, unixUnit } from "../mongo/catalog/hints.js";
import { type Field, fieldAt } from "../mongo/catalog/schema.js";
import { isNumeric, prefixesOf } from "../mongo/language/values.js";
import { type FoundReference, nameableFields } from "./find-references.js";

const MAX_DIMENSIONS = 4;
const CENTS = /(?:[_ ]?in)?[_ ]?cents$/i;
const MONEY_WORDS = new Set(["total", "amount", "revenue"]);

/** The fields that have one value in a document. */
function plainFields(dataset: Dataset): [path: string, field: Field][] {
  const { schema } = dataset;
  return nameableFields(dataset).filter(
    ([path]) =>
      !prefixesOf(path).some((prefix) => schema && fieldAt(schema, prefix)?.types.includes("Array")),
  );
}

/** A filter that leaves out what flags such as `isTest` mark, and the words for it. */
export function guessDefault(dataset: Dataset): { filter: Document; description: string } | undefined {
  const conditions = plainFields(dataset).flatMap(([path, field]): [string, unknown, string][] => {
    if (!isFlag(field, path)) return [];
    const word = wordsOf(lastNameOf(path)).find((each) => !/^(is|was|soft)$/.test(each)) ?? path;
    if (field.types.includes("Boolean"))
      return [[path, { $ne: word !== "live" }, word === "live" ? "test" : word]];
    if (field.codes && word !== "live") return [[path, { $in: [null, 0] }, word]];
    return field.dates || field.dateText || unixUnit(field, path) ? [[path, null, word]] : [];
  });
  if (conditions.length === 0) return undefined;
  return {
    filter: Object.fromEntries(conditions.map(([path, condition]) => [path, condition])),
    description: `without ${[...new Set(conditions.map(([, , word]) => word))].join(" or ")} ${nounOf(dataset.name)}`,
  };
}

/** For each amount in cents, a free name for the amount itself. */
export function guessAmounts(dataset: Dataset): [name: string, cents: string][] {
  const taken = new Set<string>();
  return plainFields(dataset).flatMap(([path, { types }]): [string, string][] => {
    if (wordsOf(path).at(-1) !== "cents" || !types.every((type) => isNumeric(type) || type === "Null"))
      return [];
    const stem = path.replace(CENTS, "").replaceAll(".", "_").replace(/_$/, "") || "amount";
    const name = [stem, `${stem}InUnits`].find((each) => isFree(each, dataset) && !taken.has(each));
    if (name) taken.add(name);
    return name ? [[name, path]] : [];
  });
}

export function guessSums(dataset: Dataset): string[] {
  const stored = plainFields(dataset).filter(
    ([path, { types }]) => MONEY_WORDS.has(wordsOf(path).at(-1) ?? "") && types.every(isNumeric),
  );
  return [...guessAmounts(dataset), ...stored].map(([path]) => path);
}

/** The date that most documents have, and of those the one that sounds like their start. */
export function guessTime(dataset: Dataset): string | undefined {
  const rank = ([path, { frequency }]: [string, Field]): number =>
    frequency +
    (/creat|placed|issued|start|opened/i.test(path) ? 0.1 : 0) -
    (/updat|modif|last/i.test(path) ? 0.5 : 0);
  return plainFields(dataset)
    .filter(
      ([path, field]) => field.frequency >= 0.9 && (field.types.includes("Date") || unixUnit(field, path)),
    )
    .sort((a, b) => rank(b) - rank(a))[0]?.[0];
}

export function guessDimensions(dataset: Dataset): string[] {
  return plainFields(dataset)
    .filter(
      ([path, field]) =>
        (field.isCategory && field.values.length > 1 && !field.isHexId) || codesOf(field, path),
    )
    .filter(([path, field]) => field.frequency >= 0.5 && !isFlag(field, path))
    .map(([path]) => path)
    .slice(0, MAX_DIMENSIONS);
}

/** What to call the other side of each reference: `account` for `accounts`, else after the field. */
export function guessAliases(dataset: Dataset, references: FoundReference[]): Map<string, string> {
  const aliases = new Map<string, string>();
  const taken = new Set(guessAmounts(dataset).map(([name]) => name));
  for (const { path, target } of references) {
    const isOnlyOne = references.filter((each) => each.target.collection === target.collection).length === 1;
    const afterTarget = singular(nounOf(target.collection));
    const afterField = wordsOf(path)
      .filter((word) => !/^(ids?|ref|key)$/.test(word))
      .join(" ");
    const alias = [...(isOnlyOne && target.collection !== dataset.name ? [afterTarget] : []), afterField]
      .map((words) => words.replaceAll(" ", "_"))
      .find((name) => name && !taken.has(name) && (name === path || isFree(name, dataset)));
    if (alias) aliases.set(path, alias);
    if (alias) taken.add(alias);
  }
  return aliases;
}

export function isPlain(dataset: Dataset, path: string): boolean {
  return plainFields(dataset).some(([each]) => each === path);
}

/** A collection's name as words, without its database. */
export function nounOf(collection: string): string {
  return wordsOf(lastNameOf(collection)).join(" ") || "documents";
}

function isFree(name: string, dataset: Dataset): boolean {
  return !dataset.hides(name) && !dataset.fields.some(([path]) => path === name);
}
