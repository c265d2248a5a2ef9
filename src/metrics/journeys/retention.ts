import { hullOf, type Journey, type Range } from "../plan/nodes.js";
import { firstAbove } from "../series/arithmetic.js";
import type { Rows } from "../series/tally.js";
import { type Judge, Records, type Trails } from "./trails.js";

/** A cohort is found in all history, so that nobody who came earlier joins a later one. */
export async function followRetention(
  { cohort, activity, units, ranges, now }: Extract<Journey, { kind: "retention" }>,
  rows: Rows,
  trails: Trails,
  parts: Set<string>,
): Promise<Judge> {
  const firsts: number[] = [];
  await trails.events(cohort, [-Infinity, (hullOf(ranges) as Range)[1]], true, (entity, time) => {
    firsts[entity] = Math.min(firsts[entity] ?? Infinity, time);
  });
  const unitOf = (time: number): number => firstAbove(units, time) - 1;
  const offsets = [...parts].flatMap((part) => (part.startsWith("active ") ? [Number(part.slice(7))] : []));
  const isWanted = new Set(offsets);
  const cohorts = firsts.map((time) =>
    rows.holding(time).reduce((first, end) => end - first) > 0 ? unitOf(time) : -1,
  );

  const active = new Records(1);
  if (offsets.length > 0 && cohorts.some((unit) => unit >= 0)) {
    const lastUnit = unitOf((rows.ends.at(-1) as number) - 1) + Math.max(...offsets);
    const range: Range = [units[0] as number, units[lastUnit + 1] ?? (units.at(-1) as number)];
    await trails.events(activity, range, false, (entity, time) => {
      const own = cohorts[entity] as number;
      const offset = unitOf(time) - own;
      if (own >= 0 && isWanted.has(offset) && active.find(entity, offset) < 0) active.add(entity, offset);
    });
  }

  const names = new Map(offsets.map((offset) => [offset, [`begun ${offset}`, `active ${offset}`] as const]));
  const present = unitOf(now);
  return (entity, credit) => {
    const [first, end] = rows.holding(firsts[entity] as number);
    const last = present - (cohorts[entity] as number);
    for (let row = first; row < end; row++) {
      credit("size", row, 1);
      for (const [offset, [begun]] of names) if (offset <= last) credit(begun, row, 1);
      for (let record = active.first(entity); record >= 0; record = active.next(record))
        credit(names.get(active.get(record, 0))?.[1] as string, row, 1);
    }
  };
}
