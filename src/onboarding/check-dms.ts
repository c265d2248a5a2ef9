import { isDeepStrictEqual } from "node:util";
import type { Access } from "../chat/access/access.js";
import { type Finding, warning } from "./finding.js";

type Limits = Pick<Access["groups"][string], "hide" | "rows">;

/** The channels whose limits a member can get round by asking in a DM, each with the lines that would end that. */
export function looseInDms({ directMessages, allow, hide, channels, groups }: Access): Finding[] {
  if (!directMessages) return [];
  return Object.entries(channels).flatMap(([id, channel]) => {
    const holdsWith = (own: Limits[]): boolean => holds(channel, [{ hide, rows: hide.rows }, ...own]);
    const groupsOf = (person: string): Limits[] =>
      Object.values(groups).filter(({ people }) => people.includes(person));
    const loose = channel.people?.filter(
      (person) => (allow.people?.includes(person) ?? true) && !holdsWith(groupsOf(person)),
    );
    // Who is in a channel, a user group or a role is not known here, so a group with its limits is taken to be for them.
    const mayHold = Object.values(groups).some(
      (group) => holdsWith([group]) && (!loose || group.people.some((member) => member.startsWith("S"))),
    );
    if (holdsWith([]) || loose?.length === 0 || mayHold) return [];

    const hidden = Object.entries(channel.hide).filter(([, globs]) => globs.length > 0);
    const rows = channel.rows.map(({ collections, filter }) => [collections, filter]);
    const group = {
      people: loose ?? ["<the id of each member>"],
      ...(rows.length > 0 && { rows: Object.fromEntries(rows) }),
      ...(hidden.length > 0 && { hide: Object.fromEntries(hidden) }),
    };
    return warning(
      `Policy of channel ${id}`,
      `Its limits do not hold in the DMs of ${loose?.join(", ") ?? "its members"}. Add to "groups": ${JSON.stringify(id)}: ${JSON.stringify(group)}, or set "directMessages": false.`,
    );
  });
}

/** Whether the others, together, show no more than these limits do. */
function holds({ hide, rows }: Limits, others: Limits[]): boolean {
  const isHidden = (["collections", "fields"] as const).every((kind) =>
    hide[kind].every((glob) => others.some((other) => other.hide[kind].includes(glob))),
  );
  const hasEntry = (set: Limits["rows"]) => (entry: Limits["rows"][number]) =>
    set.some((other) => isDeepStrictEqual(other, entry));
  // A set also hides what it does not reach, so the other must have each filter, and open nothing more.
  const isFiltered = others.some(
    (other) =>
      other.rows.length > 0 &&
      rows.filter(({ filter }) => Object.keys(filter).length > 0).every(hasEntry(other.rows)) &&
      other.rows.every(({ collections }) =>
        rows.some((entry) => [collections, "*"].includes(entry.collections)),
      ),
  );
  return isHidden && (rows.length === 0 || isFiltered);
}
