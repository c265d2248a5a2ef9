import { wordsOf } from "../../english/names.js";
import type { Dataset } from "../../mongo/catalog/dataset.js";
import { namesCurrency, unixUnit } from "../../mongo/catalog/hints.js";
import type { Field } from "../../mongo/catalog/schema.js";
import type { VisibleReader } from "../../mongo/catalog/visible-reader.js";
import { ISO_TEXT } from "../../time/stored.js";
import { textFormatsOf } from "../../time/text-dates.js";
import { plainFields } from "./fields.js";
import { borneOut, type FoundReference, stemOf } from "./find-references.js";

export function holdsTime(field: Field, path: string): boolean {
  const isIso = field.values.some((text) => ISO_TEXT.test(text));
  return Boolean(
    field.types.includes("Date") || isIso || unixUnit(field, path) || textFormatsOf(field.values)[0],
  );
}

function timesIn(dataset: Dataset): [path: string, field: Field][] {
  return plainFields(dataset).filter(([path, field]) => holdsTime(field, path));
}

/** The date that most documents have, and of those the one that sounds like their start. */
export function guessTime(dataset: Dataset): string | undefined {
  const rank = ([path, { frequency }]: [string, Field]): number =>
    frequency +
    (/creat|placed|issued|start|opened/i.test(path) ? 0.1 : 0) -
    (/updat|modif|last/i.test(path) ? 0.5 : 0);
  return timesIn(dataset)
    .filter(([, { frequency }]) => frequency >= 0.9)
    .sort((a, b) => rank(b) - rank(a))[0]?.[0];
}

/** Whether the name is that of an amount which stands at some time, and so cannot be added up over days. */
export function namesLevel(name: string): boolean {
  return /\b(?:on hand|stock|balance|inventory|headcount|snapshot)\b/.test(stemOf(name));
}

/** Whether the collection seems to be counted anew on each of its days. */
export function guessSnapshot(dataset: Dataset, time: string): boolean {
  const fields = new Map(plainFields(dataset));
  const { isUnique, dates } = fields.get(time) ?? {};
  const isByDay = !isUnique || dates?.areDays === true;
  return isByDay && !/creat|opened/i.test(time) && [dataset.name, time, ...fields.keys()].some(namesLevel);
}

/** References to tables of rates or prices, in which each key has a document for each time that it changed. */
export async function findDatedReferences(
  reader: VisibleReader,
  datasets: Dataset[],
  known: FoundReference[],
): Promise<FoundReference[]> {
  const found: FoundReference[] = [];
  const recurringText = (dataset: Dataset): string[] =>
    plainFields(dataset).flatMap(([path, field]) =>
      field.values.length > 0 && !field.isUnique && !holdsTime(field, path) ? path : [],
    );
  const tables = datasets.filter(({ name }) => /\b(?:fx|\w*rate|price)\b/.test(stemOf(name)));
  for (const table of tables) {
    const named = (pattern: RegExp): string | undefined =>
      timesIn(table).find(([path]) => pattern.test(wordsOf(path).join(" ")))?.[0];
    const until = named(/\b(?:to|until|end|ends)\b/);
    const from = named(/\b(?:from|since|start|starts)\b/) ?? named(/\b(?:effective|month|day|date|as of)\b/);
    for (const dataset of datasets) {
      const at = guessTime(dataset);
      if (!from || !at || tables.includes(dataset)) continue;
      const isFree = (path: string): boolean =>
        ![...known, ...found].some((each) => each.collection === dataset.name && each.path === path);
      const guesses = recurringText(dataset)
        .filter(isFree)
        .map((path) => ({
          collection: dataset.name,
          path,
          least: 0.5,
          targets: recurringText(table)
            .filter((key) => namesCurrency(path) || stemOf(key) === stemOf(path))
            .map((key) => ({ collection: table.name, path: key })),
        }));
      const asOf = { at, from, ...(until && { until }) };
      found.push(...(await borneOut(reader, guesses)).map((reference) => ({ ...reference, asOf })));
    }
  }
  return found;
}
