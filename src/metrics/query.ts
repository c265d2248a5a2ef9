import { DateTime } from "luxon";
import type { Document } from "mongodb";
import { capitalised, quote } from "../base/text.js";
import { ToolExecutionError } from "../base/tool-error.js";
import type { Metric } from "../definitions/metric.js";
import type { Running } from "../mongo/run/run.js";
import type { ColumnKind } from "../results/table.js";
import {
  type Bucket,
  bucketsIn,
  earlierDay,
  earlierSpan,
  requireFewPeriods,
  type Span,
  spanOf,
  stepFor,
} from "../time/spans.js";
import { type Grain, shifted, startOf } from "../time/units.js";
import { type About, aboutOf, comparedWith, datesOf, dimensionKind, metricKind } from "./about.js";
import { type Figures, figuresOf, type Group, NO_DAY, type Slice } from "./figures.js";
import { MAX_ROWS, type MetricsInput } from "./input.js";
import { dimensionInWords, figureOf, inWords, isAdditive } from "./measures.js";
import type { Plan, Planner } from "./plan.js";

export interface MetricsResult {
  rows: Document[];
  warnings: string[];
  about: About;
}

export async function queryMetrics(
  input: MetricsInput,
  planner: Planner,
  running: Running,
): Promise<MetricsResult> {
  const { grain, compare, by = [] } = input;
  const plan = await planner.plan(input);
  const { metrics, definitions, now } = plan;
  const kinds = kindsOf(input, plan);
  const get = (slice: Slice): Promise<Figures> => figuresOf(plan, slice, running);
  const asked = plan.period && spanOf(plan.period, now);
  if (asked && grain) requireFewPeriods(asked, grain);
  const step = compare && stepFor(compare, grain, plan.period);
  const before = async (span: Span | undefined): Promise<Figures | undefined> =>
    step && span && get({ span: earlierSpan(span, step, now), grain });

  const [current, alongside] = await Promise.all([
    get({ span: asked, grain, diagnose: true, isCompared: step !== undefined, top: topOf(input, plan) }),
    before(asked),
  ]);
  const span = asked ?? (grain && spanFound(current, grain, plan));
  const earlier = alongside ?? (await before(span));
  const buckets = grain && span ? shownBuckets(span, grain, current, plan) : [];

  // A group that had figures only before is there too, or the earlier parts would not add up.
  const groups = new Map([...(earlier?.groups ?? []), ...current.groups]);
  if (by.length === 0 && groups.size === 0) groups.set("[]", { by: [], periods: new Map() });
  const room = Math.max(1, Math.min(input.limit ?? MAX_ROWS, Math.floor(MAX_ROWS / (buckets.length || 1))));
  const [first] = metrics as [Metric];
  // A distinct count or a ratio over the whole span is not the sum of its periods.
  const needsWhole = grain && groups.size > room && !(isAdditive(first) && "time" in first);
  const whole = needsWhole ? await get({ span: asked }) : current;
  const kept = ranked(groups, (key) => sizeOf(first, whole.groups.get(key), plan)).slice(0, room);
  const omitted = groups.size - kept.length + current.omitted;

  const rowOf = (key: string, bucket?: Bucket): Document => {
    const values = current.groups.get(key)?.periods.get(bucket?.day ?? NO_DAY);
    const dayBefore = bucket && step ? earlierDay(bucket, step) : grain ? undefined : NO_DAY;
    const valuesBefore =
      dayBefore === undefined ? undefined : earlier?.groups.get(key)?.periods.get(dayBefore);
    return Object.fromEntries([
      ...(grain ? [["period", bucket?.day ?? null]] : []),
      ...by.map((path, at) => [path, groups.get(key)?.by[at]]),
      ...metrics.flatMap((metric) => [
        [metric.name, figureOf(metric, values, definitions)],
        ...(compare
          ? [
              [
                `${metric.name}_before`,
                dayBefore === undefined ? null : figureOf(metric, valuesBefore, definitions),
              ],
            ]
          : []),
      ]),
    ]);
  };
  const undated = kept.filter((key) => !grain || current.groups.get(key)?.periods.has(NO_DAY));
  const rows = [
    ...buckets.flatMap((bucket) => kept.map((key) => rowOf(key, bucket))),
    ...undated.map((key) => rowOf(key)),
  ];

  const partial = buckets.filter(
    ({ start, end }) => end > now || (span && (start < span.start || end > span.end)),
  );
  if (grain)
    kinds.set("period", {
      role: "key",
      heading: capitalised(grain),
      grain,
      partial: partial.map(({ day }) => day),
    });
  const dates = datesOf(plan, asked, grain !== undefined);
  if (step && grain)
    dates.push(
      `Each ${grain} is compared with the ${compare === "year" ? "same one a year" : "one"} before.`,
    );
  else if (step && span) dates.push(comparedWith(earlierSpan(span, step, now), span, plan));
  const cut =
    omitted > 0
      ? [
          `Only the ${kept.length} largest of ${kept.length + omitted} groups by ${inWords(first.name)}: ${omitted} left out.`,
        ]
      : [];
  const about = aboutOf(plan, [...current.results, ...(earlier?.results ?? [])], {
    kinds: [...kinds],
    dates,
    basis: cut,
    isEmpty: current.groups.size === 0,
    show: input.show,
    hasLater: current.hasLater,
  });
  return { rows, warnings: [...about.warnings.map(({ forModel }) => forModel), ...cut], about };
}

