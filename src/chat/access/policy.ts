import { randomUUID } from "node:crypto";
import { type Attributes, onlyAttributes, standIns } from "../../base/attributes.js";
import { NO_DEFINITIONS } from "../../definitions/definitions.js";
import { attributesBehind } from "../../definitions/personal.js";
import { SHARED, SHARED_SCOPE } from "../../memory/entry.js";
import { type Hide, identityOf, type Scope, type TurnContext } from "../../tools/context.js";
import type { Channel, Person } from "../port/platform.js";
import type { Access } from "./access.js";
import { attributesOf, groupsOf, platformGroups } from "./members.js";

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

/** Why the person may not ask here, if they may not. Their groups have no say in that. */
export function refusalOf(access: Access, asker: Asker): string | undefined {
  if (asker.user.unknown) return "I could not check who you are; please try again.";
  const reason = reasonToRefuse(access, asker);
  return reason && `${reason} To change that, ask ${access.contact}.`;
}

export function admit(access: Access, asker: Asker): Policy | { refusal: string } {
  const { platform, channel, user } = asker;
  const refusal = refusalOf(access, asker);
  if (refusal) return { refusal };
  if (!user.memberOf && platformGroups(access, platform).length > 0)
    return {
      refusal: `I could not check which groups you are in; please try again, or ask ${access.contact}.`,
    };

  const rules = access.channels[channel.id];
  const groups = groupsOf(access, user);
  const { all, trusted } = attributesOf(access, user);
  const hide = hideOf(access, { channelId: channel.id, groups, isDm: channel.kind === "dm" }, trusted);
  const isPersonal = identityOf(hide) !== identityOf(hideIn(access, channel.id));
  return {
    hide: { ...hide, ...(Object.keys(all).length > 0 && { me: all }) },
    scope: {
      ...scopeOf(asker, rules !== undefined || isPersonal),
      ...(isPersonal && channel.kind !== "dm" && { person: userKey(asker) }),
    },
    canTeach: isListed(user.id, rules?.teachers ?? access.teachers),
    canSchedule: !channel.privateThread,
  };
}

/** What is hidden in a channel, from everyone there. It is for checks: `$me` has blank values. */
export function hideIn(access: Access, channelId: string): Hide {
  return hideOf(access, { channelId });
}

/** What is hidden from all who read a part of memory. One that is not shared may be a DM, in which groups reveal more. */
export function hideInScope(access: Access, scope: string): Hide {
  const hide = hideIn(access, scope.slice(scope.indexOf(":") + 1));
  const reveals = scope === SHARED ? [] : Object.values(access.groups).map(({ reveal }) => reveal);
  const without = (kind: "collections" | "fields"): string[] | undefined =>
    hide[kind]?.filter((glob) => !reveals.some((reveal) => reveal[kind].includes(glob)));
  return { ...hide, collections: without("collections"), fields: without("fields") };
}

function hideOf(
  { hide, channels, groups: all, definitions = NO_DEFINITIONS }: Access,
  { channelId = "", groups = [], isDm = false }: { channelId?: string; groups?: string[]; isDm?: boolean },
  trusted?: Attributes,
): Access["hide"] {
  const sets = [
    { set: "channel", rules: channels[channelId], reveals: true },
    ...groups.map((name) => ({ set: `groups.${name}`, rules: all[name], reveals: isDm })),
  ].flatMap(({ rules, ...rest }) => (rules ? [{ ...rules, ...rest }] : []));
  const hidden = (kind: "collections" | "fields"): string[] => [
    ...hide[kind].filter(
      (glob) => !sets.some(({ reveal, reveals }) => reveals && reveal[kind].includes(glob)),
    ),
    ...sets.flatMap((each) => each.hide[kind]),
  ];
  const entries = [
    ...hide.rows,
    ...sets.flatMap(({ set, rows }) => rows.map((entry) => ({ ...entry, set }))),
  ];
  return {
    collections: hidden("collections"),
    fields: hidden("fields"),
    secrets: hide.secrets,
    rows: entries.map((entry) => {
      const names = attributesBehind(entry.filter, definitions);
      return names.length === 0 ? entry : { ...entry, me: onlyAttributes(trusted ?? standIns(names), names) };
    }),
  };
}

/** A part of `MANGO_CONFIG` that can hide data. */
export interface PolicyPlace {
  /** Such as "channel C0EMEA". */
  name: string;
  /** The rules that are written there. */
  own: Required<Omit<Hide, "secrets" | "me">>;
  /** All that holds there. */
  hide: Hide;
}

/** Start-up and `mango check` hold each of these against the data. */
export function policyPlaces(access: Access): PolicyPlace[] {
  return [
    { name: "the top level", own: access.hide, hide: hideOf(access, {}) },
    ...Object.entries(access.channels).map(([id, { hide, rows }]) => ({
      name: `channel ${id}`,
      own: { ...hide, rows },
      hide: hideIn(access, id),
    })),
    ...Object.entries(access.groups).map(([name, { hide, rows }]) => ({
      name: `group ${name}`,
      own: { ...hide, rows },
      hide: hideOf(access, { groups: [name] }),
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
