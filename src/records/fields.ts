import type { Document } from "mongodb";
import { capitalised, lastNameOf } from "../base/text.js";
import { inWords, singular } from "../english/names.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import { visibleLabel } from "../mongo/catalog/visible-definition.js";
import { toJson } from "../mongo/language/request.js";
import { prefixesOf } from "../mongo/language/values.js";
import { type Running, runQuery } from "../mongo/run/run.js";
import { tableOf } from "../mongo/run/table.js";
import { linkTo, pathsInLink, valueAt } from "../results/link.js";
import type { ColumnKind, ResultTable } from "../results/table.js";
import type { Match } from "./search.js";

const MOST_FIELDS = 12;
const PLAIN_TYPES = new Set(["String", "Number", "Long", "Decimal128", "Boolean", "Date", "Null"]);

/** What one document of a collection is called, as in "Account". */
export function nounOf(collection: string): string {
  return capitalised(singular(inWords(lastNameOf(collection))));
}

/** The fields that the team has defined, and then the other plain ones. */
export function mainFields({ fields, definition, computed, visibility }: Dataset): string[] {
  const types = new Map(fields.map(([path, field]) => [path, field.types]));
  const isMain = (path: string): boolean => {
    const { reference } = definition.fields.get(path) ?? {};
    if (prefixesOf(path).some((prefix) => types.get(prefix)?.includes("Array"))) return false;
    if (reference) return !reference.asOf && visibleLabel(reference.collection, visibility) !== undefined;
    return computed.has(path) || (types.get(path)?.every((type) => PLAIN_TYPES.has(type)) ?? false);
  };
  const shallowFirst = [...types.keys()].sort((a, b) => a.split(".").length - b.split(".").length);
  return [...new Set([...definition.fields.keys(), ...shallowFirst])]
    .filter((path) => path !== definition.label && !path.startsWith("_") && isMain(path))
    .slice(0, MOST_FIELDS);
}

/** These fields of the documents whose `key` is one of the values, with all that a label and a link need. */
export async function readRecords(
  { name: collection, definition: { label = "_id", link = "" } }: Dataset,
  [key, values]: [string, unknown[]],
  paths: string[],
  running: Running,
): Promise<ResultTable> {
  const projection = Object.fromEntries([label, ...pathsInLink(link), ...paths].map((path) => [path, 1]));
  const request = { operation: "find", collection, filter: { [key]: { $in: toJson(values) } }, projection };
  return tableOf(await runQuery(request, { ...running, isUnattended: false }, { diagnose: false }));
}

/** One record as a row: its label with its link, then its main fields. A reference shows the other side's label. */
export async function fieldsTable(
  { collection, id, label }: Match,
  keys: string[],
  running: Running,
): Promise<{ table: ResultTable; record: Document }> {
  const dataset = await running.reader.dataset(collection);
  const paths = mainFields(dataset);
  const read = await readRecords(dataset, ["_id", [id]], [...paths, ...keys], running);
  const [record = {}] = read.rows;
  const own = dataset.definition.label as string;
  const cells = new Map<string, unknown>([[own, label]]);
  const kinds = new Map<string, ColumnKind>([
    [own, { heading: nounOf(collection), links: [linkOf(dataset, record)] }],
  ]);
  for (const path of paths) {
    const value = valueAt(record, path);
    if (value == null || value === "") continue;
    const { reference, currency, format } = dataset.definition.fields.get(path) ?? {};
    const heading = capitalised(inWords(reference?.as ?? path));
    cells.set(path, value);
    kinds.set(path, { format: currency ?? format, ...read.kinds.get(path), heading });
    if (!reference) continue;
    const other = await running.reader.dataset(reference.collection);
    const [found, another] = (await readRecords(other, [reference.field, [value]], [], running)).rows;
    if (!found || another) continue;
    cells.set(path, valueAt(found, other.definition.label ?? "") ?? value);
    kinds.set(path, { heading, links: [linkOf(other, found)] });
  }
  return { table: { ...read, rows: [Object.fromEntries(cells)], kinds, show: { title: label } }, record };
}

export function linkOf({ definition: { link } }: Dataset, record: Document): string | null {
  return link ? linkTo(link, record) : null;
}
