import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import type { Account, Ordering } from "../lineage/account.js";
import { optionOf, originOf, scalarPathTo, soleVariant } from "../lineage/origin.js";
import { at, type Operation, type TracedStage } from "../lineage/shape.js";
import { groupKeyAt } from "./checks/check.js";

/** A longer list is capped for its size, and is no ranking. */
const MAX_PLACES = 100;
/** A list this short names winners. A longer one may be a page. */
const PODIUM = 10;
const KEEPS_ROWS = /^\$(project|set|addFields|unset|lookup|graphLookup|replaceRoot|replaceWith|skip)$/;

/** A place where a query keeps the first few of some sorted documents. */
export interface Cut {
  /** With the direction in which the kept documents come first. */
  keys: Ordering["keys"];
  /** How many are kept, counting those that are skipped. */
  count: number;
  skipped: number;
  /** Whether documents that are equal share a place, as they do under `$rank`. */
  keepsTies?: boolean;
  /** The `$limit`, if nothing but the result's own rows is cut. */
  finalLimit?: number;
  /** On the documents that enter `step`, `stages` give `ranked`: the sort keys of the first `count + 1` of each group. */
  step: TracedStage;
  stages: Document[];
}

/** Every way in which a query takes the top few. */
export function cutsIn(account: Account): Cut[] {
  const counted = account.steps.flatMap((step): Ordering[] => {
    const [next] = step.name === "$sortByCount" ? account.after(step) : [];
    return next ? [{ keys: [{ path: "count", shape: at(next.input, "count"), direction: -1 }], step }] : [];
  });
  const cuts = [...account.orderings, ...counted].flatMap((ordering) => {
    const { within, step } = ordering;
    if (within) return (within.operator === "$sortArray" ? ofArray : ofTop)(ordering, within, account);
    if (step.name === "$setWindowFields") return ofNumbering(ordering, account);
    return step.name.startsWith("$sort") ? ofStages(ordering, account) : [];
  });
  return cuts.filter(
    ({ count, keys }) => Number.isInteger(count) && count > 0 && count <= MAX_PLACES && keys.length > 0,
  );
}

function ofStages({ keys, step }: Ordering, account: Account): Cut[] {
  const later = account.after(step);
  const index = later.findIndex(
    ({ name }) => !KEEPS_ROWS.test(name) && name !== "$match" && name !== "$unwind",
  );
  const end = later[index];
  const between = later.slice(0, index);
  if (end?.name === "$group") return ofPicks(keysAt(end, keys), end, account);
  if (end?.name !== "$limit") return [];
  // Of several limits in a row, the least makes the cut.
  const rest = later.slice(index);
  const stop = rest.findIndex(
    ({ name }) => name === "$skip" || (name !== "$limit" && !KEEPS_ROWS.test(name)),
  );
  const limits = rest.slice(0, stop < 0 ? undefined : stop).filter(({ name }) => name === "$limit");
  const limit = Math.min(...limits.map(({ written }) => Number(written?.$limit)));
  const skipped = between.reduce((sum, { written }) => sum + Number(written?.$skip ?? 0), 0);
  const count = skipped + limit;
  // The rows that are cut are those that the last filter lets through.
  const first = later[between.findLastIndex(({ name }) => !KEEPS_ROWS.test(name)) + 1] ?? end;
  const isFinal = stop < 0 && account.main.includes(end);
  // A last key of `_id` makes the order repeatable, but gives the reader no reason why one of two equals won.
  const isPodium =
    isFinal && skipped === 0 && limit <= PODIUM && keys.length > 1 && keys.at(-1)?.path === "_id";
  const telling = isPodium ? keys.slice(0, -1) : keys;
  const there = first === later[0] ? telling : keysAt(first, telling);
  const stages = [
    { $limit: count + 1 },
    { $group: { _id: null, ranked: { $push: keysAsDocument(there, "$") } } },
  ];
  return [{ keys: there, count, skipped, step: first, stages, ...(isFinal && { finalLimit: limit }) }];
}

/** The keys under the names that they have at a later step. None if any was dropped. */
function keysAt(step: TracedStage, keys: Cut["keys"]): Cut["keys"] {
  const moved = keys.flatMap((key) => {
    const value = soleVariant(key.shape);
    const path = value && scalarPathTo(value, step.input);
    return path ? { ...key, path } : [];
  });
  return moved.length === keys.length ? moved : [];
}

