import type { Document } from "mongodb";
import { BEGINNING, END } from "../../time/spans.js";
import { type Dating, hullOf, merged, type Range, type Ranges } from "../plan/nodes.js";
import { dateToken } from "./slots.js";

/** Past this, the time between ranges is read too. */
const MOST_RANGES = 60;

/** The query path's expression for the instant that a field stands for, however it is stored. */
export const instantAt = (path: string): Document => ({ $instant: `$${path}` });

/** Whether a condition only asks that a document has a time, as that of all time does. */
export function isAnyTime({ $expr }: Document): boolean {
  return Boolean($expr?.$gt?.[0]?.$instant);
}

/** The conditions that choose the documents which count in any of the ranges. */
export function timeConditions(dating: Dating, ranges: Ranges): Document[] {
  if (dating.kind === "none") return [];
  const real = ranges.filter((range) => range !== null);
  if (dating.kind === "level") {
    const [first, last] = hullOf(real.map(([, end]) => [end, end])) as Range;
    const { from, until } = dating;
    const hasNotEnded = until && { $or: [{ [until]: null }, { [until]: { $gte: dateToken(first) } }] };
    return [{ [from]: { $lt: dateToken(last) } }, ...(hasNotEnded ? [hasNotEnded] : [])];
  }
  const joined = merged(real);
  const conditions = (joined.length > MOST_RANGES ? [hullOf(joined) as Range] : joined).map(
    ([start, end]) => {
      const bounds = {
        ...(start > BEGINNING && { $gte: dateToken(start) }),
        ...(end < END && { $lt: dateToken(end) }),
      };
      // A condition that an index could serve would make the server read all time through it, which is slower.
      return Object.keys(bounds).length > 0
        ? { [dating.at]: bounds }
        : { $expr: { $gt: [instantAt(dating.at), null] } };
    },
  );
  return conditions.length > 1 ? [{ $or: conditions }] : conditions;
}

/** The instants that tell apart documents which count in different ranges. */
export function cutsOf(dating: Dating, ranges: Ranges): number[] {
  const bounds = ranges.flatMap((range) =>
    dating.kind === "level" ? (range?.slice(1) ?? []) : (range ?? []),
  );
  const sorted = [...new Set(bounds)].sort((a, b) => a - b);
  if (dating.kind === "level") return sorted.length > 1 ? sorted : [];
  return dating.kind === "event" ? sorted.slice(1, -1) : [];
}
