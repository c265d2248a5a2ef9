import { DateTime } from "luxon";
import { allTime, MAX_PERIODS, periodsIn, type Span } from "../../time/spans.js";
import { type Grain, shifted, startOf } from "../../time/units.js";
import type { Known } from "../emit/source.js";
import { sampledRange } from "../passes/evaluation.js";
import { rangesOf } from "../plan/ask.js";
import { type AggregateNode, hullOf, leavesOf, type Node, timePathsOf } from "../plan/nodes.js";
import type { Figures } from "./evaluate.js";
import type { When } from "./periods.js";

/** The sample misses the very first and last documents by about this much of the time between them. */
const MARGIN = 0.05;
/** A silence shorter than this share of a series' history is part of it: two days with no signups must show as 0. */
const LONGEST_LULL = 0.1;

/** For a series with no period: counts that show in which of its units there are documents. They share the others' passes. */
export function seekersFor(nodes: Node[], grain: Grain, now: DateTime): AggregateNode[] {
  return nodes.flatMap(leavesOf).flatMap((leaf): AggregateNode[] => {
    const node = leaf.kind === "snapshot" ? leaf.input : leaf;
    const journey = node.kind === "part" ? node.journey : undefined;
    const first =
      journey?.kind === "funnel"
        ? journey.steps[0]
        : journey?.kind === "retention"
          ? journey.cohort
          : journey?.level;
    const { source, dating } = first ?? (node as AggregateNode);
    const [at] = timePathsOf(dating);
    const count = {
      value: { kind: "sum", of: 1 },
      ranges: rangesOf([allTime(now)]),
      now: +now,
      seeks: grain,
    } as const;
    return at
      ? [{ kind: "aggregate", source: { ...source, by: [] }, dating: { kind: "event", at }, ...count }]
      : [];
  });
}

/** A span that the samples suggest will hold all the documents. If it does, one pass is enough. */
export function likelySpan(seekers: AggregateNode[], known: Known, when: When & { grain: Grain }): Span {
  const { now } = when;
  const ranges = seekers.map(
    ({ source, dating }) => sampledRange(known, source.collection, timePathsOf(dating)[0] ?? "") ?? null,
  );
  const [start, end] = hullOf([...ranges, [+now, +now]]) as [number, number];
  const margin = (end - start) * MARGIN;
  const span = wholeUnits(start - margin, end + margin, when);
  return periodsIn(span, when.grain) < MAX_PERIODS / 2 ? span : wholeUnits(+now, +now, when);
}

/** From the first unit with documents to the last, or to the present one for what lasts or has only paused. */
export function foundSpan(
  seekers: AggregateNode[],
  figures: Figures,
  when: When & { grain: Grain },
  lasts: boolean,
): Span | undefined {
  const seen = hullOf(
    seekers.flatMap((seeker) => [...figures.seen(seeker)].map((time): [number, number] => [time, time])),
  );
  if (!seen) return undefined;
  const [first, last] = seen;
  const goesOn = lasts || +when.now - last < (last - first) * LONGEST_LULL;
  return wholeUnits(first, goesOn ? Math.max(last, +when.now) : last, when);
}

function wholeUnits(first: number, last: number, { grain, calendar, now }: When & { grain: Grain }): Span {
  const unitOf = (time: number): DateTime =>
    startOf(DateTime.fromMillis(Math.round(time), { zone: now.zone }), grain, calendar);
  return { start: unitOf(first), end: shifted(unitOf(last), grain, 1) };
}
