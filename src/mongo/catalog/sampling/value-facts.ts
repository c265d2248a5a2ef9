import type { ObjectId } from "mongodb";
import { isCredential, isOpaque } from "../../../base/credentials.js";
import { ISO_TEXT, isNoTime, isRealTime } from "../../../time/stored.js";
import { OBJECT_ID } from "../../language/decode.js";
import { NUMBER_TEXT, typeOf } from "../../language/values.js";

const MAX_VALUES = 60;
const MAX_VALUE_LENGTH = 60;
const MAX_CATEGORIES = 20;
const MAX_SPELLINGS = 50;
const MAX_CODES = 12;
const MAX_IDS = 4;
/** The types that say nothing of whether a field is a key. */
const NO_KEYS = new Set(["Null", "Array", "Object"]);
const DAY_MS = 86_400_000;

/** What the sampled values at one path have in common. */
export interface ValueFacts {
  /** Its commonest short strings. */
  values: string[];
  /** Whether the same few strings recur, so that `values` is likely to be all of them. */
  isCategory: boolean;
  /** How many of its strings hold a credential. None of those is among `values`. */
  credentials?: "some" | "most";
  /** Whether most of its strings look like random bytes. */
  isOpaque?: boolean;
  /** One of its strings, if they are dates. */
  dateText?: string;
  /** Whether some of those have an offset other than UTC's, or only some have one, so that they do not sort by time. */
  hasOffsets?: boolean;
  /** A few of the strings among them that are no date, such as "NULL". */
  otherTexts?: string[];
  /** Whether its strings are numbers. */
  isNumberText?: boolean;
  /** Groups of short strings that differ only in case, outer spaces or Unicode form. */
  spellings?: string[][];
  /** `areDays` if all are at midnight UTC, as days without a time are stored. */
  dates?: { first: Date; last: Date; areDays: boolean };
  /** Of its finite numbers other than 0. */
  numbers?: { least: number; greatest: number; areWhole: boolean };
  /** Its numbers in order, if the same few small whole ones recur. */
  codes?: number[];
  hasNaN?: boolean;
  /** Whether no string, number, id or date occurs twice. */
  isUnique?: boolean;
  /** Whether its strings are ObjectIds written out. */
  isHexId?: boolean;
  /** A few of its ObjectIds, or of such strings, as text. */
  ids?: string[];
}

export function factsOf(values: unknown[]): ValueFacts {
  const byType = new Map<string, unknown[]>();
  for (const value of values) {
    const type = typeOf(value);
    const same = byType.get(type);
    if (same) same.push(value);
    else byType.set(type, [value]);
  }
  const allOf = <Value>(...types: string[]): Value[] =>
    ([] as unknown[]).concat(...types.map((type) => byType.get(type) ?? [])) as Value[];
  const strings = tally(allOf<string>("String"));
  const numbers = allOf("Number", "Long", "Decimal128").map(Number);
  const times = allOf<Date>("Date").map(Number);
  const objectIds = allOf<ObjectId>("ObjectId");
  const facts = stringFacts(strings, byType.get("String")?.length ?? 0);
  return {
    ...facts,
    ...numberFacts(numbers),
    ids: someOf(facts.isHexId ? [...objectIds, ...strings.keys()].filter(Boolean) : objectIds),
    dates: dateFacts(times.filter(isRealTime)),
    isUnique:
      values.length > 0 && [...byType].every(([type, some]) => NO_KEYS.has(type) || areDistinct(some)),
  };
}

function tally(strings: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const text of strings) counts.set(text, (counts.get(text) ?? 0) + 1);
  return counts;
}

function areDistinct(values: unknown[]): boolean {
  const seen = new Set<unknown>();
  return values.every((value) => seen.size < seen.add(keyOf(value)).size);
}

function keyOf(value: unknown): unknown {
  if (value instanceof Date) return value.getTime();
  return typeof value === "object" ? JSON.stringify(value) : value;
}

