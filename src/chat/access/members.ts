import type { Attributes } from "../../base/attributes.js";
import type { Person, Platform } from "../port/platform.js";
import type { Access } from "./access.js";

/** On Discord, a role's id looks like a person's. */
const MAY_BE_GROUP: Record<string, RegExp | undefined> = { slack: /^S/, discord: /^\d/ };

/** The members of `groups` that may be this platform's own user groups or roles. */
export function platformGroups({ groups }: Access, platform: string): string[] {
  const members = new Set(Object.values(groups).flatMap(({ people }) => people));
  return [...members].filter((id) => MAY_BE_GROUP[platform]?.test(id));
}

/** The person with their user groups or roles of this moment, if a rule needs them. Rejects if they cannot be learned. */
export async function withMembership(access: Access, platform: Platform, user: Person): Promise<Person> {
  const ids = platformGroups(access, platform.name);
  return ids.length === 0 ? user : { ...user, memberOf: await platform.groupsOf(user.id, ids) };
}

/** The names of the person's groups. */
export function groupsOf({ groups }: Access, { id, memberOf = [] }: Person): string[] {
  const isTheirs = (member: string): boolean => member === id || memberOf.includes(member);
  return Object.entries(groups).flatMap(([name, { people }]) => (people.some(isTheirs) ? [name] : []));
}

/** `trusted` are those that a row filter may use. Anyone can change their own name on Slack, so it is not among them. */
export function attributesOf(
  { people }: Access,
  { id, email, name }: Person,
): { all: Attributes; trusted: Attributes } {
  const trusted = { ...(email && { email }), ...people[id] };
  return { all: { ...(name && { name }), ...trusted }, trusted };
}
