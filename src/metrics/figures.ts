import type { DateTime } from "luxon";
import { BSON, type Document } from "mongodb";
import { ToolExecutionError } from "../base/tool-error.js";
import { serverCode } from "../mongo/driver/failure.js";
import type { QueryResult } from "../mongo/language/query.js";
import { isNumeric, typeOf } from "../mongo/language/values.js";
import { type Running, runQuery } from "../mongo/run/run.js";
import { bucketsIn, earliest, isUnfinished, type Span } from "../time/spans.js";
import type { Grain } from "../time/units.js";
import { LATER, type Pass, REPEATS, type Timing } from "./compile/pass.js";
import { isAdditive, type Values } from "./measures.js";
import { countsTwice, type Plan } from "./plan.js";

/** The server's codes for a set, or a document that holds one, past its limit. */
const TOO_LARGE = new Set<unknown>([146, 10_334]);
const MAX_GROUPS = 200_000;
/** Each is written into the request, which has a limit of its own. */
const MAX_INSTANTS = 1100;

/** Stands for the period where there is no grain, and for documents with no date where there is one. */
export const NO_DAY = "";

/** The figures for one combination of the dimensions' values. */
export interface Group {
  by: unknown[];
  /** By the first day of a period. */
  periods: Map<string, Values>;
}

export interface Figures {
  /** By a key that is the same for the same values, in any figures. */
  groups: Map<string, Group>;
  /** How many groups the server left out, when it was asked for only the largest. */
  omitted: number;
  /** Whether a compared span has documents dated after now. */
  hasLater: boolean;
  results: QueryResult[];
}

export interface Slice {
  span?: Span;
  grain?: Grain;
  /** Whether doubts about the queries are wanted. */
  diagnose?: boolean;
  /** Whether an earlier span is set beside this one. */
  isCompared?: boolean;
  /** Only the groups that are largest by this measure. For a plan of one pass, with no grain. */
  top?: { measure: string; count: number };
}

/** Runs each pass of a plan on the one query path, and merges their groups. */
export async function figuresOf(plan: Plan, slice: Slice, running: Running): Promise<Figures> {
  const run = (request: Document): Promise<QueryResult> =>
    runQuery(withLifted(request, plan), running, { rows: MAX_GROUPS, diagnose: slice.diagnose ?? false });
  const passes = await Promise.all(
    plan.passes.map(async (pass) => {
      const timing = await timingOf(pass, plan, slice, run);
      const attempt = (isLarge: boolean): Promise<QueryResult> => {
        const request = pass.request(timing, { isLarge });
        if (slice.top) request.pipeline.push(largest(slice.top, request.pipeline));
        return run(request);
      };
      const result = await attempt(false).catch((error: unknown) => {
        if (!TOO_LARGE.has(serverCode(error)) || !pass.measures.some(({ distinct }) => distinct)) throw error;
        return attempt(true);
      });
      return { pass, timing, result };
    }),
  );

  const figures: Figures = {
    groups: new Map(),
    omitted: 0,
    hasLater: false,
    results: passes.map(({ result }) => result),
  };
  for (const { pass, timing, result } of passes) {
    if (result.truncated) {
      throw new ToolExecutionError(
        `There are too many groups: the limit is ${MAX_GROUPS}. Add a filter, or split by less.`,
      );
    }
    const rows: Document[] = slice.top ? (result.rows[0]?.largest ?? []) : result.rows;
    const all: Document | undefined = slice.top && result.rows[0]?.all[0];
    if (all) figures.omitted = all.groups - rows.length;
    if ((all ? [all] : rows).some((row) => row[REPEATS] > 0)) {
      throw new ToolExecutionError(
        `${pass.first.name} cannot go through that reference: a key matches several documents, so one would be counted twice or more.`,
      );
    }
    figures.hasLater ||= rows.some((row) => row[LATER]);
    for (const row of rows) addRow(figures.groups, row, pass, timing);
  }
  return figures;
}

/** What the plan reads, as requests that are the same at any moment. */
export function requestsOf(plan: Plan): Document[] {
  return plan.passes.map((pass) => {
    const { time, active = [] } = pass.first;
    const condition = plan.period ? { $period: plan.period.name } : { $exists: true };
    const conditions = [time, ...active].flatMap((path) =>
      path ? [{ [pass.timeField(path).path]: condition }] : [],
    );
    return withLifted(pass.request({ conditions }), plan);
  });
}

function withLifted(request: Document, { ignoreDefaults }: Plan): Document {
  return ignoreDefaults ? { ...request, ignore_defaults: ignoreDefaults } : request;
}

function largest({ measure, count }: NonNullable<Slice["top"]>, pipeline: Document[]): Document {
  const repeats = pipeline.some(({ $group }) => $group?.[REPEATS]) && { [REPEATS]: { $max: `$${REPEATS}` } };
  return {
    $facet: {
      largest: [{ $sort: { [measure]: -1, _id: 1 } }, { $limit: count }],
      all: [{ $group: { _id: null, groups: { $sum: 1 }, ...repeats } }],
    },
  };
}

type KeyedTiming = Timing & { dayOf?(key: Date): string };

