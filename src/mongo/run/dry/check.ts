import { BSONRegExp } from "mongodb";
import { isDocument } from "../../../base/documents.js";
import type { PathRead } from "../../../results/table.js";
import { parseRequest } from "../../language/request.js";
import type { Account } from "../../lineage/account.js";
import { datesInDisguise } from "../../lineage/fixed-dates.js";
import { originOf, storedBehind } from "../../lineage/origin.js";
import { nameOf } from "../../lineage/shape.js";
import { prepare, type QueryContext, readsOf } from "../prepare.js";

/** What can be told of a request without running it. */
export interface Checked {
  /** Those that it names, joins included. */
  collections: string[];
  reads: PathRead[];
  /** The paths that it reads and that no document was found to have, as `collection.path`. */
  missing: string[];
  lost: { collection: string; path: string }[];
  comparisons: Comparison[];
  /** The texts that it tests for equality with something that no stored field explains. */
  unplaced: string[];
  /** Its literals and keys that fix a day, a month, a year or an instant, as text. A `$period` is not among them. */
  fixedDates: string[];
}

/** A value, or a pattern, that a stored field is tested for. Dates, flags and blanks are left out. */
export interface Comparison {
  collection: string;
  path: string;
  value: unknown;
  /** The value as it reads: its label, if it has one. */
  text: string;
  isNegated: boolean;
  /** Whether the field is changed first, as `$toLower` does. */
  isTidied: boolean;
  /** Whether it is in the query's first stage. */
  isFirst: boolean;
}

const TIDYING = /^\$(?:toLower|toUpper|[lr]?trim|ifNull)$/;

export async function check(input: unknown, reading: QueryContext): Promise<Checked> {
  const request = parseRequest(input);
  const plan = await prepare(request, reading);
  const { findings, gaps } = plan;
  // An empty collection has no fields to miss.
  const lacking = gaps.flatMap(({ places }) => places).filter(({ dataset }) => dataset.fields.length > 0);
  return {
    collections: [...findings.datasets.keys()],
    reads: readsOf(plan),
    missing: [...new Set(lacking.map(nameOf))],
    lost: lacking.map(({ dataset, path }) => ({ collection: dataset.name, path })),
    fixedDates: [...findings.calendar.fixed, ...datesInDisguise(findings.account)],
    ...comparisonsIn(findings.account),
  };
}

function comparisonsIn({ conditions, main }: Account): Pick<Checked, "comparisons" | "unplaced"> {
  const [comparisons, unplaced]: [Comparison[], string[]] = [[], []];
  for (const { subject, operator, isNegated, literal, isAskers, step } of conditions) {
    if (isAskers) continue;
    const { value } = literal;
    const isBlank = value == null || value === "" || typeof value === "boolean" || value instanceof Date;
    if ((operator !== "$eq" && operator !== "$regex") || isBlank || Array.isArray(value) || isDocument(value))
      continue;
    const written = value instanceof BSONRegExp ? value.pattern : String(value as string | number);
    const places = storedBehind(subject, (origin) => TIDYING.test(origin.operator)).filter(
      ({ field }) => field,
    );
    if (places.length === 0 && typeof value === "string" && !isNegated) unplaced.push(value);
    for (const { dataset, path } of places) {
      const text = dataset.definition.fields.get(path)?.values?.get(written) ?? written;
      const manner = { isNegated, isTidied: originOf(subject) !== undefined, isFirst: step === main[0] };
      comparisons.push({ collection: dataset.name, path, value, text, ...manner });
    }
  }
  return { comparisons, unplaced };
}
