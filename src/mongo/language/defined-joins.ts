import type { Document } from "mongodb";
import { FIRST_REAL_TIME, instantOf, isUnreadableTime, type StoredTime } from "../../time/stored.js";
import { shownAs } from "./query.js";

// A rollup and a reference with `asOf` are bound to an ordinary `$lookup`, so that defaults, row filters and masks
// reach them as they reach any join. These names let `joins/` recognise the two, and run them faster.

/** The field of a rollup's `$group` that holds its value. */
export const ROLLED_UP = "mangoValue";
/** The variable of a dated join that holds this side's instant. */
export const AT = "mangoAt";
/** While a dated join chooses among the other side's documents, they hold their `Validity` here. */
export const VALIDITY = "_mangoValidity";
/** The `localField` of such a join if a document may have several keys. Then only the plain `$lookup` is right. */
export const SEVERAL_KEYS = "_mangoKeys";

/** In the server's error when a rollup needs a document in force and there is none. The path and a quote follow it. */
export const NONE_IN_FORCE = "mango-none-in-force-";

export interface Validity {
  from: Date | null;
  until: Date | null;
  isUnreadable: boolean;
}

interface TimeField {
  path: string;
  stored: StoredTime | undefined;
  /** A short expression for its instant, if the sample has only plain dates. */
  brief: unknown;
}

/** Stages that keep only the document which is in force at `$$mangoAt`. */
export function inForceStages(
  key: string,
  from: TimeField,
  until: TimeField | undefined,
  zone: string,
): Document[] {
  const start = `$${from.path}`;
  // As a start, year 1 and Unix 0 mean "since always".
  const isAlways = { $or: [{ $isNumber: start }, { $eq: [{ $type: start }, "date"] }] };
  const validity = {
    from: { $ifNull: [instantOf(start, from.stored, zone), { $cond: [isAlways, FIRST_REAL_TIME, null] }] },
    until: until ? instantOf(`$${until.path}`, until.stored, zone) : null,
    isUnreadable: {
      $or: [from, until ?? []].flat().map(({ path, stored }) => isUnreadableTime(`$${path}`, stored, zone)),
    },
  };
  const isBrief = from.brief && (!until || until.brief);
  const [at, since, end] = [`$$${AT}`, `$${VALIDITY}.from`, `$${VALIDITY}.until`];
  const hasNotEnded = { $or: [{ $eq: [end, null] }, { $lt: [at, end] }] };
  return [
    {
      $set: {
        [VALIDITY]: isBrief ? shownAs(validity, { from: from.brief, until: until?.brief ?? null }) : validity,
      },
    },
    {
      $match: {
        [key]: { $ne: null },
        [`${VALIDITY}.from`]: { $ne: null },
        $expr: { $and: [{ $lte: [since, at] }, hasNotEnded] },
      },
    },
    { $sort: { [`${VALIDITY}.from`]: -1 } },
    { $limit: 1 },
    { $unset: VALIDITY },
  ];
}

/** A dated join's pipeline in two: the stages that give every candidate its validity, and the query's own. */
export interface DatedJoin {
  candidates: Document[];
  own: Document[];
}

export function datedJoinIn({ let: variables, localField, pipeline = [] }: Document): DatedJoin | undefined {
  const first = (pipeline as Document[]).findIndex((stage) => stage.$set?.[VALIDITY]);
  const last = (pipeline as Document[]).findIndex((stage) => stage.$unset === VALIDITY);
  if (!variables?.[AT] || !localField || first < 0 || last < first) return undefined;
  return { candidates: pipeline.slice(0, first + 1), own: pipeline.slice(last + 1) };
}
