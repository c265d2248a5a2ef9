import { isDeepStrictEqual } from "node:util";
import type { Document } from "mongodb";
import type { Warning } from "../../results/table.js";
import type { BoundQuery } from "../bind/query.js";
import { isNumeric, typeOf } from "../language/values.js";
import { isGrouping, stepsBefore } from "../lineage/account.js";
import { ancestryOf, isSame, originOf, sampled, scalarPathTo, soleVariant } from "../lineage/origin.js";
import { isArray, type Shape, subjectOf } from "../lineage/shape.js";
import { type Evidence, valuesAt, warnOfEach } from "./checks/check.js";
import { isNaNValue } from "./checks/odd-values.js";
import { type Cut, cutsIn } from "./cuts.js";

/** A ranking that is cut between two equals, or whose first place goes to a document with no value. */
export function doubtfulRankings(evidence: Evidence): Promise<Warning[]> {
  const { account, prepared, rows, spareRows, look } = evidence;
  return warnOfEach(rows.length === 0 ? [] : cutsIn(account), async (cut) => {
    const { keys, count, skipped, finalLimit = 0 } = cut;
    const [first] = keys;
    if (!first || keys.some(({ shape }) => isArray(shape))) return undefined;
    const subject = sampled(first.shape) ? subjectOf(first.shape) : first.path;
    if (first.direction > 0 && finalLimit > 0 && isFirstRowBlank(first.shape, evidence))
      return nothingFirst(subject);
    const mayStartBlank = first.direction > 0 && mayBeBlank(first.shape);
    const paths = spareRows && finalLimit > 0 ? columnsOf(cut, prepared) : undefined;
    // The sample decides only whether to look. Rows that are already here are better evidence.
    const mayTie =
      rows.length >= finalLimit &&
      !cut.keepsTies &&
      (paths || !isUnique(cut, evidence)) &&
      showsMoreThanKeys(cut, evidence);
    if (!mayStartBlank && !mayTie) return undefined;

    const rankings = paths
      ? [
          [...rows, ...(spareRows ?? [])].map((row) =>
            Object.fromEntries(paths.map((path, at) => [`key${at}`, valuesAt(row, path)[0] ?? null])),
          ),
        ]
      : (await look(cut.step, cut.stages))?.map(({ ranked }) => (ranked ?? []) as Document[]);
    if (!rankings) return mayTie ? uncheckedTie(subject, count) : undefined;
    if (mayStartBlank && rankings.some(([top, next]) => top && next && isBlank(top.key0)))
      return nothingFirst(subject);
    const tiesAt = (place: number): boolean =>
      rankings.some((ranked) => areLevel(ranked[place - 1], ranked[place]));
    const place = [count, skipped].find(tiesAt);
    if (!mayTie || !place) return undefined;
    return {
      code: "tie",
      subject,
      forModel: `Places ${place} and ${place + 1} tie on ${subject}, so the cut between them is arbitrary. Keep all that tie (take more rows, or use $rank) and say so, or add a meaningful sort key that settles it.`,
      forReader: `There is a tie on ${subject}, so others that rank just as high are not shown.`,
    };
  });
}

/**
 * The final limit, if the query should fetch one row past it to show whether it cuts a tie. That costs nothing after
 * a `$group`, or with no filter. Behind a filter, one more match could be at the far end of an index.
 */
export function limitThatMayCutATie(bound: BoundQuery): number | undefined {
  const { account } = bound.findings;
  const { main } = account;
  if (main.filter(({ name }) => name === "$limit").length !== 1) return undefined;
  const cut = cutsIn(account).find(({ finalLimit }) => finalLimit);
  if (cut?.skipped !== 0 || !columnsOf(cut, bound)) return undefined;
  return main.some(isGrouping) || !main.some(({ name }) => name === "$match") ? cut.count : undefined;
}

/** Where the result's rows hold the sort keys, if they hold them all. */
function columnsOf({ keys }: Cut, { shape }: BoundQuery): string[] | undefined {
  const paths = keys.flatMap((key) => {
    const value = soleVariant(key.shape);
    return (value && scalarPathTo(value, shape)) ?? [];
  });
  return paths.length === keys.length ? paths : undefined;
}

function uncheckedTie(subject: string, place: number): Warning {
  return {
    code: "tie-unchecked",
    subject,
    forModel: `There was no time to check whether places ${place} and ${place + 1} tie on ${subject}. Take one more row to see, or say that others may rank just as high.`,
    forReader: `There was no time to check for a tie on ${subject}, so others may rank just as high.`,
  };
}

function nothingFirst(subject: string): Warning {
  return {
    code: "nothing-first",
    subject,
    forModel: `The first place goes to a document with no ${subject}: null, missing and NaN sort before every value. Leave those out before sorting.`,
    forReader: `Records with no ${subject} were ranked first, ahead of the real lowest.`,
  };
}

function isBlank(value: unknown): boolean {
  return value == null || isNaNValue(value);
}

function isFirstRowBlank(key: Shape, { prepared, rows }: Evidence): boolean {
  const value = soleVariant(key);
  // A field that no document has is reported as such, and a group with no key is plain to see.
  if (!value || value.isKey || (value.kind === "stored" && !value.field)) return false;
  const path = scalarPathTo(value, prepared.shape);
  return path !== undefined && valuesAt(rows[0], path).some(isBlank);
}

function mayBeBlank(key: Shape): boolean {
  if (key.some(({ isKey }) => isKey)) return false;
  return ancestryOf(key, ({ operator }) => operator !== "$sum" && operator !== "$size").some((variant) => {
    const { field } = variant.kind === "stored" ? variant : {};
    const isOptional = variant.isPresent === false || (variant.kind === "stored" && field?.mayBeMissing);
    return (
      isOptional || field?.hasNaN || field?.types.includes("Null") || originOf([variant])?.operator === "$avg"
    );
  });
}

function isUnique({ keys, step }: Cut, { account }: Evidence): boolean {
  const group = stepsBefore(step).find(isGrouping);
  if (!group)
    return keys.some(({ shape }) => sampled(shape)?.path === "_id" || sampled(shape)?.field.isUnique);
  const parts = keys.filter(({ shape }) => shape.some(({ isKey }) => isKey));
  return (
    keys.some(({ path }) => path === "_id") || parts.length >= (account.groupingAt(group)?.parts.size ?? 0)
  );
}

/** "The highest salary" is the same whichever of two equals is kept. "Who has it" is not. */
function showsMoreThanKeys({ keys, step }: Cut, { account, prepared }: Evidence): boolean {
  const groups = account.groupingAt(step)?.parts.values() ?? [];
  const settled = [...keys.map(({ shape }) => shape), ...groups].flat();
  const origins = new Set(settled.map((variant) => originOf([variant])));
  return ancestryOf(prepared.shape, (origin) => !origins.has(origin)).some((variant) => {
    if (settled.some((key) => isSame(key, variant))) return false;
    if (variant.kind === "built") return variant.base.length > 0;
    return (
      variant.kind === "stored" ||
      (variant.kind === "computed" && (variant.isKey || (!variant.origin && !variant.type)))
    );
  });
}

function areLevel(a: Document | undefined, b: Document | undefined): boolean {
  const comparable = (keys: Document): unknown[] =>
    Object.values(keys).map((value) =>
      isNumeric(typeOf(value)) && typeOf(value) !== "Long" ? Number(value) : value,
    );
  return a !== undefined && b !== undefined && isDeepStrictEqual(comparable(a), comparable(b));
}
