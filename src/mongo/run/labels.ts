import { BSONRegExp, type Document } from "mongodb";
import { inAnyCase } from "../../base/operators.js";
import type { Reference } from "../../definitions/definitions.js";
import { Calendar } from "../../time/calendar.js";
import { bindQuery } from "../bind/query.js";
import { needsJoin } from "../bind/values/computed.js";
import { labelId } from "../bind/values/labels.js";
import type { VisibleReader } from "../catalog/visible-reader.js";

const CAPS = { maxTimeMS: 10_000, bytes: 2 ** 23 };

/** The keys that each text stands for, by `labelId`, among the rows that may be seen. A key stands for itself. */
export async function lookUpLabels(
  reference: Reference,
  texts: string[],
  reader: VisibleReader,
  { zone, now, team }: Calendar,
): Promise<[id: string, keys: unknown[]][]> {
  const { collection, field } = reference;
  const dataset = await reader.dataset(collection);
  const find = async (path: string | undefined, values: unknown[]): Promise<Document[]> => {
    if (!path || values.length === 0 || needsJoin({ [path]: 1 }, dataset)) return [];
    const pipeline = [
      { $match: { [path]: { $in: values } } },
      { $group: { _id: { key: `$${field}`, text: `$${path}` } } },
    ];
    const datasets = new Map([[collection, dataset]]);
    const bound = bindQuery(
      { operation: "aggregate", collection, pipeline },
      datasets,
      new Calendar(zone, now, team),
    );
    return (await reader.aggregate(collection, bound.pipeline, CAPS)).rows.map(({ _id }) => _id as Document);
  };
  const keys = new Set((await find(field, texts)).map(({ key }) => String(key)));
  const others = texts.filter((text) => !keys.has(text));
  const named = await find(
    dataset.definition.label,
    others.map((text) => new BSONRegExp(inAnyCase(text.trim()).$regex, "i")),
  );
  const folded = (text: unknown): string => String(text).trim().toLowerCase();
  return texts.map((text) => {
    const alike = named.filter((row) => row.key != null && folded(row.text) === folded(text));
    const exact = alike.filter((row) => row.text === text);
    const found = (exact.length > 0 ? exact : alike).map(({ key }) => key as unknown);
    return [labelId(reference, text), keys.has(text) ? [text] : found];
  });
}
