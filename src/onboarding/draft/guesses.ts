import type { Document } from "mongodb";
import { lastNameOf } from "../../base/text.js";
import { singular, wordsOf } from "../../english/names.js";
import type { Dataset } from "../../mongo/catalog/dataset.js";
import { codesOf, isFlag } from "../../mongo/catalog/hints.js";
import type { Field } from "../../mongo/catalog/schema.js";
import { isNoTime } from "../../time/stored.js";
import { isFree, plainFields } from "./fields.js";
import type { FoundReference } from "./find-references.js";
import { holdsTime } from "./guess-time.js";

const MAX_DIMENSIONS = 4;
const TRIAL = /^(?:test|testing|sandbox|staging|dev|development|demo)$/i;
const YES = /^(?:true|t|yes|y|1)$/i;
const NO = /^(?:false|f|no|n|0)$/i;

/** A filter that leaves out what flags such as `isTest` mark, and the words for it. */
export function guessDefault(dataset: Dataset): { filter: Document; description: string } | undefined {
  const conditions = plainFields(dataset).flatMap(([path, field]) => {
    const words = wordsOf(lastNameOf(path)).join(" ");
    const trials = /^(?:env|environment|mode)$/.test(words)
      ? field.values.filter((value) => TRIAL.test(value))
      : [];
    if (trials.length > 0) return { path, condition: { $nin: trials }, word: "test" };
    const word = words.replace(/^(?:is |was )?(?:soft )?| .*|(?:mode|at)$/g, "");
    // These mark what is kept. Every other flag marks what is left out.
    const marksKept = /^(?:live|prod|production)$/.test(word);
    const condition = isFlag(field, path) ? keeping(field, path, marksKept) : undefined;
    return condition === undefined ? [] : { path, condition, word: marksKept ? "test" : word };
  });
  if (conditions.length === 0) return undefined;
  return {
    filter: Object.fromEntries(conditions.map(({ path, condition }) => [path, condition])),
    description: `without ${[...new Set(conditions.map(({ word }) => word))].join(" or ")} ${nounOf(dataset.name)}`,
  };
}

/** The condition that keeps the real documents, in whichever way the flag says yes and no. */
function keeping(field: Field, path: string, marksKept: boolean): unknown {
  if (field.types.includes("Boolean")) return { $ne: !marksKept };
  if (field.codes) return marksKept ? { $ne: 0 } : { $in: [null, 0] };
  const answers = field.values.filter((value) => (marksKept ? NO : YES).test(value));
  if (answers.length > 0) return { $nin: answers };
  if (marksKept || !holdsTime(field, path)) return undefined;
  const blanks = field.values.filter(isNoTime);
  return blanks.length > 0 ? { $in: [null, ...blanks] } : null;
}

export function guessLabel(dataset: Dataset): string | undefined {
  const noun = singular(nounOf(dataset.name));
  const names = [
    "display name",
    "name",
    `${noun} name`,
    "full name",
    "company name",
    "title",
    "label",
    "subject",
  ];
  const rank = ([path]: [string, Field]): number => names.indexOf(wordsOf(path).join(" "));
  return plainFields(dataset)
    .filter(
      ([, { frequency, types, isCategory }]) => frequency >= 0.9 && types.includes("String") && !isCategory,
    )
    .filter((entry) => rank(entry) >= 0)
    .sort((a, b) => rank(a) - rank(b))[0]?.[0];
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
export function guessAliases(
  dataset: Dataset,
  references: FoundReference[],
  computed: string[],
): Map<string, string> {
  const aliases = new Map<string, string>();
  const taken = new Set(computed);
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

/** A collection's name as words, without its database. */
export function nounOf(collection: string): string {
  return wordsOf(lastNameOf(collection)).join(" ") || "documents";
}