function stringFacts(counts: Map<string, number>, total: number): ValueFacts {
  const distinct = [...counts.keys()];
  const filled = distinct.filter(Boolean);
  const secret = new Set(filled.filter(isCredential));
  const timesOf = (texts: string[]): number => texts.reduce((sum, text) => sum + (counts.get(text) ?? 0), 0);
  const areMost = (texts: string[]): boolean => texts.length > 0 && timesOf(texts) * 2 > timesOf(filled);
  const short = distinct.filter((text) => text.length <= MAX_VALUE_LENGTH && !secret.has(text));
  if (total > distinct.length) short.sort((a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0));
  const isFew = distinct.length <= MAX_CATEGORIES && short.length === distinct.length;
  const allAre = (pattern: RegExp): boolean =>
    filled.length > 0 && filled.every((text) => pattern.test(text));
  return {
    values: short.slice(0, MAX_VALUES),
    isCategory: isFew && total > 0 && total >= distinct.length * 1.5,
    ...(secret.size > 0 && { credentials: areMost([...secret]) ? "most" : "some" }),
    isOpaque: areMost(filled.filter(isOpaque)),
    ...dateTextFacts(filled),
    isNumberText: allAre(NUMBER_TEXT),
    isHexId: allAre(OBJECT_ID),
    spellings: spellingsOf(short),
  };
}

function dateTextFacts(texts: string[]): Pick<ValueFacts, "dateText" | "hasOffsets" | "otherTexts"> {
  const dates = texts.filter((text) => ISO_TEXT.test(text) && !isNoTime(text));
  if (dates.length === 0 || dates.length * 2 < texts.filter((text) => !isNoTime(text)).length) return {};
  const offsets = new Set(dates.map((text) => ISO_TEXT.exec(text)?.[4]?.replace(/^\+00(:?00)?$/, "Z")));
  return {
    dateText: dates[0],
    hasOffsets: offsets.size > 1 || !(offsets.has("Z") || offsets.has(undefined)),
    otherTexts: texts.filter((text) => text.length <= MAX_VALUE_LENGTH && !ISO_TEXT.test(text)).slice(0, 3),
  };
}

function spellingsOf(distinct: string[]): string[][] | undefined {
  const firsts = new Map<string, string>();
  const groups = new Map<string, string[]>();
  for (const text of distinct) {
    const key = text.trim().toLowerCase().normalize();
    const first = firsts.get(key);
    if (first === undefined) firsts.set(key, text);
    else groups.set(key, [...(groups.get(key) ?? [first]), text]);
  }
  return groups.size > 0 ? [...groups.values()].slice(0, MAX_SPELLINGS) : undefined;
}

function numberFacts(all: number[]): Pick<ValueFacts, "numbers" | "codes" | "hasNaN"> {
  const numbers = { least: Infinity, greatest: -Infinity, areWhole: true };
  const few = new Set<number>();
  for (const number of all) {
    if (!Number.isFinite(number)) continue;
    if (few.size <= MAX_CODES) few.add(number);
    if (number === 0) continue;
    numbers.least = Math.min(numbers.least, number);
    numbers.greatest = Math.max(numbers.greatest, number);
    numbers.areWhole &&= Number.isInteger(number);
  }
  const codes = [...few].sort((a, b) => a - b);
  const areCodes =
    numbers.areWhole &&
    few.size <= Math.min(MAX_CODES, all.length / 3) &&
    codes.every((code) => Math.abs(code) < 1000);
  return {
    numbers: numbers.least <= numbers.greatest ? numbers : undefined,
    codes: areCodes && few.size > 0 ? codes : undefined,
    hasNaN: all.includes(NaN),
  };
}

/** Spread over the sample, since the oldest may point to documents that are gone. */
function someOf(ids: (ObjectId | string)[]): string[] | undefined {
  const step = Math.ceil(ids.length / MAX_IDS);
  return ids.length > 0 ? [...new Set(ids.filter((_id, at) => at % step === 0).map(String))] : undefined;
}

function dateFacts(times: number[]): ValueFacts["dates"] {
  if (times.length === 0) return undefined;
  return {
    first: new Date(times.reduce((a, b) => Math.min(a, b))),
    last: new Date(times.reduce((a, b) => Math.max(a, b))),
    areDays: times.every((time) => time % DAY_MS === 0),
  };
}
