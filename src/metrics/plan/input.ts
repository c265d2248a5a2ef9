import type { Document } from "mongodb";
import { z } from "zod";
import { isDocument } from "../../base/documents.js";
import { showSchema } from "../../mongo/language/request.js";
import { type Grain, GRAINS } from "../../time/units.js";
import type { InputSchema } from "../../tools/tool.js";

export const MAX_ROWS = 10_000;

const names = (most: number): z.ZodType<string[]> =>
  z.preprocess(
    (given) => (typeof given === "string" ? [given] : given),
    z
      .array(z.string().min(1).max(255))
      .max(most)
      .transform((list) => [...new Set(list)]),
  );

const period = z.union([z.string().max(100), z.int().transform(String)]);
const shared = {
  compare: period.optional(),
  by: names(12).optional(),
  filter: z.custom<Document>(isDocument, "must be an object").optional(),
  show: showSchema.optional(),
};

/** Models send null or an empty value for what they mean to leave out, and sometimes JSON as text. */
function tidied(input: unknown): unknown {
  if (!isDocument(input)) return input;
  const given = Object.entries(input).map(([name, value]) => [name, unwrapped(value)]);
  const isEmpty = (value: unknown): boolean =>
    value == null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);
  return Object.fromEntries(given.filter(([, value]) => !isEmpty(value)));
}

function unwrapped(value: unknown): unknown {
  try {
    return typeof value === "string" && /^\s*[[{]/.test(value) ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}

export const metricsInput = z.preprocess(
  tidied,
  z.strictObject({
    metrics: names(20),
    period: period.optional(),
    grain: z.enum(GRAINS).optional(),
    ignore_defaults: names(100).optional(),
    limit: z.int().positive().optional(),
    order: z.enum(["highest", "lowest"]).optional(),
    behind: z.union([z.boolean(), z.literal("stalled")]).optional(),
    ...shared,
  }),
);
export type MetricsInput = z.output<typeof metricsInput> & {
  /** For the scorecard: a series of some of the metrics, which shares the table's passes. */
  trend?: { metrics: string[]; period: string; grain: Grain };
};

export const changeInput = z.preprocess(
  tidied,
  z.strictObject({ metric: z.string().max(255), period, ...shared }),
);
export type ChangeInput = z.output<typeof changeInput>;

export const unusualInput = z.preprocess(
  tidied,
  z.strictObject({
    metrics: names(20).optional(),
    period: period.optional(),
    grain: z.enum(GRAINS).optional(),
    filter: shared.filter,
    show: shared.show,
  }),
);
export type UnusualInput = z.output<typeof unusualInput>;

export const scorecardInput = z.preprocess(
  tidied,
  z.strictObject({ period: period.optional(), show: shared.show }),
);
export type ScorecardInput = z.output<typeof scorecardInput>;

// Written by hand, since the model pays for each character.
const text = { type: "string" };
const texts = { type: "array", items: text };
const common = {
  period: text,
  compare: { ...text, description: "previous, year or a period" },
  by: texts,
  filter: { type: "object" },
  show: { type: "object", description: "As in run_mql" },
};

export const METRICS_SCHEMA: InputSchema = {
  type: "object",
  properties: {
    metrics: texts,
    grain: { enum: GRAINS },
    ...common,
    ignore_defaults: texts,
    limit: { type: "integer" },
    order: { enum: ["lowest"] },
    behind: {
      enum: [true, "stalled"],
      description: "Lists who is behind one figure, or who stalled at a step",
    },
  },
  required: ["metrics"],
};

export const CHANGE_SCHEMA: InputSchema = {
  type: "object",
  properties: { metric: text, ...common },
  required: ["metric", "period"],
};

export const UNUSUAL_SCHEMA: InputSchema = {
  type: "object",
  properties: { metrics: texts, period: text, grain: text, filter: common.filter },
};

export const SCORECARD_SCHEMA: InputSchema = { type: "object", properties: { period: text } };
