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

type Asked = Pick<Lesson, "question" | "calls">;

/**
 * Marks for the fields of the collections that queries read, and for the values of each field from which they list
 * some. What is stored later and has no mark is new since then.
 */
export async function surveyOf(asked: Asked, fit: Fit, inspector: Inspector): Promise<string> {
  const marks = new Set<string>();
  for (const collection of new Set(fit.reads.map((read) => read.collection))) {
    const newest = pathsIn(inferSchema(await inspector.newestOf(collection, NEWEST))).map(([path]) => path);
    for (const path of [...(await inspector.fieldsOf(collection)), ...newest])
      marks.add(markOf(collection, path));
  }
  for (const place of await listedIn(asked, fit, inspector)) {
    const values = await inspector.valuesAt(place, MAX_VALUES);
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
    for (const value of (await inspector.valuesAt(place, MAX_VALUES * 2)) ?? []) {
      if (wasThere(collection, path, value) || listed.includes(value)) continue;
      const detail = `${quote(value)} in ${collection}.${path}`;
      doubts.push({ mark: hashOf(detail, 12), obstacle: { code: "new_value", detail } });
    }
  }
  for (const { collection, path } of [...fit.reads, ...(fit.lost ?? [])]) {
    const isNew = (other: string): boolean =>
      !wasThere(collection, other) && !fit.reads.some((read) => isAt(read, { collection, path: other }));
    const other = wasThere(collection, path) && (await successorOf({ collection, path }, isNew, inspector));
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
    if (isState(place.path) || (await inspector.sampleAt(place))?.isCategory) places.push(place);
  }
  return places;
}

/** A new field of the same type that the newest documents have in the place of this one. */
async function successorOf(
  place: Place,
  isNew: (path: string) => boolean,
  inspector: Inspector,
): Promise<string | undefined> {
  const has = (document: Document, path: string): boolean =>
    fieldAt(inferSchema([document]), path) !== undefined;
  const [last] = await inspector.newestOf(place.collection, 1);
  if (!last || has(last, place.path)) return undefined;
  const newest = await inspector.newestOf(place.collection, NEWEST);
  const sampled = await inspector.sampleAt(place);
  const gap = newest.findIndex((document) => has(document, place.path));
  const [since, older] = gap < 0 ? [newest, []] : [newest.slice(0, gap), newest.slice(gap)];
  const [recent, earlier] = [since, older].map(inferSchema) as [Field, Field];
  const own = fieldAt(earlier, place.path) ?? sampled;
  const frequency = own ? Math.max(own.frequency, sampled?.frequency ?? 0) : 1;
  const [path] =
    pathsIn(recent).find(([other, { types }]) => {
      const isAlike = !own || types.some((type) => type !== "Null" && own.types.includes(type));
      if (!isAlike || !isNew(other) || fieldAt(earlier, other)) return false;
      const lacking = gap < 0 ? since.length : since.findLastIndex((document) => has(document, other)) + 1;
      const isGone = gap < 0 && newest.length < NEWEST;
      return isGone || (1 - frequency) ** lacking < CHANCE;
    }) ?? [];
  return path;
}

function isAt(a: Place, b: Place): boolean {
  return a.collection === b.collection && a.path === b.path;
}

function markOf(...names: unknown[]): string {
  return hashOf(names, 6);
}
