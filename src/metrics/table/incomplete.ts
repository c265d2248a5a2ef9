import { DateTime } from "luxon";
import { inWords } from "../../english/names.js";
import type { Warning } from "../../results/table.js";
import { lengthText } from "../../time/lengths.js";
import { hullOf, leavesOf, type Node, type PartNode, type SpreadNode } from "../plan/nodes.js";
import { firstAbove } from "../series/arithmetic.js";
import { figureInWords } from "./columns.js";
import type { Figures } from "./evaluate.js";

/** What the display of a whole funnel or retention shows, and a part of it alone would not: that time has not run out. */
export function unsettledParts(nodes: Node[]): string[] {
  return [
    ...new Set(nodes.flatMap(leavesOf).flatMap((leaf) => (leaf.kind === "part" ? unsettled(leaf) : []))),
  ];
}

function unsettled({ journey, part }: PartNode): string[] {
  const { entities, ranges, now } = journey;
  const name = figureInWords(entities.metric);
  if (journey.kind === "funnel" && journey.within && part !== "open") {
    const { within } = journey;
    const since = +DateTime.fromMillis(now).minus({ [within.unit]: within.count });
    const [start = now, end = since] = hullOf(ranges) ?? [];
    if (end > since && start <= now)
      return [`${name} leaves out those who entered in the last ${lengthText(within)}: they are still open.`];
  }
  if (journey.kind === "retention" && part.startsWith("active ")) {
    const ageAt = (time: number): number => firstAbove(journey.units, now) - firstAbove(journey.units, time);
    const age = Number(part.slice("active ".length));
    if (
      ranges.some((range) => range && range[0] <= now && ageAt(range[1] - 1) <= age && age <= ageAt(range[0]))
    )
      return [`${name} may still rise: the time in which its newest cohort can come back is not over.`];
  }
  return [];
}

/** A year's figure against the targets of its first six months would look twice as good as it is. */
export function targetGaps(nodes: Node[], figures: Figures, groups: number[]): Warning[] {
  return nodes.flatMap(spreadsIn).flatMap(({ input, shares }) => {
    const ofGroups = groups.map((group) => figures.hasDocuments(input, group));
    const isSet = ([unit]: [number, number]): boolean => ofGroups.some((units) => units[unit]);
    if (shares.every((row) => row.every(isSet) || !row.some(isSet))) return [];
    const subject = input.source.metric;
    const text = `Part of the period has no ${inWords(subject)}, so the target is only that of the rest.`;
    return { code: "target-gap", subject, forModel: text, forReader: text };
  });
}

function spreadsIn(node: Node): SpreadNode[] {
  if (node.kind === "formula") return Object.values(node.inputs).flatMap(spreadsIn);
  return node.kind === "spread" ? [node] : [];
}
