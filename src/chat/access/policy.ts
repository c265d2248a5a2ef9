import { randomUUID } from "node:crypto";
import { SHARED, SHARED_SCOPE } from "../../memory/entry.js";
import type { Hide, Scope, TurnContext } from "../../tools/context.js";
import type { Channel, Person } from "../port/platform.js";
import type { Access } from "./access.js";

/** What one person may see and do in one channel. */
export interface Policy {
  hide: Hide;
  scope: Scope;
  canTeach: boolean;
  /** Whether a schedule could post where the question was asked. */
  canSchedule?: boolean;
}

export interface Asker {
  platform: string;
  channel: Channel;
  user: Person;
}

/** Whoever runs the process: the terminal and the library. */
export function operatorPolicy({ hide }: Access): Policy {
  return { hide, scope: SHARED_SCOPE, canTeach: true };
}

export function admit(access: Access, asker: Asker): Policy | { refusal: string } {
  if (asker.user.unknown) return { refusal: "I could not check who you are; please try again." };
  const reason = reasonToRefuse(access, asker);
  if (reason) return { refusal: `${reason} To change that, ask ${access.contact}.` };

  const rules = access.channels[asker.channel.id];
  return {
    hide: hideIn(access, asker.channel.id),
    scope: scopeOf(asker, rules !== undefined),
    canTeach: isListed(asker.user.id, rules?.teachers ?? access.teachers),
    canSchedule: !asker.channel.privateThread,
  };
}

/** What is hidden in a channel, from everyone there. */
export function hideIn({ hide, channels }: Access, channelId: string): Hide {
  const rules = channels[channelId];
  const hidden = (kind: "collections" | "fields"): string[] => [
    ...hide[kind].filter((glob) => !rules?.reveal[kind].includes(glob)),
    ...(rules?.hide[kind] ?? []),
  ];
  return {
    collections: hidden("collections"),
    fields: hidden("fields"),
    secrets: hide.secrets,
    rows: [...hide.rows, ...(rules?.rows ?? []).map((entry) => ({ ...entry, set: "channel" }))],
  };
}

/** A part of `MANGO_CONFIG` that can hide data. */
export interface PolicyPlace {
  /** Such as "channel C0EMEA". */
  name: string;
  /** The rules that are written there. */
  own: Required<Omit<Hide, "secrets">>;
  /** All that holds there. */
  hide: Hide;
}

/** Start-up and `mango check` hold each of these against the data. */
export function policyPlaces(access: Access): PolicyPlace[] {
  return [
    { name: "the top level", own: access.hide, hide: access.hide },
    ...Object.entries(access.channels).map(([id, { hide, rows }]) => ({
      name: `channel ${id}`,
      own: { ...hide, rows },
      hide: hideIn(access, id),
    })),
  ];
}

function reasonToRefuse(access: Access, { channel, user }: Asker): string | undefined {
  const { allow, outsiders } = access;
  const isDm = channel.kind === "dm";
  if (user.external && !outsiders.people.includes(user.id)) {
    return `I do not answer ${user.guest ? "guests" : "people from another organisation"}.`;
  }
  // A DM with an outsider is shared by its nature, so listing the person is enough.
  if (channel.external && !outsiders.channels.includes(channel.id) && !(isDm && user.external)) {
    return "I do not answer in channels that are shared with another organisation.";
  }
  if (isDm && !access.directMessages) return "I do not answer direct messages.";
  if (!isDm && !channel.external && !isListed(channel.id, allow.channels)) {
    return "I do not answer in this channel.";
  }
  const people = access.channels[channel.id]?.people ?? (user.external ? undefined : allow.people);
  return isListed(user.id, people) ? undefined : "You are not among the people whom I answer here.";
}

/** What is taught in a place is known elsewhere only if the place is public and sees what everyone sees. */
function scopeOf({ platform, channel, user }: Asker, hasOwnRules: boolean): Scope {
  const own = `${platform}:${channel.id}`;
  if (channel.external || user.external) return { read: [own], write: own };
  if (channel.privateThread) {
    const write = `${platform}:${channel.privateThread}`;
    return { read: [SHARED, own, write], write };
  }
  return channel.kind === "public" && !hasOwnRules ? SHARED_SCOPE : { read: [SHARED, own], write: own };
}

function isListed(id: string, list: string[] | undefined): boolean {
  return list?.includes(id) ?? true;
}

/** How votes and quotas name a person. */
export function userKey({ platform, user }: Pick<Asker, "platform" | "user">): string {
  return `${platform}:${user.id}`;
}

export function turnContext({ hide, scope, canSchedule }: Policy, id: string = randomUUID()): TurnContext {
  return { id, hide, scope, canSchedule, now: new Date(), urls: new Set() };
}
