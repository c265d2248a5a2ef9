import type { Document } from "mongodb";
import { z } from "zod";
import { isDocument } from "../base/documents.js";
import { didYouMean } from "../base/suggest.js";
import { quote } from "../base/text.js";

export const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const FORMATS = ["percent", "integer", "id", ...Intl.supportedValuesOf("currency")];

const choose = (word: unknown, options: string[], all = options.join(", ")): string =>
  didYouMean(String(word), options) || ` Use one of: ${all}.`;

/** A mapping with these keys and no others. */
function mapping<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const keys = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `Unknown key ${quote(issue.keys[0] ?? "")}.${choose(issue.keys[0], keys)}`
        : `Must be a mapping. Its keys may be: ${keys.join(", ")}.`,
  });
}

function oneOf<const Word extends string>(words: Word[]): z.ZodEnum<z.core.util.ToEnum<Word>> {
  return z.enum(words, {
    error: ({ input }) => `${JSON.stringify(input)} is not allowed.${choose(input, words)}`,
  });
}

const list = <Item extends z.ZodType>(item: Item): z.ZodArray<Item> =>
  z.array(item, "Must be a list, as in [one, two].");
const byName = <Item extends z.ZodType>(item: Item): z.ZodRecord<z.ZodString, Item> =>
  z.record(z.string(), item, "Must be a mapping from names, not a list or a single value.");

const text = z.string("Must be text. Put it in quotes if it has a colon.").trim().min(1, "Is empty.");
const path = text.regex(
  /^[^$.][^.]*(\.[^$.][^.]*)*$/,
  "Must be a field's path with no $, as in address.city.",
);
const document = (example: string): z.ZodType<Document> =>
  z.custom<Document>(isDocument, `Must be a mapping, as in ${example}.`).meta({ type: "object" });
const filter = document("{ status: paid }");
const description = text.nullish().describe("Given to the model, and shown to people who ask.");
const format = text
  .refine((name) => FORMATS.includes(name), {
    error: ({ input }) =>
      `${JSON.stringify(input)} is not a format.${choose(input, FORMATS, "a currency code such as USD, percent, integer, id")}`,
  })
  .optional()
  .describe("A currency code such as USD, or percent (0.25 is 25%), integer or id.");

const namedFilters = byName(mapping({ description, filter })).nullish();

const field = mapping({
  description,
  values: byName(z.union([text, z.number(), z.boolean()], "A label must be text."))
    .nullish()
    .describe("Each stored code with its label."),
  references: z
    .union([text, mapping({ collection: text, field: path.optional() })], {
      error: "Must be a collection's name, or { collection: accounts, field: code }.",
    })
    .optional()
    .describe("The collection whose _id this field holds, or a collection and a field."),
  as: text
    .regex(/^[^$.][^.]*$/, "Must be one name, with no $ or dot.")
    .optional()
    .describe("What a metric's dimensions and filters call the other side."),
  inherit: z
    .boolean("Must be true or false.")
    .optional()
    .describe("Leave a document out when the one that it refers to is left out."),
  stored: oneOf(["unix_seconds", "unix_ms", "utc_day"]).optional().describe("How the field holds a date."),
  expression: z.unknown().optional().describe("An aggregation expression, which makes a computed field."),
  format,
});

const collection = mapping({
  description,
  defaults: namedFilters.describe("Filters that apply wherever the collection is read."),
  segments: namedFilters.describe('Filters that a query names, as in {"$segment": "large"}.'),
  fields: byName(field.nullable()).nullish().describe("By dotted path."),
});

const metric = mapping({
  description,
  synonyms: list(text).nullish().describe("Other names that a question may use."),
  collection: text.optional(),
  filter: filter.nullish(),
  unwind: path.optional().describe("An array whose items are measured."),
  value: document("{ $sum: $total }").optional().describe("One accumulator."),
  distinct: path.optional().describe("A field whose different values are counted."),
  ratio: list(text).length(2, "Must be two metrics, as in [revenue, payers].").optional(),
  time: path.optional().describe("The field that dates an event."),
  active: list(path)
    .min(1, "Must be [from, until].")
    .max(2, "Must be [from, until].")
    .optional()
    .describe("The fields between which a document is in force."),
  format,
  dimensions: list(path).nullish().describe("The breakdowns that are offered first."),
});

const MONTH = "Must be a month, from 1 for January to 12.";

/** The file as it is written. A key with nothing under it counts as absent, since its lines may be commented out. */
export const fileSchema = mapping({
  calendar: mapping({
    yearStarts: z.int(MONTH).min(1, MONTH).max(12, MONTH).optional().describe("The year's first month."),
    weekStarts: z
      .preprocess((day) => (typeof day === "string" ? day.toLowerCase() : day), oneOf(WEEKDAYS))
      .optional(),
  }).nullish(),
  rules: list(text).nullish().describe("Sentences that the model is always given."),
  collections: byName(collection.nullable()).nullish(),
  metrics: byName(metric).nullish(),
}).meta({ title: "Mango definitions" });

export type DefinitionsFile = z.output<typeof fileSchema>;
export type WrittenField = z.output<typeof field>;
export type WrittenMetric = z.output<typeof metric>;

/** What is wrong, and the keys that lead to it in the file. */
export interface Mistake {
  at: (string | number)[];
  message: string;
}
