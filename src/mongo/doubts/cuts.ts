import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import type { Account, Operation, Ordering, Step } from "../lineage/account.js";
import { optionOf, originOf, scalarPathTo, soleVariant } from "../lineage/origin.js";
import { at } from "../lineage/shape.js";
import { groupKeyAt } from "./check.js";

/** A longer list is capped for its size, and is no ranking. */
const MAX_PLACES = 100;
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
  step: Step;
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
    if (within)
      return within.operator === "$sortArray"
        ? ofArray(ordering, within, account)
        : ofTop(ordering, within, account);
    return step.name === "$setWindowFields"
      ? ofNumbering(ordering, account)
      : step.name.startsWith("$sort")
        ? ofStages(ordering, account)
        : [];
  });
  return cuts.filter(
    ({ count, keys }) => Number.isInteger(count) && count > 0 && count <= MAX_PLACES && keys.length > 0,
  );
}

function ofStages({ keys, step }: Ordering, account: Account): Cut[] {
  const later = account.after(step);
  const index = later.findIndex(({ name }) => !KEEPS_ROWS.test(name));
  const [next, end] = [later[0], later[index]];
  if (!next || !end) return [];
  if (end.name === "$group") {
    const picks = account.operations.filter(
      (pick) => pick.step === end && pick.isAccumulator && /^\$(first|last)N?$/.test(pick.operator),
    );
    const moved = keys.flatMap((key) => {
      const value = soleVariant(key.shape);
      const path = value && scalarPathTo(value, end.input);
      return path ? { ...key, path } : [];
    });
    if (moved.length < keys.length) return [];
    const kinds = new Map(picks.map((pick) => [pick.operator, pick]));
    return [...kinds.values()].map((pick) => inGroups(facing(moved, pick), countOf(pick), end, account));
  }
  if (end.name !== "$limit") return [];
  // Of several limits in a row, the least makes the cut.
  const rest = later.slice(index);
  const stop = rest.findIndex(
    ({ name }) => name === "$skip" || (name !== "$limit" && !KEEPS_ROWS.test(name)),
  );
  const limit = Math.min(
    ...rest.slice(0, stop < 0 ? undefined : stop).map(({ written }) => Number(written?.$limit ?? Infinity)),
  );
  const skipped = later.slice(0, index).reduce((sum, { written }) => sum + Number(written?.$skip ?? 0), 0);
  const count = skipped + limit;
  const [start] = account.steps;
  const isFinal = start && account.after(start).includes(end) && stop < 0;
  const stages = [
    { $limit: count + 1 },
    { $group: { _id: null, ranked: { $push: keysAsDocument(keys, "$") } } },
  ];
  return [{ keys, count, skipped, step: next, stages, ...(isFinal && { finalLimit: limit }) }];
}

function ofTop({ keys, step }: Ordering, pick: Operation, account: Account): Cut[] {
  return step.name === "$group" ? [inGroups(facing(keys, pick), countOf(pick), step, account)] : [];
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
  return operations.flatMap(({ operator, written }) => {
    const [array, given = 1, more] =
      isDocument(written) && "input" in written ? [written.input, written.n] : [written].flat();
    if (!isDocument(array) || array.$sortArray !== sorting.written || more !== undefined) return [];
    if (!/^\$(firstN?|lastN?|slice|arrayElemAt)$/.test(operator)) return [];
    const place = Number(given);
    const count = operator === "$arrayElemAt" && place >= 0 ? place + 1 : Math.abs(place);
    const isFromEnd = operator.startsWith("$last") || place < 0;
    const input = { $slice: [isFromEnd ? { $reverseArray: array } : array, count + 1] };
    const stages = [
      { $limit: 1000 },
      { $project: { ranked: { $map: { input, in: keysAsDocument(keys, "$$this.") } } } },
    ];
    return { keys: isFromEnd ? reversed(keys) : keys, count, skipped: 0, step, stages };
  });
}

function inGroups(keys: Cut["keys"], count: number, step: Step, account: Account): Cut {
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

function facing(keys: Cut["keys"], { operator }: Operation): Cut["keys"] {
  return /^\$(last|bottom)/.test(operator) ? reversed(keys) : keys;
}

function reversed(keys: Cut["keys"]): Cut["keys"] {
  return keys.map((key) => ({ ...key, direction: -key.direction }));
}

function countOf(pick: Operation): number {
  return pick.operator.endsWith("N") ? Number(optionOf(pick, "n")) : 1;
}
