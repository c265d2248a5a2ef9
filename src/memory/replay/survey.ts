import type { Document } from "mongodb";
import { hashOf } from "../../base/hash.js";
import { quote } from "../../base/text.js";
import { phrasesIn } from "../../english/words.js";
import { type Field, fieldAt, inferSchema, pathsIn } from "../../mongo/catalog/schema.js";
import { inputOf, type Lesson } from "../entry.js";
import type { Fit, Inspector } from "../inspector.js";
import { isState, type Place } from "../sought.js";
import type { Doubt } from "./doubts.js";

const NEWEST = 100;
/** A field with more values than this is no list of states, and gains new ones all the time. */
const MAX_VALUES = 50;
/** A field has stopped once a gap as long as its present one would come by chance less often than this. */
const CHANCE = 0.05;
const USUAL = 0.9;

type Asked = Pick<Lesson, "question" | "calls">;

/**
 * Marks for the fields of the collections that queries read, and for the values of each field from which they list
 * some. What is stored later and has no mark is new since then.
 */
export async function surveyOf(asked: Asked, fit: Fit, inspector: Inspector): Promise<string> {
  const marks = new Set<string>();
  for (const collection of new Set(fit.reads.map((read) => read.collection))) {
    const newest = pathsIn(inferSchema(await inspector.probes.newestOf(collection, NEWEST))).map(
      ([path]) => path,
    );
    for (const path of [...(await inspector.probes.fieldsOf(collection)), ...newest])
      marks.add(markOf(collection, path));
  }
  for (const place of fit.reads) {
    const { types = [], frequency = 0 } = (await inspector.probes.sampleAt(place)) ?? {};
    for (const trait of [...types, ...(frequency > USUAL ? ["usual"] : [])])
      marks.add(markOf(place.collection, place.path, "is", trait));
  }
  for (const place of await listedIn(asked, fit, inspector)) {
    const values = await inspector.probes.valuesAt(place, MAX_VALUES);
    for (const value of values ? [null, ...values] : [])
      marks.add(markOf(place.collection, place.path, value));
  }
  return [...marks].join(" ");
}

/** How the data has moved on since a survey, in ways that its queries cannot have allowed for. */
export async function noveltiesSince(
  survey: string | undefined,
  asked: Asked,
  fit: Fit,
  inspector: Inspector,
): Promise<Doubt[]> {
  if (survey === undefined) return [];
  const marks = new Set(survey.split(" "));
  const wasThere = (...names: unknown[]): boolean => marks.has(markOf(...names));
  const doubts: Doubt[] = [];
  for (const place of await listedIn(asked, fit, inspector)) {
    const { collection, path } = place;
    if (!wasThere(collection, path, null)) continue;
    const listed = fit.sought.filter((each) => isAt(each, place)).map(({ condition }) => String(condition));
    for (const value of (await inspector.probes.valuesAt(place, MAX_VALUES * 2)) ?? []) {
      if (wasThere(collection, path, value) || listed.includes(value)) continue;
      const detail = `${quote(value)} in ${collection}.${path}`;
      doubts.push({ mark: hashOf(detail, 12), obstacle: { code: "new_value", detail } });
    }
  }
  for (const { collection, path } of [...fit.reads, ...(fit.lost ?? [])]) {
    const mayBeIt = (other: string, { types }: Field): boolean =>
      !wasThere(collection, other) &&
      !fit.reads.some((read) => isAt(read, { collection, path: other })) &&
      types.some((type) => type !== "Null" && wasThere(collection, path, "is", type));
    const wasUsual = wasThere(collection, path, "is", "usual");
    const other = await successorOf({ collection, path }, mayBeIt, wasUsual, inspector);
    const detail = `the field ${collection}.${path} seems to be called ${other} now`;
    if (other) doubts.push({ mark: hashOf(detail, 12), obstacle: { code: "renamed", detail } });
  }
  return doubts;
}

/** The fields from which a written query lists values that its question does not, as "open" lists two states. */
async function listedIn({ question, calls }: Asked, { sought }: Fit, inspector: Inspector): Promise<Place[]> {
  // A metric's list is the team's own definition.
  if (!calls.some((call) => inputOf(call).collection)) return [];
  const wanted = sought.filter(({ isNegated, condition }) => !isNegated && typeof condition !== "object");
  const places: Place[] = [];
  for (const place of wanted.filter((each) => wanted.find((other) => isAt(other, each)) === each)) {
    const texts = [...new Set(wanted.filter((each) => isAt(each, place)).map(({ text }) => text))];
    if (texts.length < 2 || texts.every((text) => phrasesIn(question, text).length > 0)) continue;
    if (isState(place.path) || (await inspector.probes.sampleAt(place))?.isCategory) places.push(place);
  }
  return places;
}

/** The new field that has taken this one's place, everywhere or in the newest documents. */
async function successorOf(
  place: Place,
  mayBeIt: (path: string, field: Field) => boolean,
  wasUsual: boolean,
  inspector: Inspector,
): Promise<string | undefined> {
  const { collection, path } = place;
  const has = (document: Document, name: string): boolean =>
    fieldAt(inferSchema([document]), name) !== undefined;
  const sampled = await inspector.probes.sampleAt(place);
  if (!sampled) {
    const whole = await inspector.probes.sampleAt({ collection, path: "" });
    const found = (whole ? pathsIn(whole) : []).find(
      ([other, field]) => mayBeIt(other, field) && field.frequency > USUAL === wasUsual,
    );
    if (found) return found[0];
  }
  const [last] = await inspector.probes.newestOf(collection, 1);
  if (!last || has(last, path)) return undefined;
  const newest = await inspector.probes.newestOf(collection, NEWEST);
  const gap = newest.findIndex((document) => has(document, path));
  const [since, earlier] =
    gap < 0 ? [newest, inferSchema([])] : [newest.slice(0, gap), inferSchema(newest.slice(gap))];
  const frequency = Math.max(
    fieldAt(earlier, path)?.frequency ?? 0,
    sampled?.frequency ?? 0,
    Number(wasUsual && gap < 0),
  );
  return pathsIn(inferSchema(since)).find(([other, field]) => {
    if (!mayBeIt(other, field) || fieldAt(earlier, other)) return false;
    // A field that few documents had, and none has now, can only have become one that few have.
    if (!sampled && !wasUsual) return field.frequency <= USUAL;
    const lacking = gap < 0 ? since.length : since.findLastIndex((document) => has(document, other)) + 1;
    return (1 - frequency) ** lacking < CHANCE;
  })?.[0];
}

function isAt(a: Place, b: Place): boolean {
  return a.collection === b.collection && a.path === b.path;
}

function markOf(...names: unknown[]): string {
  return hashOf(names, 6);
}
