import { z } from "zod";
import type { Definitions } from "../../definitions/definitions.js";
import { globsOf } from "../../mongo/visibility/hide-list.js";
import type { RowFilter } from "../../tools/context.js";

const ids = z.array(z.string('expected an id in quotes, such as "C0123ABCD"').trim().min(1));
const globs = z.array(z.string().trim().min(1)).default([]).transform(globsOf);
const places = z.strictObject({ collections: globs, fields: globs });
const rows = z
  .record(
    z.string().trim().min(1),
    z.record(z.string(), z.unknown(), 'expected a filter, such as {"region": "EMEA"}'),
    'expected collections with their filters, such as {"accounts": {"region": "EMEA"}}',
  )
  .default({})
  .transform((filters): RowFilter[] =>
    Object.entries(filters).map(([collections, filter]) => ({ collections, filter })),
  );

/** Slack's start with one of these letters, and Discord's are digits. Rules under any other key would never apply. */
const CHANNEL_ID = /^(?:[CDGZ][A-Z\d]*|\d+)$/;

const channelRules = z.strictObject({
  hide: places.prefault({}),
  /** Globs of the default `hide` that do not apply here. */
  reveal: places.prefault({}),
  /** Applied on top of the default `rows`. */
  rows,
  people: ids.optional(),
  teachers: ids.optional(),
});

export const PERSON_ID = /^(?:[UW][A-Z\d]+|\d+)$/;
const MEMBER_ID = /^(?:[UWS][A-Z\d]+|\d+)$/;

const plain = z.union([z.string().min(1), z.number(), z.boolean()]);
const attributes = z.record(
  z.string().min(1),
  z.union([plain, z.array(plain).min(1)], "expected a text, a number, true, false or a list of them"),
);

const groupRules = channelRules.pick({ hide: true, reveal: true, rows: true }).extend({
  /** People, Slack user groups and Discord roles. */
  people: z.array(
    z
      .string('expected an id in quotes, such as "U0123ABCD"')
      .regex(MEMBER_ID, "expected the id of a person, a user group or a role, and not its name"),
  ),
});

/** The `MANGO_CONFIG` file. A list that is left out allows everyone, except under `outsiders`. */
const configFile = z.strictObject({
  contact: z.string().trim().min(1).default("whoever runs Mango for your team"),
  allow: z.strictObject({ channels: ids.optional(), people: ids.optional() }).prefault({}),
  directMessages: z.boolean().default(true),
  outsiders: z.strictObject({ channels: ids.default([]), people: ids.default([]) }).prefault({}),
  teachers: ids.optional(),
  hide: places.extend({ secrets: z.boolean().default(true) }).prefault({}),
  rows,
  channels: z
    .record(z.string().regex(CHANNEL_ID), channelRules, {
      error: ({ code }) =>
        code === "invalid_key" ? `expected a channel's id, such as "C0123ABCD", and not its name` : undefined,
    })
    .default({}),
  people: z
    .record(z.string().regex(PERSON_ID), attributes, {
      error: ({ code }) =>
        code === "invalid_key"
          ? `expected a person's id, such as "U0123ABCD", and not their name`
          : undefined,
    })
    .default({}),
  groups: z.record(z.string().min(1), groupRules).default({}),
  /** Spellings that are meant, so that they are never taken for a slip. */
  confirmed: z.array(z.string()).default([]),
  showQuery: z.enum(["collapsed", "inline"]).default("collapsed"),
  limits: z
    .strictObject({
      questionsPerMinute: z.int().min(1).max(10_000).default(20),
      dailyTokens: z.int().min(0).optional(),
      concurrentTurns: z.int().min(1).default(50),
      concurrentQueries: z.int().min(1).max(1_000).default(4),
      scanDocuments: z.int().min(1).optional(),
      retentionDays: z.number().positive().max(36_500).default(90),
      querySeconds: z.number().min(0.1).max(240).default(30),
      takeoverSeconds: z.number().min(1).max(600).default(8),
    })
    .prefault({}),
});

/** The default `rows` become part of `hide`, so that code which is given `hide` cannot overlook them. */
export const accessSchema = configFile.transform(({ hide, rows: filters, ...rest }) => ({
  ...rest,
  hide: { ...hide, rows: filters },
}));

export type Access = z.output<typeof accessSchema> & {
  /** Those in force, since a row filter may name a segment that uses `$me`. */
  definitions?: Definitions;
};

/** A `reveal` that lifts nothing is a mistake that would otherwise pass in silence. */
export function idleReveals({ hide, channels, groups }: Access): string[] {
  const all = Object.entries({ channels, groups }).flatMap(([key, each]) =>
    Object.entries<Access["groups" | "channels"][string]>(each).map(([id, { reveal }]) => ({
      at: `${key}.${id}`,
      reveal,
    })),
  );
  return all.flatMap(({ at, reveal }) =>
    (["collections", "fields"] as const).flatMap((kind) =>
      reveal[kind]
        .filter((glob) => !hide[kind].includes(glob))
        .map((glob) => `${at}.reveal.${kind}: "${glob}" is not one of the globs hidden by default`),
    ),
  );
}
