import type { Document } from "mongodb";
import { hasType, localKeys, withValue } from "./keys.js";

// Stages that carry another database's rows as constants. The server hashes a constant list that it has to search.

/** In the server's error when a document has a key that Mango did not fetch. */
export const UNFETCHED_KEY = "mango-unfetched-key";

/** Gives one empty document and reads none. `$documents` would need MongoDB 5.1. */
const ONE_DOCUMENT = [{ $match: { _id: { $in: [] } } }, { $facet: { none: [{ $count: "none" }] } }];
/** The same where `$facet` is not allowed. `$densify` makes the document if the collection is empty. */
const ONE_DOCUMENT_IN_FACET = [
  { $limit: 1 },
  { $replaceWith: { n: 0 } },
  { $densify: { field: "n", range: { step: 1, bounds: [0, 1] } } },
];

/** The other side of a join. `matches[i]` holds the positions in `documents` of those that `keys[i]` finds. */
export interface JoinTable {
  keys: unknown[];
  matches: number[][];
  documents: Document[];
  /** Whether it has every key. If not, it has those that this side had a moment ago. */
  isWhole: boolean;
}

/** A pipeline that gives these rows, on any collection. */
export function constantRows(rows: Document[], { isInFacet = false } = {}): Document[] {
  return [
    ...(isInFacet ? ONE_DOCUMENT_IN_FACET : ONE_DOCUMENT),
    { $project: { row: { $literal: rows } } },
    { $unwind: "$row" },
    { $replaceWith: "$row" },
  ];
}

/** The documents that `localField` finds in the table, each once. */
export function joinedDocuments(
  { keys, matches, documents, isWhole }: JoinTable,
  localField: string,
): Document {
  const perKey = {
    $map: { input: localKeys(localField), in: entryFor("$$this", keys, matches, isWhole ? [] : undefined) },
  };
  const positions = withValue(perKey, (lists) => ({
    $cond: [
      { $eq: [{ $size: lists }, 1] },
      { $first: lists },
      { $reduce: { input: lists, initialValue: [], in: { $setUnion: ["$$value", "$$this"] } } },
    ],
  }));
  return { $map: { input: positions, in: { $arrayElemAt: [{ $literal: documents }, "$$this"] } } };
}

/** The entry that stands where the key does. A key that is not there finds `none` or, without that, stops the query. */
export function entryFor(key: unknown, keys: unknown[], entries: unknown[], none: unknown): Document {
  const position = { $indexOfArray: [{ $literal: keys }, key] };
  // The position -1 picks the last entry.
  if (none !== undefined) return { $arrayElemAt: [{ $literal: [...entries, none] }, position] };
  return withValue(position, (at) => ({
    $cond: [
      { $gte: [at, 0] },
      { $arrayElemAt: [{ $literal: entries }, at] },
      { $toInt: { $concat: [UNFETCHED_KEY, { $toString: at }] } },
    ],
  }));
}

/** Sets a path as `$lookup` does. `$set` alone would go into each item of an array on the way. */
export function setStage(path: string, value: unknown): Document {
  const nested = (parent: string, [key, ...rest]: string[]): unknown => {
    if (key === undefined) return value;
    const existing = { $cond: [hasType(parent, "object"), parent, {}] };
    return { $mergeObjects: [existing, { [key]: nested(`${parent}.${key}`, rest) }] };
  };
  const [first = "", ...rest] = path.split(".");
  return { $set: { [first]: nested(`$${first}`, rest) } };
}
