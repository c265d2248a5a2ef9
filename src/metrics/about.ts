import { isDeepStrictEqual } from "node:util";
import type { Document } from "mongodb";
import { isWithin } from "../base/paths.js";
import { capitalised } from "../base/text.js";
import type { Definitions } from "../definitions/definitions.js";
import { inputsOf, type Metric } from "../definitions/metric.js";
import type { QueryResult } from "../mongo/language/query.js";
import { conditionsOf } from "../mongo/language/values.js";
import { tableOf } from "../mongo/run/table.js";
import type { ColumnKind, ResultTable, Show, Warning } from "../results/table.js";
import { boundsText } from "../time/period.js";
import { isUnfinished, type Span } from "../time/spans.js";
import type { Pass } from "./compile/pass.js";
import { formatOf, inWords, isAdditive, measuresOf, pathsTestedBy } from "./measures.js";
import type { Plan } from "./plan.js";

/** All of a table but its rows, as plain JSON. */
export type About = Omit<ResultTable, "rows" | "kinds"> & { kinds: [path: string, kind: ColumnKind][] };

export function resultTableOf(rows: Document[], about: About): ResultTable {
  return { ...about, rows, kinds: new Map(about.kinds) };
}

interface Parts extends Pick<About, "kinds" | "dates" | "basis" | "isEmpty"> {
  show: Show | undefined;
  hasLater: boolean;
}

const LATER_DATES =
  "The unfinished period includes records dated after now, but is compared only with the part of the earlier one that has passed.";

/** Adds what the queries rest on to what the metrics do. */
export function aboutOf(plan: Plan, results: QueryResult[], { show, hasLater, ...parts }: Parts): About {
  const tables = results.map(tableOf);
  const named = plan.metrics.map((metric) => {
    const fallback =
      metric.kind !== "measure"
        ? inputsOf(metric).map(inWords).join(" divided by ")
        : "as the team defines it";
    return sentence(`${capitalised(inWords(metric.name))}: ${metric.description ?? fallback}`);
  });
  // The bounds that were written into the queries are stated in `parts.dates`, in the reader's terms.
  const others = tables
    .flatMap(({ dates }) => dates)
    .filter((date) => !/^\d{4}-\d\d-\d\d\S* is (that|read)/.test(date));
  return {
    ...parts,
    ...(show && { show }),
    truncated: false,
    query: [...new Set(tables.map(({ query }) => query))].join("\n\n"),
    dates: [...new Set([...parts.dates, ...others])],
    basis: [...new Set([...named, ...tables.flatMap(({ basis }) => basis), ...parts.basis])],
    warnings: unique(
      [
        ...(hasLater
          ? [{ code: "later-dates", subject: "period", forModel: LATER_DATES, forReader: LATER_DATES }]
          : []),
        ...plan.passes.flatMap((pass) => overlapsIn(pass, plan)),
        ...tables.flatMap(({ warnings }) => warnings).filter((warning) => concernsAsker(warning, plan)),
      ],
      ({ code, subject }) => [code, subject],
    ),
    reads: unique(
      tables.flatMap(({ reads }) => reads),
      ({ collection, path }) => [collection, path],
    ),
  };
}

/** A metric's own filter may test a field that a default tests. The team wrote both, so that is no mistake. */
function concernsAsker({ code, subject }: Warning, { passes, definitions }: Plan): boolean {
  // The keys of a join are matched across types, and the groups that it leaves are merged again.
  if (code === "mixed-type-key") return passes.some((pass) => pass.groupsAsStored(subject));
  if (code !== "default-tested") return true;
  return passes.some((pass) =>
    [...pass.by, ...pathsTestedBy(pass.filter, pass.first.collection, definitions)].some((asked) => {
      const { collection, path } = pass.route(asked);
      const { filter = {} } =
        definitions.collections.get(collection)?.defaults.find(({ name }) => name === subject) ?? {};
      return pathsTestedBy(filter, collection, definitions).some(
        (tested) => isWithin(path, tested) || isWithin(tested, path),
      );
    }),
  );
}

