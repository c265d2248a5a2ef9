import { pathsInExpression, pathsInFilter } from "../base/paths.js";
import { didYouMean, pathVariants } from "../base/suggest.js";
import type { Definitions, FieldDefinition } from "../definitions/definitions.js";
import { needsOf } from "../metrics/offered.js";
import { storedPlaces } from "../metrics/plan/places.js";
import type { Place } from "../metrics/plan/routes.js";
import { unixUnit } from "../mongo/catalog/hints.js";
import { bestMatches, sampleKeys } from "../mongo/catalog/key-matches.js";
import { fieldAt } from "../mongo/catalog/schema.js";
import type { VisibleReader } from "../mongo/catalog/visible-reader.js";
import type { Database } from "../mongo/database.js";
import { DownError, plainly } from "../mongo/driver/failure.js";
import { isNumeric } from "../mongo/language/values.js";
import { unixScale } from "../time/stored.js";
import { SEARCH } from "./fields.js";

const LEAST_SHARE = 0.5;

/** Something that `mango check` reports. What is broken cannot run. The rest runs, but may mislead. */
export interface Finding {
  isBroken: boolean;
  subject: string;
  problem: string;
}

export const warning = (subject: string, problem: string): Finding => ({ isBroken: false, subject, problem });
export const broken = (subject: string, problem: string): Finding => ({ isBroken: true, subject, problem });

/** A database that is down fails its own checks, and the others go on. */
export async function unlessDown(subject: string, check: () => Promise<Finding[]>): Promise<Finding[]> {
  try {
    return await check();
  } catch (error) {
    if (!(error instanceof DownError)) throw error;
    return [broken(subject, error.message)];
  }
}

/** The collections and fields that the definitions name and the data lacks. */
export function lackingFields(database: Database): Promise<Finding[]> {
  return plainly(async () => {
    const findings: Finding[] = [];
    for (const [collection, paths] of namedPaths(database.definitions)) {
      findings.push(...(await unlessDown(collection, () => lackingIn(database, collection, paths))));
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
    return isThere ? [] : warning(`${collection}.${path}`, problem + didYouMean(path, visible, pathVariants));
  });
}

function namedPaths(definitions: Definitions): Map<string, Set<string>> {
  const named = new Map<string, Set<string>>();
  const add = (collection: string, paths: string[]): void => {
    const stored = paths
      .flatMap((path) => storedPlaces({ collection, path }, definitions))
      .map(({ path }) => path);
    const known = named.get(collection) ?? new Set();
    for (const path of stored) known.add(path);
    named.set(collection, known);
  };
  for (const [collection, { defaults, segments, fields }] of definitions.collections) {
    add(
      collection,
      [...defaults, ...segments].flatMap(({ filter }) => pathsInFilter(filter)),
    );
    for (const [path, { expression, reference }] of fields) {
      add(collection, expression === undefined ? [path] : pathsInExpression(expression));
      if (reference) add(reference.collection, [reference.field]);
    }
  }
  for (const metric of definitions.metrics.values()) {
    if (metric.kind !== "measure") continue;
    add(metric.collection, []);
    for (const { collection, path } of needsOf(metric.name, metric, definitions).places)
      add(collection, path ? [path] : []);
  }
  return named;
}

/** Whether the data bears out what is said of a stored field: how it holds dates, and what it refers to. */
export async function* doubtField(
  reader: VisibleReader,
  place: Place,
  definition: FieldDefinition,
): AsyncGenerator<Finding> {
  const { stored, reference, expression } = definition;
  const { schema } = await reader.dataset(place.collection);
  const field = schema && fieldAt(schema, place.path);
  const subject = `${place.collection}.${place.path}`;
  if (expression !== undefined) return;
  if (field && unixScale(stored)) {
    const likely = unixUnit(field, "time");
    const others = field.types.filter((type) => !isNumeric(type) && type !== "Null" && type !== "Array");
    if (others.length > 0)
      yield warning(subject, `It is said to be ${stored}, but holds ${others.join(" and ")}.`);
    else if (likely && likely !== stored)
      yield warning(subject, `It is said to be ${stored}, but looks like ${likely}.`);
  }
  if (stored === "utc_day" && field?.dates?.areDays === false) {
    yield warning(subject, "It is said to be utc_day, but not all of its dates are at midnight UTC.");
  }
  if (!reference || !(await reader.typeOf(reference.collection))) return;
  const keys = await sampleKeys(reader, place, SEARCH);
  const targets = [{ collection: reference.collection, path: reference.field }];
  const [found] = await bestMatches(reader, [{ keys, targets }], SEARCH);
  const matched = found?.held.length ?? 0;
  if (!found) yield warning(subject, `Its keys could not be looked up in ${reference.collection} in time.`);
  else if (matched < keys.length * LEAST_SHARE) {
    yield warning(
      subject,
      `Only ${matched} of ${keys.length} sampled keys match ${reference.collection}.${reference.field}.`,
    );
  }
}
