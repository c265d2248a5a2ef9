import type { Document } from "mongodb";
import { lastNameOf } from "../../base/text.js";
import type { Fit, Inspector } from "../inspector.js";
import type { Pattern } from "../query/slots.js";
import { isState, type Place } from "../sought.js";

const DOCUMENTS = 10_000;
const MAX_PATHS = 20;
/** How far two values may differ in the share of their documents that have a field. States differ by nature. */
const [TOLERANCE, STATE_TOLERANCE] = [0.5, 0.1];
const CURRENCY = /^[A-Z]{3}$/;
const IN_ONE_CURRENCY = /"formats":\{[^}]*"[A-Z]{3}"|\$divide|\$multiply|[Dd]ollar|[Ee]uro|[Pp]ound|[$€£¥]\W/;

/**
 * Whether the rest of a pattern may belong to its old value, as `endedAt: null` does to "active", `signedAt` to
 * "won" and dollars to "US". It does if the documents of the two values are filled in differently.
 */
export async function keepsLeftovers(
  { inputs }: Pattern,
  { collection, path }: Place,
  values: [old: string, now: string],
  { reads }: Fit,
  inspector: Inspector,
): Promise<boolean> {
  const { fields: defined } = inspector.database.definitions.collections.get(collection) ?? {};
  const own = reads.filter((read) => read.collection === collection).map((read) => read.path);
  const paths = [...new Set(own)].filter((other) => other !== path && other !== "_id").slice(0, MAX_PATHS);
  const isMoney =
    IN_ONE_CURRENCY.test(JSON.stringify(inputs)) ||
    own.some((each) => CURRENCY.test(defined?.get(each)?.format ?? ""));
  if (isMoney && values.every((value) => Intl.supportedValuesOf("currency").includes(value))) return true;
  if (paths.length === 0) return false;

  const currency =
    isMoney &&
    (await inspector.probes.fieldsOf(collection)).find((each) => /^currency/i.test(lastNameOf(each)));
  const isSet = (other: string): Document => ({
    $cond: [{ $eq: [{ $ifNull: [`$${other}`, false] }, false] }, 0, 1],
  });
  const $group = {
    _id: null,
    ...Object.fromEntries(paths.map((other, at) => [`share${at}`, { $avg: isSet(other) }])),
    ...(currency &&
      !own.includes(currency) && { least: { $min: `$${currency}` }, most: { $max: `$${currency}` } }),
  };
  const [before, now] = await Promise.all(
    values.map(async (value) => {
      const pipeline = [{ $match: { [path]: value } }, { $limit: DOCUMENTS }, { $group }];
      return (await inspector.probes.query({ operation: "aggregate", collection, pipeline }))?.[0];
    }),
  );
  if (!before || !now || before.least !== now.least || before.most !== now.most) return true;
  const tolerance = isState(path) ? STATE_TOLERANCE : TOLERANCE;
  return paths.some((_, at) => Math.abs(before[`share${at}`] - now[`share${at}`]) > tolerance);
}
