import { didYouMean, pathVariants } from "../base/suggest.js";
import { acrossReference, type FieldDefinition, ONLY_METRICS_FOLLOW } from "../definitions/definitions.js";
import { bestMatches, type KeyField, sampleKeys } from "../mongo/catalog/references/key-matches.js";
import { fieldAt } from "../mongo/catalog/schema.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { SEARCH } from "./draft/fields.js";
import { broken, type Finding, unlessDown, warning } from "./finding.js";
import { namedFields } from "./named-fields.js";

const LEAST_SHARE = 0.5;

/** The collections and fields that the definitions name and the data lacks. */
export function lackingFields(database: Database): Promise<Finding[]> {
  return plainly(async () => {
    const findings: Finding[] = [];
    const named = namedFields(database.definitions);
    for (const collection of new Set(named.map((field) => field.collection))) {
      const own = named.filter((field) => field.collection === collection);
      const paths = new Set(own.map(({ path }) => path).filter(Boolean));
      for (const finding of await unlessDown(collection, () => lackingIn(database, collection, paths))) {
        const first = own.find(({ path }) => finding.subject === `${collection}.${path}`) ?? own[0];
        findings.push({ ...finding, at: first?.at });
      }
    }
    return findings;
  });
}

export async function lackingIn(
  database: Database,
  collection: string,
  paths: Set<string>,
): Promise<Finding[]> {
  const reader = database.reader();
  if (!(await reader.whole.typeOf(collection))) {
    return [
      broken(collection, `There is no such collection.${didYouMean(collection, await reader.names())}`),
    ];
  }
  const { schema, fields } = await reader.whole.dataset(collection);
  // An empty collection has no fields to miss.
  if (!schema || fields.length === 0) return [];
  const outline = await reader.outline(collection);
  const visible = fields.map(([name]) => name).filter((name) => outline && !outline.hides(name));
  const unseen = [...paths].filter((path) => !fieldAt(schema, path));
  return [...(await reader.whole.findPaths(collection, unseen, SEARCH))].flatMap(([path, isThere]) => {
    const problem = isThere === false ? "No document has this field." : "This field was not found in time.";
    const hint = acrossReference(database.definitions, collection, path)
      ? ` ${ONLY_METRICS_FOLLOW}.`
      : didYouMean(path, visible, pathVariants);
    return isThere ? [] : warning(`${collection}.${path}`, problem + hint);
  });
}

/** Whether a sample bears out what is said of a stored field: that it holds days, and what else holds its values. */
export async function doubtField(
  reader: VisibleReader,
  place: KeyField,
  definition: FieldDefinition,
): Promise<Finding[]> {
  const { stored, reference, sameAs } = definition;
  const { schema } = await reader.dataset(place.collection);
  const field = schema && fieldAt(schema, place.path);
  const doubt = (key: string, problem: string): Finding[] => [
    warning(`${place.collection}.${place.path}`, problem, [
      "collections",
      place.collection,
      "fields",
      place.path,
      key,
    ]),
  ];
  if (stored === "utc_day" && field?.dates?.areDays === false)
    return doubt("stored", "It is said to be utc_day, but not all of its dates are at midnight UTC.");

  const [key, other] = reference ? ["references", reference] : ["sameAs", sameAs];
  if (!other || !(await reader.typeOf(other.collection))) return [];
  // Only a query can work out a computed field.
  if ((await reader.outline(other.collection))?.computed.has(other.field)) return [];
  const keys = await sampleKeys(reader, place, SEARCH);
  const [found] = await bestMatches(
    reader,
    [{ keys, targets: [{ collection: other.collection, path: other.field }] }],
    SEARCH,
  );
  if (!found) return doubt(key, `Its keys could not be looked up in ${other.collection} in time.`);
  if (found.held.length >= keys.length * LEAST_SHARE) return [];
  return doubt(
    key,
    `Only ${found.held.length} of ${keys.length} sampled keys match ${other.collection}.${other.field}.`,
  );
}
