import type { Document } from "mongodb";
import { capitalised } from "../base/text.js";
import type { Definitions, FieldDefinition, Reference, Rollup } from "../definitions/definitions.js";
import { formulaText } from "../definitions/formula.js";
import {
  inputsOf,
  type Measure,
  type Metric,
  partsOf,
  splitFigure,
  TARGET_PARTS,
  type Variant,
} from "../definitions/metric.js";
import { MONTHS, WEEKDAYS } from "../english/dates.js";
import { inWords } from "../english/names.js";
import { nameKey } from "../english/tokens.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { lengthText } from "../time/lengths.js";
import { storedText } from "../time/stored.js";
import { isOrdinary, type TeamCalendar } from "../time/units.js";
import type { Hide } from "../tools/context.js";
import { VisibleMetrics } from "./offered.js";

const ACCUMULATORS: Record<string, string> = { $avg: "average", $min: "least", $max: "greatest" };

/** One definition, as people read it. */
export interface Term {
  /** Its own name first. */
  names: string[];
  kind:
    | "metric"
    | "default"
    | "segment"
    | "field"
    | "collection"
    | "rule"
    | "note"
    | "calendar"
    | "scorecard";
  meaning: string;
  /** How it is worked out. */
  workings: string;
  /** The metrics that it is made from, and the collections that it reads. */
  uses?: string[];
  /** For a default, the collection that it applies to. */
  collection?: string;
}

/** The definitions that read nothing hidden. */
export function termsOf(database: Database, hide?: Hide): Promise<Term[]> {
  const { definitions } = database;
  const visible = new VisibleMetrics(database.reader(hide), definitions);
  return plainly(async () => {
    const metrics = await visible.offered();
    const isOffered = (name: string): boolean =>
      metrics.some((metric) => metric.name === splitFigure(name)[0]);
    const datasets = await Promise.all(
      [...definitions.collections.keys()].map((name) => visible.outline(name)),
    );
    const scorecard = definitions.scorecard.filter(isOffered).join(", ");
    const { calendar, rules } = definitions;
    return [
      ...metrics.map((metric) => metricTerm(metric, definitions)),
      ...datasets.flatMap((dataset) => (dataset ? collectionTerms(dataset) : [])),
      ...rules.map((rule, at) => plainTerm(`rule ${at + 1}`, "rule", rule)),
      ...(isOrdinary(calendar)
        ? []
        : [{ ...plainTerm("calendar", "calendar", calendarText(calendar)), names: CALENDAR_NAMES }]),
      ...(scorecard
        ? [plainTerm("scorecard", "scorecard", `"How are we doing?" is answered with ${scorecard}.`)]
        : []),
    ];
  });
}

const CALENDAR_NAMES = ["calendar", "fiscal year", "financial year", "FY", "year", "quarter", "week"];

export function plainTerm(name: string, kind: Term["kind"], meaning: string): Term {
  return { names: [name], kind, meaning, workings: "" };
}

/**
 * The terms of this name, with those that they rest on and the sentences that mention them.
 * If none has the name, those with its words in their names.
 */
export function termsAbout(word: string, all: Term[]): Term[] {
  const key = nameKey(inWords(word));
  const holds = (text: string): boolean => key !== "" && ` ${nameKey(inWords(text))} `.includes(` ${key} `);
  const named = all.filter(({ names }) => names.some((name) => nameKey(inWords(name)) === key));
  const found = new Set(named.length > 0 ? named : all.filter(({ names }) => names.some(holds)));
  for (const { uses = [] } of named.length > 0 ? found : []) {
    const isUsed = ({ kind, names: [name = ""], collection = "" }: Term): boolean =>
      kind === "metric" ? uses.includes(`metric ${name}`) : uses.includes(`collection ${collection}`);
    for (const term of all.filter(isUsed)) found.add(term);
  }
  return [
    ...found,
    ...all.filter(({ kind, meaning }) => (kind === "rule" || kind === "note") && holds(meaning)),
  ];
}

export function calendarText({ yearStarts, weekStarts }: TeamCalendar): string {
  const fiscal = yearStarts > 1 ? " A fiscal year is named after the year in which it ends." : "";
  return `Years and quarters count from ${MONTHS[yearStarts - 1]}, and weeks start on ${WEEKDAYS[weekStarts - 1]}.${fiscal}`;
}

function metricTerm(metric: Metric, { metrics }: Definitions): Term {
  const { name, synonyms, description, dimensions, format, target } = metric;
  const parts = [...partsOf(metric, metrics), ...(target ? TARGET_PARTS : [])];
  return {
    names: [name, ...synonyms],
    kind: "metric",
    meaning: sentences(description, synonyms.length > 0 && `Also called ${synonyms.join(", ")}`),
    workings: sentences(
      workingsOf(metric),
      target && `Its target is ${target.metric}, set for each ${target.per} and spread evenly over its days`,
      parts.length > 0 && `Its parts are ${parts.join(", ")}`,
      format && format !== "integer" && `In ${format}`,
      dimensions.length > 0 && `By ${dimensions.join(", ")}`,
    ),
    uses:
      metric.kind === "measure"
        ? [`collection ${metric.collection}`]
        : inputsOf(metric).map((input) => `metric ${splitFigure(input)[0]}`),
  };
}

