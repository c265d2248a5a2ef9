import type { Journey } from "../plan/nodes.js";
import { firstAbove, tidy } from "../series/arithmetic.js";
import type { Rows } from "../series/tally.js";
import { type Judge, Records, type Trails } from "./trails.js";

const [FROM, UNTIL, AMOUNT] = [0, 1, 2];

/** Sets each entity's level at a row's start against its end, across all of its documents. */
export async function followMovements(
  { level, amount }: Extract<Journey, { kind: "movements" }>,
  rows: Rows,
  trails: Trails,
): Promise<Judge> {
  const documents = new Records(3);
  await trails.levels(level, amount, rows.ends.at(-1) as number, documents);
  return (entity, credit) => {
    const [times, levels] = historyOf(documents, entity);
    const before = (time: number): number => levels[firstAbove(times, time - 1) - 1] ?? 0;
    const firstPaid = times[levels.findIndex((each) => each > 0)] ?? Infinity;
    for (let row = firstAbove(rows.ends, times[0] ?? Infinity); row < rows.size; row++) {
      const start = rows.starts[row] as number;
      const [opening, closing] = [before(start), before(rows.ends[row] as number)];
      if (opening !== 0) credit("opening", row, opening);
      if (closing !== 0) credit("closing", row, closing);
      if (opening !== closing)
        credit(
          movementOf(opening, closing, firstPaid < start),
          row,
          tidy(closing - opening, Math.abs(opening) + Math.abs(closing)),
        );
    }
  };
}

function movementOf(opening: number, closing: number, hasPaidBefore: boolean): string {
  if (opening <= 0 && closing > 0) return hasPaidBefore ? "reactivation" : "new";
  if (opening > 0 && closing <= 0) return "churn";
  return closing > opening ? "expansion" : "contraction";
}

/** The instants at which an entity's level changes, and the level from each of them on. */
function historyOf(documents: Records, entity: number): [times: number[], levels: number[]] {
  const changes = new Map<number, number>();
  let scale = 0;
  for (let each = documents.first(entity); each >= 0; each = documents.next(each)) {
    const [from, until, amount] = [
      documents.get(each, FROM),
      documents.get(each, UNTIL),
      documents.get(each, AMOUNT),
    ];
    if (until <= from) continue;
    changes.set(from, (changes.get(from) ?? 0) + amount).set(until, (changes.get(until) ?? 0) - amount);
    scale += Math.abs(amount);
  }
  const times = [...changes.keys()].sort((a, b) => a - b);
  let level = 0;
  // Rounded at each step, so that a level which returns to nothing is exactly 0.
  return [times, times.map((time) => (level = tidy(level + (changes.get(time) as number), scale * 100)))];
}