/** The first or last of each group, taken by an accumulator or from a list that one has collected. */
function ofPicks(keys: Cut["keys"], group: TracedStage, account: Account): Cut[] {
  const own = account.operations.filter(({ step, isAccumulator }) => step === group && isAccumulator);
  const lists = Object.keys(group.written?.$group ?? {}).filter(
    (name) => group.written?.$group[name]?.$push !== undefined,
  );
  const later = account.after(group);
  const picks = [
    ...own
      .filter(({ operator }) => /^\$(first|last)N?$/.test(operator))
      .map((pick) => ({ count: countOf(pick), isFromEnd: pick.operator.startsWith("$last") })),
    ...account.operations.flatMap((operation) => {
      const pick =
        !operation.isAccumulator && later.includes(operation.step) ? pickFromArray(operation) : undefined;
      return pick && lists.some((name) => pick.array === `$${name}`) ? pick : [];
    }),
  ];
  const distinct = new Map(picks.map((pick) => [`${pick.count} ${pick.isFromEnd}`, pick]));
  return [...distinct.values()].map(({ count, isFromEnd }) =>
    inGroups(isFromEnd ? reversed(keys) : keys, count, group, account),
  );
}

/** How many items the operation takes from which end of an array, if that is what it does. */
function pickFromArray({
  operator,
  written,
}: Operation): { array: unknown; count: number; isFromEnd: boolean } | undefined {
  const [array, given = 1, more] =
    isDocument(written) && "input" in written ? [written.input, written.n] : [written].flat();
  if (!/^\$(firstN?|lastN?|slice|arrayElemAt)$/.test(operator) || (more !== undefined && given !== 0))
    return undefined;
  const place = Number(more ?? given);
  const count = operator === "$arrayElemAt" && place >= 0 ? place + 1 : Math.abs(place);
  return { array, count, isFromEnd: operator.startsWith("$last") || place < 0 };
}

function ofTop({ keys, step }: Ordering, pick: Operation, account: Account): Cut[] {
  const facing = pick.operator.startsWith("$bottom") ? reversed(keys) : keys;
  return step.name === "$group" ? [inGroups(facing, countOf(pick), step, account)] : [];
}

function ofNumbering({ keys, step }: Ordering, account: Account): Cut[] {
  return account.conditions.flatMap(({ subject, operator, isNegated, literal: { value } }) => {
    const numbering = originOf(subject);
    if (numbering?.step !== step || !/^\$(documentNumber|rank|denseRank)$/.test(numbering.operator))
      return [];
    if (isNegated || !/^\$(eq|lte?)$/.test(operator)) return [];
    const cut = inGroups(keys, Number(value) - (operator === "$lt" ? 1 : 0), step, account);
    return { ...cut, keepsTies: numbering.operator !== "$documentNumber" };
  });
}

function ofArray({ keys, step }: Ordering, sorting: Operation, { operations }: Account): Cut[] {
  return operations.flatMap((operation) => {
    const { array, count = 0, isFromEnd } = pickFromArray(operation) ?? {};
    if (!isDocument(array) || array.$sortArray !== sorting.written) return [];
    const input = { $slice: [isFromEnd ? { $reverseArray: array } : array, count + 1] };
    const stages = [
      { $limit: 1000 },
      { $project: { ranked: { $map: { input, in: keysAsDocument(keys, "$$this.") } } } },
    ];
    return { keys: isFromEnd ? reversed(keys) : keys, count, skipped: 0, step, stages };
  });
}

function inGroups(keys: Cut["keys"], count: number, step: TracedStage, account: Account): Cut {
  const stages = [
    { $sort: keys.map(({ path, direction }) => [path, direction]) },
    { $group: { _id: groupKeyAt(step, account), ranked: { $push: keysAsDocument(keys, "$") } } },
    { $project: { ranked: { $slice: ["$ranked", count + 1] } } },
  ];
  return { keys, count, skipped: 0, step, stages };
}

function keysAsDocument(keys: Cut["keys"], prefix: string): Document {
  return Object.fromEntries(
    keys.map(({ path }, index) => [`key${index}`, { $ifNull: [prefix + path, null] }]),
  );
}

function reversed(keys: Cut["keys"]): Cut["keys"] {
  return keys.map((key) => ({ ...key, direction: -key.direction }));
}

function countOf(pick: Operation): number {
  return pick.operator.endsWith("N") ? Number(optionOf(pick, "n")) : 1;
}
