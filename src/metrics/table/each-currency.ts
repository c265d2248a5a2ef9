import type { Document } from "mongodb";
import { isCurrency } from "../../definitions/metric.js";
import type { Running } from "../../mongo/run/run.js";
import { lookWith } from "../../mongo/spoilers/screen.js";
import { isKey } from "../../mongo/spoilers/uses.js";
import type { ColumnKind } from "../../results/table.js";
import type { Place } from "../plan/routes.js";
import { identityOf } from "../series/groups.js";
import type { MetricsResult } from "./table.js";

/** Each costs a whole evaluation. */
const MOST_CURRENCIES = 20;

/** The values of a field of currencies, null among them. Undefined if there are too many. */
export async function currenciesAt(
  { collection, path }: Place,
  { reader, caps }: Running,
): Promise<unknown[] | undefined> {
  const stages = [
    { $group: { _id: `$${path}` } },
    { $unwind: { path: "$_id", preserveNullAndEmptyArrays: true } },
  ];
  const rows = await lookWith(reader, caps)(
    collection,
    [...stages, { $group: { _id: "$_id" } }, { $sort: { _id: -1 } }],
    MOST_CURRENCIES + 1,
  );
  const ignores = isKey(await reader.dataset(collection), path) ? "nothing" : "case";
  const codes = new Map(rows.map(({ _id }): [string, unknown] => [identityOf(_id, { ignores }), _id]));
  return rows.length > MOST_CURRENCIES ? undefined : [...codes.values()].reverse();
}

/** One table out of those for each currency, for a figure that cannot take the currency as a dimension. */
export function sideBySide(tables: [code: unknown, result: MetricsResult][], column: string): MetricsResult {
  const filled = tables.filter(([, { about }]) => !about.isEmpty);
  const results = (filled.length > 0 ? filled : tables).map(([, result]) => result);
  const { display: _display, total: _total, ...about } = (results[0] as MetricsResult).about;
  const lines = filled
    .flatMap(([code, result]) => result.rows.map((row, at) => ({ code, result, row, at })))
    .sort((a, b) => String(a.row.period).localeCompare(String(b.row.period)));
  const kindOf = (name: string, kind: ColumnKind): ColumnKind => {
    if (kind.role !== "key")
      return !kind.format || isCurrency(kind.format) ? { ...kind, currencyIn: column } : kind;
    const links = lines.map(({ result, at }) => new Map(result.about.kinds).get(name)?.links?.[at] ?? null);
    return kind.links ? { ...kind, links } : kind;
  };
  const all = <Item>(itemsOf: (result: MetricsResult) => Item[]): Item[] => [
    ...new Map(results.flatMap(itemsOf).map((item) => [JSON.stringify(item), item])).values(),
  ];
  const kinds = new Map(about.kinds.map(([name, kind]) => [name, kindOf(name, kind)]));
  return {
    rows: lines.map(({ code, row }): Document => ({
      ...("period" in row && { period: row.period }),
      [column]: code,
      ...row,
    })),
    warnings: all(({ warnings }) => warnings),
    about: {
      ...about,
      kinds: [...kinds.set(column, kinds.get(column) ?? { role: "key", heading: "Currency" })],
      query: results.map((result) => result.about.query).join("\n\n"),
      basis: all((result) => result.about.basis),
      warnings: all((result) => result.about.warnings),
    },
  };
}