/** How a metric is worked out, as one sentence with no full stop. */
export function workingsOf(metric: Metric): string {
  switch (metric.kind) {
    case "measure":
      return measureText(metric);
    case "formula":
      return formulaText(metric.formula);
    case "variant":
      return variantText(metric);
    case "funnel": {
      const within = metric.within ? `, within ${lengthText(metric.within)}` : "";
      return `The share of ${metric.of} that go from ${metric.steps.join(" to ")}, in that order${within}`;
    }
    case "retention":
      return `Of the ${metric.of} that first had ${metric.cohort} in a period, the share with ${metric.activity} in each later one`;
    case "movements":
      return `The change in ${metric.metric} over a period, split by what happened to each of the ${metric.of}`;
  }
}

function measureText({
  collection,
  value = {},
  distinct,
  percentile,
  unwind,
  filter,
  time,
  active,
  snapshot,
}: Measure): string {
  return clauses(
    distinct
      ? `Different values of ${distinct}`
      : percentile
        ? `Percentile ${percentile.p} of ${operandText(percentile.of)}`
        : capitalised(valueText(value)),
    `in ${collection}`,
    unwind && `for each of its ${unwind}`,
    whereText(filter),
    time && `dated by ${time}`,
    active && `in force from ${active.join(" until ")}`,
    snapshot && `on the latest day of ${snapshot}`,
  );
}

function variantText({ metric, filter, offset, window, at }: Variant): string {
  return clauses(
    metric,
    whereText(filter),
    window?.kind === "trailing" && `over the last ${lengthText(window.length)}`,
    window?.kind === "toDate" && `from the start of the ${window.unit}`,
    window?.kind === "all" && "from the beginning",
    at && "as it stood when the period began",
    offset && `${lengthText(offset)} earlier`,
  );
}

function valueText(value: Document): string {
  const [operator = "", argument] = Object.entries(value)[0] ?? [];
  if (operator === "$count" || (operator === "$sum" && argument === 1)) return "a count";
  return `the ${ACCUMULATORS[operator] ?? operator.slice(1)} of ${operandText(argument)}`;
}

function operandText(operand: unknown): string {
  return typeof operand === "string" ? operand.replace(/^\$/, "") : JSON.stringify(operand);
}

function whereText(filter: Document | undefined): string | undefined {
  return filter && `where ${JSON.stringify(filter)}`;
}

function collectionTerms({ name: collection, definition }: Dataset): Term[] {
  const { description, synonyms = [], label, link, defaults, segments, fields } = definition;
  const terms: Term[] = [
    {
      names: [collection, ...synonyms],
      kind: "collection",
      meaning: sentences(description, synonyms.length > 0 && `Also called ${synonyms.join(", ")}`),
      workings: sentences(label && `Each goes by its ${label}`, link && `Its page is ${link}`),
    },
    ...defaults
      .filter(({ isHidden }) => !isHidden)
      .map(({ name, description: words, filter }): Term => ({
        names: [name],
        kind: "default",
        meaning: sentences(words && `${collection}: ${words}`),
        workings: `Always applied to ${collection}: ${JSON.stringify(filter)}.`,
        collection,
      })),
    ...segments.map(({ name, description: words, filter }): Term => ({
      names: [name],
      kind: "segment",
      meaning: sentences(words && `${collection}: ${words}`),
      workings: `${collection} ${whereText(filter)}.`,
    })),
    ...[...fields].map(([path, field]) => fieldTerm(collection, path, field)),
  ];
  return terms.filter(({ meaning, workings }) => meaning || workings);
}

function fieldTerm(collection: string, path: string, field: FieldDefinition): Term {
  const {
    description,
    synonyms = [],
    values,
    reference,
    stored,
    expression,
    rollup,
    sameAs,
    currency,
  } = field;
  return {
    names: [`${collection}.${path}`, ...synonyms, ...(values?.values() ?? [])],
    kind: "field",
    meaning: sentences(
      description,
      synonyms.length > 0 && `Also called ${synonyms.join(", ")}`,
      values && [...values].map(([code, label]) => `${code} is ${label}`).join(", "),
    ),
    workings: sentences(
      reference && referenceText(reference),
      stored && `A date, stored as ${storedText(stored)}`,
      expression !== undefined && `Worked out as ${JSON.stringify(expression)}`,
      rollup && rollupText(rollup),
      sameAs && `The same dimension as ${sameAs.collection}.${sameAs.field}`,
      currency && `Always in ${currency}`,
    ),
  };
}

function referenceText({ collection, asOf, inherit }: Reference): string {
  const until = asOf?.until ? ` until ${asOf.until}` : "";
  const inForce = asOf ? `, to the one in force on ${asOf.at}, counting from ${asOf.from}${until}` : "";
  return `Refers to ${collection}${inForce}${inherit ? ", and is left out along with them" : ""}`;
}

function rollupText({ from, via, filter, value }: Rollup): string {
  return clauses(
    `Worked out as ${valueText(value)} over the ${from} whose ${via} refers to it`,
    whereText(filter),
  );
}

function clauses(...texts: (string | false | undefined)[]): string {
  return texts.filter(Boolean).join(" ");
}

function sentences(...texts: (string | false | undefined)[]): string {
  return clauses(...texts.map((text) => text && (/[.!?]$/.test(text) ? text : `${text}.`)));
}
