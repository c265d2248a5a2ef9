import { pace } from "../../base/work/pace.js";
import type { Groups } from "../series/groups.js";

const BETWEEN_BREAKS = 20_000;

export interface Ranking {
  /** The numbers of the groups that there is room for, in order. */
  kept: number[];
  omitted: number;
  /** How many of those left out have the same figure as the last one kept. */
  tied: number;
}

/** `sizeOf` gives null for a group with no figure, which comes last, and undefined for one that is not to be listed. */
export async function ranked(
  groups: Groups,
  sizeOf: (group: number) => number | null | undefined,
  room: number,
  isLowestFirst: boolean,
): Promise<Ranking> {
  const sizes = new Float64Array(groups.values.length).fill(NaN);
  let listed = 0;
  for (let group = 0; group < sizes.length; group++) {
    if (group % BETWEEN_BREAKS === BETWEEN_BREAKS - 1) await pace();
    const size = sizeOf(group);
    if (size === undefined) continue;
    sizes[group] = size === null ? Infinity : isLowestFirst ? size : -size;
    listed++;
  }
  // Sorting plain numbers is far quicker than sorting groups, so the last place is found first.
  const last = sizes.toSorted()[Math.min(room, listed) - 1] ?? NaN;
  const candidates: number[] = [];
  for (let group = 0; group < sizes.length; group++)
    if ((sizes[group] as number) <= last) candidates.push(group);
  // Ties go by value, so that the order is the same each time.
  const { identities } = groups;
  candidates.sort(
    (a, b) =>
      (sizes[a] as number) - (sizes[b] as number) ||
      ((identities[a] as string) < (identities[b] as string) ? -1 : 1),
  );
  const kept = candidates.slice(0, room);
  return { kept, omitted: listed - kept.length, tied: candidates.length - kept.length };
}
