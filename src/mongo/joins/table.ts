import { BSON, type Document } from "mongodb";
import { typeOf } from "../language/values.js";
import type { JoinTable } from "./carried.js";

/** Where a fetched document holds its keys. */
export const KEYS = "_mango_keys";

/** For each of the keys, the position of the first one that the server takes to be equal to it. */
export type FindEquals = (keys: unknown[]) => Promise<number[]>;

const EQUAL_WHEN_SAME = new Set([
  "String",
  "Number",
  "ObjectId",
  "Null",
  "Boolean",
  "Date",
  "UUID",
  "LegacyUUID",
]);

/** Groups documents by the keys that they hold under `KEYS`. With `wanted`, it has those keys and no others. */
export async function joinTable(
  fetched: Document[],
  wanted: unknown[] | undefined,
  { isCollated, findEquals }: { isCollated: boolean; findEquals: FindEquals },
): Promise<JoinTable> {
  const keys: unknown[] = [];
  const matches: number[][] = [];
  const known = new Map<string, number[]>();
  const matchesOf = (key: unknown): number[] => {
    const text = textOf(key);
    let found = known.get(text);
    if (!found) {
      known.set(text, (found = []));
      keys.push(key);
      matches.push(found);
    }
    return found;
  };
  wanted?.forEach(matchesOf);
  const kept = wanted ? keys.length : Infinity;
  const documents = fetched.map(({ [KEYS]: own, ...document }, position) => {
    for (const found of (own as unknown[]).map(matchesOf))
      if (found.at(-1) !== position) found.push(position);
    return document;
  });

  // Keys that differ here may be equal there: a decimal and a double, or two spellings under a collation.
  if (isCollated || !keys.every((key) => EQUAL_WHEN_SAME.has(typeOf(key)) || isSmallLong(key))) {
    for (const [at, first] of (await findEquals(keys)).entries()) {
      if (first === at) continue;
      matches[first] = [...new Set([matches[first] ?? [], matches[at] ?? []].flat())].sort((a, b) => a - b);
    }
  }
  return { keys: keys.slice(0, kept), matches: matches.slice(0, kept), documents, isWhole: !wanted };
}

/** Two keys with the same text are equal. */
function textOf(key: unknown): string {
  const type = typeOf(key);
  if (type === "Number" || isSmallLong(key)) return `Number ${Number(key)}`;
  if (type === "String" || type === "ObjectId") return `${type} ${key as string}`;
  return BSON.EJSON.stringify({ key }, { relaxed: false });
}

function isSmallLong(key: unknown): boolean {
  return typeOf(key) === "Long" && Number.isSafeInteger(Number(key));
}
