import { isNumeric, NUMBER_TEXT, typeOf } from "../language/values.js";

const MAX_VALUES = 60;
const MAX_VALUE_LENGTH = 60;
const MAX_CATEGORIES = 20;
const MAX_SPELLINGS = 50;
const MAX_CODES = 12;
const MAX_IDS = 4;
const HEX_ID = /^[\da-f]{24}$/i;
const DAY_MS = 86_400_000;
const DATE_TEXT = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|\+00:?00)?)?$/;

/** What the sampled values at one path have in common. */
export interface ValueFacts {
  /** Its commonest short strings. */
  values: string[];
  /** Whether the same few strings recur, so that `values` is likely to be all of them. */
  isCategory: boolean;
  /** One of its strings, if they are dates. */
  dateText?: string;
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
  const strings: string[] = [];
  const numbers: number[] = [];
  const times: number[] = [];
  const others: string[] = [];
  for (const value of values) {
    const type = typeOf(value);
    if (type === "String") strings.push(value as string);
    else if (type === "Date") times.push((value as Date).getTime());
    else if (type === "Number") numbers.push(Number(value));
    else if (type === "LegacyUUID" || type === "Binary") others.push(JSON.stringify(value));
    else if (type !== "Null" && type !== "Array" && type !== "Object") {
      others.push(String(value));
      if (isNumeric(type)) numbers.push(Number(others.at(-1)));
    }
  }
  const plainNumbers = values.filter((value) => typeof value === "number");
  const scalars = [strings, plainNumbers, times, others];
  return {
    ...stringFacts(strings),
    ...numberFacts(numbers),
    ids: idsAmong([...others, ...strings]),
    dates: dateFacts(times.filter(Number.isFinite)),
    isUnique: values.length > 0 && scalars.every((some) => new Set<unknown>(some).size === some.length),
  };
}

function stringFacts(strings: string[]): ValueFacts {
  const counts = new Map<string, number>();
  for (const text of strings) counts.set(text, (counts.get(text) ?? 0) + 1);
  const distinct = [...counts.keys()];
  const filled = distinct.filter(Boolean);
  const dateTexts = filled.filter((text) => DATE_TEXT.test(text));
  const short = distinct
    .filter((text) => text.length <= MAX_VALUE_LENGTH)
    .sort((a, b) => (counts.get(b) ?? 0) - (counts.get(a) ?? 0));
  const isFew = distinct.length <= MAX_CATEGORIES && short.length === distinct.length;
  const allAre = (pattern: RegExp): boolean =>
    filled.length > 0 && filled.every((text) => pattern.test(text));
  return {
    values: short.slice(0, MAX_VALUES),
    isCategory: isFew && strings.length > 0 && strings.length >= distinct.length * 1.5,
    dateText: dateTexts.length * 2 >= filled.length ? dateTexts[0] : undefined,
    isNumberText: allAre(NUMBER_TEXT),
    isHexId: allAre(HEX_ID),
    spellings: spellingsOf(short),
  };
}

function spellingsOf(distinct: string[]): string[][] | undefined {
  const groups = new Map<string, string[]>();
  for (const text of distinct) {
    const key = text.trim().toLowerCase().normalize();
    groups.set(key, [...(groups.get(key) ?? []), text]);
  }
  const several = [...groups.values()].filter((group) => group.length > 1);
  return several.length > 0 ? several.slice(0, MAX_SPELLINGS) : undefined;
}

function numberFacts(all: number[]): Pick<ValueFacts, "numbers" | "codes" | "hasNaN"> {
  const distinct = [...new Set(all)].filter(Number.isFinite).sort((a, b) => a - b);
  const filled = distinct.filter(Boolean);
  const [least, greatest] = [filled[0], filled.at(-1)];
  const areWhole = distinct.every(Number.isInteger);
  const areCodes =
    areWhole &&
    distinct.length > 0 &&
    distinct.length <= Math.min(MAX_CODES, all.length / 3) &&
    distinct.every((code) => Math.abs(code) < 1000);
  return {
    numbers: least === undefined || greatest === undefined ? undefined : { least, greatest, areWhole },
    codes: areCodes ? distinct : undefined,
    hasNaN: all.includes(NaN),
  };
}

/** Spread over the sample, since the oldest may point to documents that are gone. */
function idsAmong(texts: string[]): string[] | undefined {
  const ids = [...new Set(texts.filter((text) => HEX_ID.test(text)))];
  const step = Math.ceil(ids.length / MAX_IDS);
  return ids.length > 0 ? ids.filter((_id, at) => at % step === 0) : undefined;
}

function dateFacts(times: number[]): ValueFacts["dates"] {
  if (times.length === 0) return undefined;
  return {
    first: new Date(times.reduce((a, b) => Math.min(a, b))),
    last: new Date(times.reduce((a, b) => Math.max(a, b))),
    areDays: times.every((time) => time % DAY_MS === 0),
  };
}
