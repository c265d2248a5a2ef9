import type { Document } from "mongodb";
import { z } from "zod";
import { isDocument } from "../base/documents.js";
import { didYouMean } from "../base/suggest.js";
import { quote } from "../base/text.js";
import { lengthOf, windowOf } from "../time/lengths.js";
import { STORED_NAMES } from "../time/stored.js";

export const WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const CURRENCIES = Intl.supportedValuesOf("currency");
const PLAIN_FORMATS = ["percent", "integer", "id", "seconds", "minutes", "hours", "days"];
const FORMATS = [...PLAIN_FORMATS, ...CURRENCIES];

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
      `${JSON.stringify(input)} is not a format.${choose(input, FORMATS, `a currency code such as USD, ${PLAIN_FORMATS.join(", ")}`)}`,
  })
  .optional()
  .describe("A currency code such as USD, percent (0.25 is 25%), integer, id, or the unit of a duration.");

const synonyms = list(text).nullish().describe("Other names that a question may use.");
const length = (example: string): z.ZodString =>
  text.refine((written) => lengthOf(written) !== undefined, `Must be a length of time, as in ${example}.`);

const asOf = mapping({
  at: path.describe("This collection's date."),
  from: path.describe("When a document of the other side comes into force."),
  until: path.optional(),
});

const namedFilters = byName(mapping({ description, filter })).nullish();

const field = mapping({
  description,
  synonyms,
  values: byName(z.union([text, z.number(), z.boolean()], "A label must be text."))
    .nullish()
    .describe("Each stored code with its label."),
  references: z
    .union([text, mapping({ collection: text, field: path.optional(), asOf: asOf.optional() })], {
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
  stored: z
    .union([z.enum(STORED_NAMES), mapping({ text })], {
      error: ({ input }) =>
        `${JSON.stringify(input)} is not allowed.${choose(input, [...STORED_NAMES], `${STORED_NAMES.join(", ")}, { text: "%d/%m/%Y" }`)}`,
    })
    .optional()
    .describe("How the field holds a date."),
  currency: text
    .refine((code) => CURRENCIES.includes(code), "Must be a currency code, such as USD.")
    .optional()
    .describe("The currency that this amount is always in."),
  rollup: mapping({
    from: text,
    via: path.optional().describe("Which of that collection's references to follow, if it has two."),
    filter: filter.nullish(),
    value: document("{ $sum: $total }"),
  })
    .optional()
    .describe("Makes a computed field from the documents that refer to this one."),
  sameAs: mapping({ collection: text, field: path })
    .optional()
    .describe("A field of another collection that is the same dimension."),
  expression: z.unknown().optional().describe("An aggregation expression, which makes a computed field."),
  format,
});

const collection = mapping({
  description,
  synonyms,
  label: path.optional().describe("The field that holds what people call one of its documents."),
  link: text
    .regex(
      /^https?:\/\/[^/{}\s]+(\/\S*)?$/,
      "Must be a web address, as in https://crm.example/accounts/{_id}.",
    )
    .optional()
    .describe("A document's page, with fields in braces."),
  defaults: namedFilters.describe("Filters that apply wherever the collection is read."),
  segments: namedFilters.describe('Filters that a query names, as in {"$segment": "large"}.'),
  fields: byName(field.nullable()).nullish().describe("By dotted path."),
});

const PERCENT = "Must be a number from 0 to 100.";
const STEPS = "Must be from 2 to 12 metrics.";

const metric = mapping({
  description,
  synonyms,
  collection: text.optional(),
  filter: filter.nullish(),
  unwind: path.optional().describe("An array whose items are measured."),
  value: document("{ $sum: $total }").optional().describe("One accumulator."),
  distinct: path.optional().describe("A field whose different values are counted."),
  percentile: mapping({
    of: path,
    p: z.number(PERCENT).min(0, PERCENT).max(100, PERCENT),
  }).optional(),
  formula: text.optional().describe("+ - * /, brackets and numbers over metrics and their parts."),
  metric: text.optional().describe("Another metric, which filter, offset, window or at changes."),
  offset: length("1 year").optional().describe("How far each row is moved back."),
  window: text
    .refine(
      (written) => windowOf(written) !== undefined,
      "Must be a length such as 28 days, or week, month, quarter, year or all.",
    )
    .optional(),
  at: oneOf(["start"]).optional().describe("A level as it stood when the row began."),
  funnel: mapping({
    of: text,
    steps: list(text).min(2, STEPS).max(12, STEPS),
    within: length("14 days").optional(),
  }).optional(),
  retention: mapping({ of: text, cohort: text, activity: text }).optional(),
  movements: mapping({ of: text, metric: text }).optional(),
  target: mapping({ metric: text, per: oneOf(["day", "week", "month", "quarter", "year"]) }).optional(),
  snapshot: path.optional().describe("In place of time: only the latest day's documents count."),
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
  scorecard: list(text).nullish().describe('The metrics that answer "How are we doing?".'),
  confirmed: list(text).nullish().describe("Spellings that are meant, though a similar one is stored."),
  collections: byName(collection.nullable()).nullish(),
  metrics: byName(metric).nullish(),
}).meta({ title: "Mango definitions" });

export type DefinitionsFile = z.output<typeof fileSchema>;
export type WrittenCollection = z.output<typeof collection>;
export type WrittenField = z.output<typeof field>;
export type WrittenMetric = z.output<typeof metric>;

/** The keys that lead to a place in the file. */
export type At = (string | number)[];

export interface Mistake {
  at: At;
  message: string;
}
