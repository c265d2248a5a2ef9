import { pace } from "../../base/work/pace.js";
import type { Evaluation } from "../passes/evaluation.js";
import { FarSide, holdsForNone } from "../passes/far-side.js";
import { countsTwice } from "../passes/open-pass.js";
import type { Journey } from "../plan/nodes.js";
import { type Groups, WHOLE } from "../series/groups.js";
import { SUM } from "../series/summaries.js";
import { Rows, Tally } from "../series/tally.js";
import { followFunnel } from "./funnel.js";
import { followMovements } from "./movements.js";
import { followRetention } from "./retention.js";
import { type Judge, Trails } from "./trails.js";

const BATCH = 5000;

/** The parts of a journey, added up over its entities: for the whole, and for each group. */
export async function followJourney(
  journey: Journey,
  parts: Set<string>,
  groups: Groups,
  evaluation: Evaluation,
): Promise<Map<string, Tally>> {
  const rows = new Rows(journey.ranges);
  const tallies = new Map([...parts].map((part) => [part, new Tally(rows, SUM, evaluation.grow)]));
  if (rows.size === 0) return tallies;
  const trails = new Trails(evaluation);
  const judge = await judgeOf(journey, rows, trails, parts, evaluation);
  const groupsOf = await grouper(journey, trails.entities.size, groups, evaluation);

  const keys = trails.keys();
  for (let first = 0; first < keys.length; first += BATCH) {
    await pace();
    const batch = keys.slice(first, first + BATCH);
    for (const [at, groupOf] of (await groupsOf(batch)).entries()) {
      let group: number | undefined;
      if (!groupOf) continue;
      judge(first + at, (part, row, amount) => {
        const tally = tallies.get(part);
        if (!tally) return;
        const summary = SUM.of(amount, 1);
        tally.add(WHOLE, row, row + 1, summary);
        if ((group ??= groupOf()) !== WHOLE) tally.add(group, row, row + 1, summary);
      });
    }
  }
  return tallies;
}

function judgeOf(
  journey: Journey,
  rows: Rows,
  trails: Trails,
  parts: Set<string>,
  { now }: Evaluation,
): Promise<Judge> {
  switch (journey.kind) {
    case "funnel":
      return followFunnel(journey, rows, trails, now.zone);
    case "retention":
      return followRetention(journey, rows, trails, parts);
    case "movements":
      return followMovements(journey, rows, trails);
  }
}

/** For each key, the way to its group, or undefined if a filter leaves it out. A group exists only once it is asked for. */
async function grouper(
  { entities }: Journey,
  count: number,
  groups: Groups,
  evaluation: Evaluation,
): Promise<(keys: unknown[]) => Promise<((() => number) | undefined)[]>> {
  const { collection, by, metric } = entities;
  const conditions = [...entities.conditions, ...entities.asked];
  const isExclusion = conditions.length > 0 && conditions.every(holdsForNone);
  const size = by.length + conditions.length > 0 ? await evaluation.sizeOf(collection) : Infinity;
  const sideOf = async (own: typeof conditions, paths: string[]): Promise<FarSide | undefined> => {
    if (own.length + paths.length === 0) return undefined;
    const side = new FarSide(
      { collection, conditions: own, columns: paths.map((path) => `$${path}`) },
      "_id",
      evaluation,
    );
    if (size <= evaluation.limits.heldKeys && size <= count * 5) await side.hold(evaluation.limits.heldKeys);
    return side;
  };
  const failing = await sideOf(isExclusion ? [{ $nor: [{ $and: conditions }] }] : [], []);
  const chosen = await sideOf(isExclusion ? [] : conditions, by);
  return async (keys) => {
    const [failed, found] = [await failing?.lookUp(keys), await chosen?.lookUp(keys)];
    return keys.map((_key, at) => {
      const values = found?.[at];
      if (failed?.[at] || (conditions.length > 0 && !isExclusion && !values)) return undefined;
      const list = values?.findIndex(Array.isArray) ?? -1;
      if (list >= 0) throw countsTwice(metric, by[list] ?? "", "some documents hold a list there");
      return () => (by.length > 0 ? groups.numberOf(values ? [...values] : by.map(() => null)) : WHOLE);
    });
  };
}