function kindsOf(
  { by = [], grain, compare }: MetricsInput,
  { metrics, passes, definitions }: Plan,
): Map<string, ColumnKind> {
  const kinds = new Map<string, ColumnKind>(grain ? [["period", {}]] : []);
  for (const metric of metrics) {
    const kind = metricKind(metric, definitions);
    kinds.set(metric.name, kind);
    if (compare)
      kinds.set(`${metric.name}_before`, {
        ...kind,
        heading: `${kind.heading} before`,
        earlierOf: metric.name,
      });
  }
  for (const [at, path] of by.entries()) {
    if (kinds.has(path))
      throw new ToolExecutionError(`Two columns would be named ${quote(path)}. Ask for them apart.`);
    const each = passes.map((pass) => dimensionKind(pass, at, definitions));
    // The same code may mean something else in another collection.
    if (new Set(each.map(({ labels }) => JSON.stringify(labels ?? []))).size > 1) {
      throw new ToolExecutionError(
        `${quote(path)} has other labels for each of these metrics. Ask for them apart.`,
      );
    }
    kinds.set(path, { ...each[0], heading: capitalised(dimensionInWords(path, by)) });
  }
  return kinds;
}

/** The server can pick the largest groups itself when one query holds all that the table needs. */
function topOf(
  { limit, grain, compare, by }: MetricsInput,
  { metrics: [first], passes }: Plan,
): Slice["top"] {
  if (!limit || !by || grain || compare || passes.length > 1 || !first || first.kind !== "measure")
    return undefined;
  return { measure: first.name, count: Math.min(limit, MAX_ROWS) };
}

/** From the first period with figures to the last, or to the present one for what is in force. */
function spanFound({ groups }: Figures, grain: Grain, { now, passes, definitions }: Plan): Span | undefined {
  const days = new Set([...groups.values()].flatMap(({ periods }) => [...periods.keys()]));
  days.delete(NO_DAY);
  const [first, last] = [0, -1].map((at) => [...days].sort().at(at));
  if (!first || !last) return undefined;
  const [start, latest] = [first, last].map((day) => DateTime.fromISO(day, { zone: now.zone })) as [
    DateTime,
    DateTime,
  ];
  const isOpen = latest < now && passes.some(({ first: { active } }) => active);
  return { start, end: shifted(isOpen ? startOf(now, grain, definitions.calendar) : latest, grain, 1) };
}

/** A period that has not begun would read as a fall to zero, so it is there only if it has figures. */
function shownBuckets(span: Span, grain: Grain, { groups }: Figures, { now, definitions }: Plan): Bucket[] {
  const buckets = bucketsIn(span, grain, definitions.calendar);
  const days = new Set([...groups.values()].flatMap(({ periods }) => [...periods.keys()]));
  const last = buckets.findLastIndex(({ start, day }) => start <= now || days.has(day));
  return last < 0 ? buckets : buckets.slice(0, last + 1);
}

function sizeOf(metric: Metric, group: Group | undefined, { definitions }: Plan): number {
  const periods = group ? [...group.periods.values()] : [undefined];
  const figures = periods.flatMap((values) => figureOf(metric, values, definitions) ?? []);
  return figures.length > 0 ? figures.reduce((sum, figure) => sum + figure) : -Infinity;
}

/** The keys, largest first. Ties go by key, so that the order is the same each time. */
function ranked(groups: Map<string, Group>, sizeOfKey: (key: string) => number): string[] {
  return [...groups.keys()]
    .map((key) => ({ key, size: sizeOfKey(key) }))
    .sort((a, b) => b.size - a.size || (a.key < b.key ? -1 : 1))
    .map(({ key }) => key);
}