/** Asking a metric of paid invoices about failed ones gives a zero that is not the answer. */
function overlapsIn({ measures, first, filter, by }: Pass, { definitions }: Plan): Warning[] {
  const own = conditionsOf(first.filter);
  const pathsOf = (condition: Document): string[] => pathsTestedBy(condition, first.collection, definitions);
  const asked = [
    ...by.filter((path) => !measures.some(({ dimensions }) => dimensions.includes(path))),
    ...conditionsOf(filter)
      .filter((condition) => !own.some((each) => isDeepStrictEqual(each, condition)))
      .flatMap(pathsOf),
  ];
  return own.flatMap((condition) => {
    const path = pathsOf(condition).find((tested) => asked.includes(tested));
    if (!path) return [];
    return {
      code: "metric-tested",
      subject: `${first.name} ${path}`,
      forModel: `${first.name} counts only ${JSON.stringify(condition)}, whatever is asked of ${path}. For other values, use run_mql.`,
      forReader: `${capitalised(inWords(first.name))} counts only some values of ${path}, which this question asks about.`,
    };
  });
}

/** What the figures cover, as sentences for the reader. */
export function datesOf(
  { metrics, definitions, period, now }: Plan,
  span: Span | undefined,
  isSeries = false,
): string[] {
  const measures = measuresOf(metrics, definitions);
  const names = (some: Metric[]): string => capitalised(some.map(({ name }) => inWords(name)).join(", "));
  const asOfNow = `as of now, ${now.toFormat("yyyy-MM-dd HH:mm")} (${now.zoneName})`;
  const inForce = measures.filter(({ active }) => active);
  if (!period || !span) {
    const events = measures.filter(({ time }) => time);
    const rest = measures.filter((measure) => !events.includes(measure));
    if (isSeries)
      return ["Covers all time.", ...(rest.length > 0 ? [`${names(rest)}: at each period's end.`] : [])];
    if (rest.length === 0) return ["Covers all time."];
    return events.length === 0
      ? [`${capitalised(asOfNow)}.`]
      : [`${names(events)}: all time.`, `${names(rest)}: ${asOfNow}.`];
  }
  const when = isSeries ? "at each period's end" : now < span.end ? asOfNow : "at its end";
  return [
    period.words,
    ...(isUnfinished(span, now) ? ["It is not over yet."] : []),
    ...(span.start > now ? ["It has not begun."] : []),
    ...(inForce.length > 0 ? [`${names(inForce)}: ${when}.`] : []),
  ];
}

export function comparedWith(earlier: Span, span: Span, { now }: Plan): string {
  const part = isUnfinished(span, now) ? "the same part of the earlier period, " : "";
  return `Compared with ${part}${boundsText(earlier.start, earlier.end)}.`;
}

export function metricKind(metric: Metric, definitions: Definitions): ColumnKind {
  const format = formatOf(metric, definitions);
  // Distinct counts do not add up, so a chart must not sum them into "Other".
  return {
    role: isAdditive(metric) ? "total" : "figure",
    heading: capitalised(inWords(metric.name)),
    ...(format && { format }),
  };
}

export function dimensionKind(pass: Pass, at: number, definitions: Definitions): ColumnKind {
  const { collection, path } = pass.route(pass.by[at] ?? "");
  const { values, stored, format } = definitions.collections.get(collection)?.fields.get(path) ?? {};
  return {
    role: "key",
    ...(values && { labels: [...values] }),
    ...(stored && { stored }),
    ...(format && { format }),
  };
}

/** A value as people know it: its label, if it has one. */
export function labelled(value: unknown, kind: ColumnKind | undefined): unknown {
  return kind?.labels?.find(([code]) => code === String(value))?.[1] ?? value;
}

export function sentence(text: string): string {
  return /[.!?]$/.test(text) ? text : `${text}.`;
}

function unique<Item>(items: Item[], keyOf: (item: Item) => string[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(keyOf(item)), item])).values()];
}