async function timingOf(
  pass: Pass,
  { definitions: { calendar }, now }: Plan,
  { span, grain, isCompared }: Slice,
  run: (request: Document) => Promise<QueryResult>,
): Promise<KeyedTiming> {
  const { time, active } = pass.first;
  if (time) {
    const field = pass.timeField(time);
    const conditions = span
      ? [{ [field.path]: { $gte: field.bound(span.start), $lt: field.bound(span.end) } }]
      : [];
    const asksLater = isCompared && (!span || isUnfinished(span, now));
    const isLater = asksLater
      ? { $gte: [field.date, { $date: field.instant(now.plus(1)).toISOString() }] }
      : undefined;
    return { conditions, isLater, ...(grain && field.bucket(grain, calendar)) };
  }
  if (!active) return { conditions: [] };

  // In force at the last instant before `end`: begun before it, and ended no sooner than it.
  const from = pass.timeField(active[0]);
  const until = active[1] === undefined ? undefined : pass.timeField(active[1]);
  const end = earliest(now.plus(1), span?.end ?? now.plus(1));
  const between = (first: DateTime): Document[] => [
    { [from.path]: { $lt: from.bound(end) } },
    ...(until ? [{ $or: [{ [until.path]: null }, { [until.path]: { $gte: until.bound(first) } }] }] : []),
  ];
  if (!grain) return { conditions: between(end) };

  let start = span?.start;
  if (!start) {
    const first = (await run(pass.earliest(from.date))).rows[0]?.earliest;
    start = first instanceof Date ? earliest(from.local(first), now) : now;
  }
  const buckets = bucketsIn({ start, end: start < end ? end : (span?.end ?? end) }, grain, calendar);
  if (buckets.length > MAX_INSTANTS) {
    throw new ToolExecutionError(
      `${pass.first.name} can be given for at most ${MAX_INSTANTS} periods. Give a shorter period or a longer grain.`,
    );
  }
  const ends = buckets.map((bucket) => earliest(bucket.end, end));
  const instants = (field: typeof from): Document[] =>
    ends.map((each) => ({ $date: field.instant(each).toISOString() }));
  // A day kept in UTC and an instant are on different scales, so each field has its own list if they differ.
  const isSameScale = !until || +until.instant(end) === +from.instant(end);
  const untilEnd = { $arrayElemAt: [isSameScale ? "$$ends" : instants(until), "$$at"] };
  const conditions = [
    { $lt: [from.date, { $arrayElemAt: ["$$ends", "$$at"] }] },
    ...(until ? [{ $gte: [{ $ifNull: [until.date, untilEnd] }, untilEnd] }] : []),
  ];
  const inForce = { $filter: { input: { $range: [0, ends.length] }, as: "at", cond: { $and: conditions } } };
  return {
    conditions: between(ends[0] ?? end),
    stages: [
      { $set: { _period: { $let: { vars: { ends: instants(from) }, in: inForce } } } },
      { $unwind: "$_period" },
    ],
    key: "$_period",
    dayOf: (at) => buckets[Number(at)]?.day ?? NO_DAY,
  };
}

function addRow(groups: Map<string, Group>, row: Document, pass: Pass, timing: KeyedTiming): void {
  const isBare = pass.by.length + (timing.dayOf ? 1 : 0) === 1;
  const keyOf = (name: string): any => (isBare ? row._id : row._id[name]) ?? null;
  const by = pass.by.map((path, at): unknown => {
    const value: unknown = keyOf(`by${at}`);
    if (Array.isArray(value)) throw countsTwice(pass.first.name, path, "some documents hold a list there");
    return value;
  });
  const day = timing.dayOf && keyOf("period") !== null ? timing.dayOf(keyOf("period")) : NO_DAY;

  let key = JSON.stringify(by.map(identityOf));
  // One collection may hold an id both as text and as an ObjectId, and the server then gives two groups.
  while (groups.get(key)?.periods.get(day)?.has(pass.first.name)) key += "'";
  const group = groups.get(key) ?? { by, periods: new Map<string, Values>() };
  const values = group.periods.get(day) ?? new Map<string, number | null>();
  groups.set(key, group);
  group.periods.set(day, values);
  for (const measure of pass.measures) {
    const figure = numberOf(row[measure.name], measure.name);
    values.set(measure.name, figure !== null && isAdditive(measure) ? tidy(figure) : figure);
  }
}

/** Numbers are one whatever their type, and so are an ObjectId and its text, which two collections may mix. */
function identityOf(value: unknown): unknown {
  const type = typeOf(value);
  if (type === "String" || type === "ObjectId" || type === "UUID") return String(value);
  if (!isNumeric(type)) return BSON.EJSON.serialize([value]);
  return { number: Math.abs(Number(value)) < 2 ** 53 ? String(Number(value)) : String(value) };
}

function numberOf(value: unknown, metric: string): number | null {
  if (value == null) return null;
  const number = isNumeric(typeOf(value)) ? Number(value) : NaN;
  if (Number.isFinite(number)) return number;
  const found = isNumeric(typeOf(value))
    ? "NaN or Infinity, which some document holds"
    : `a ${typeOf(value)}`;
  throw new ToolExecutionError(`The metric ${metric} is not a number: it comes to ${found}.`);
}

/** Drops the noise that adding binary fractions leaves beyond the 15th digit of `scale`. */
export function tidy(figure: number, scale = figure): number {
  if (Number.isInteger(figure)) return figure;
  const decimals = 14 - Math.floor(Math.log10(Math.abs(scale)));
  return Number(figure.toFixed(Math.min(100, Math.max(0, decimals)))) + 0;
}
