import { DateTime, Duration, type Zone } from "luxon";
import type { Length } from "../../time/lengths.js";
import { END } from "../../time/spans.js";
import { hullOf, type Journey, type Range, type Trail } from "../plan/nodes.js";
import type { Rows } from "../series/tally.js";
import { type Judge, Records, type Trails } from "./trails.js";

/** An entry's row, its deadline, the time and number of the last step that it took, and the best time for the next. */
const [ROW, DEADLINE, AT, STEP, NEXT] = [0, 1, 2, 3, 4];

/** Taking each step as early as possible leaves the most room for the next, so one time for each entry is enough. */
export async function followFunnel(
  { steps, within, ranges, now }: Extract<Journey, { kind: "funnel" }>,
  rows: Rows,
  trails: Trails,
  zone: Zone,
): Promise<Judge> {
  const entries = new Records(5);
  const [start, end] = hullOf(ranges) as Range;
  await trails.events(steps[0] as Trail, [start, end], true, (entity, time) => {
    const [first, last] = rows.holding(time);
    for (let row = first; row < last; row++) {
      const entry = entries.find(entity, row);
      if (entry < 0) entries.add(entity, row, 0, time, 0, Infinity);
      else if (time < entries.get(entry, AT)) entries.set(entry, AT, time);
    }
  });
  const deadlineOf = deadlines(within, zone);
  let latest = start;
  for (let entry = 0; entry < entries.size; entry++) {
    entries.set(entry, DEADLINE, deadlineOf(entries.get(entry, AT)));
    latest = Math.max(latest, Math.min(END, entries.get(entry, DEADLINE)));
  }

  for (const [before, step] of entries.size > 0 ? steps.slice(1).entries() : []) {
    await trails.events(step, [start, latest], false, (entity, time) => {
      for (let entry = entries.first(entity); entry >= 0; entry = entries.next(entry)) {
        const isInTime =
          time >= entries.get(entry, AT) &&
          time < Math.min(entries.get(entry, DEADLINE), entries.get(entry, NEXT));
        if (isInTime && entries.get(entry, STEP) === before) entries.set(entry, NEXT, time);
      }
    });
    for (let entry = 0; entry < entries.size; entry++) {
      if (entries.get(entry, NEXT) === Infinity) continue;
      entries.set(entry, AT, entries.get(entry, NEXT));
      entries.set(entry, STEP, before + 1);
      entries.set(entry, NEXT, Infinity);
    }
  }

  const names = steps.map((_step, at) => String(at));
  return (entity, credit) => {
    for (let entry = entries.first(entity); entry >= 0; entry = entries.next(entry)) {
      const row = entries.get(entry, ROW);
      // Counting those who have converted already, and not those who still may, would flatter the newest rows.
      if (within && entries.get(entry, DEADLINE) > now) credit("open", row, 1);
      else for (let step = 0; step <= entries.get(entry, STEP); step++) credit(names[step] as string, row, 1);
    }
  };
}

/** Days and weeks are of 24 hours, and months are the calendar's. */
function deadlines(within: Length | undefined, zone: Zone): (entered: number) => number {
  if (!within) return () => Infinity;
  const length = Duration.fromObject({ [within.unit]: within.count });
  if (/month|quarter|year/.test(within.unit))
    return (entered) => +DateTime.fromMillis(entered, { zone }).plus(length);
  const milliseconds = length.toMillis();
  return (entered) => entered + milliseconds;
}
