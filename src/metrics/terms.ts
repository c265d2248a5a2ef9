import { Info } from "luxon";
import type { Document } from "mongodb";
import type { Definitions, FieldDefinition } from "../definitions/definitions.js";
import { inputsOf, type Metric } from "../definitions/metric.js";
import type { Dataset } from "../mongo/catalog/dataset.js";
import type { Database } from "../mongo/database.js";
import { plainly } from "../mongo/driver/failure.js";
import { storedText } from "../time/stored.js";
import type { Hide } from "../tools/context.js";
import { sentence } from "./about.js";
import { VisibleMetrics } from "./offered.js";

const ACCUMULATORS: Record<string, string> = { $avg: "average", $min: "least", $max: "greatest" };

/** One definition, as people read it. */
export interface Term {
  /** Its own name first. */
  names: string[];
  kind: "metric" | "default" | "segment" | "field" | "collection" | "rule" | "calendar";
  meaning: string;
  /** How it is worked out. */
  workings: string;
}

/** The definitions that read nothing hidden. */
export function termsOf(database: Database, hide?: Hide): Promise<Term[]> {
  const { definitions } = database;
  const sight = new VisibleMetrics(database.reader(hide), definitions);
  return plainly(async () => {
    const metrics = await sight.offered();
    const datasets = await Promise.all(
      [...definitions.collections.keys()].map((name) => sight.outline(name)),
    );
    return [
      ...metrics.map(metricTerm),
      ...datasets.flatMap((dataset) => (dataset ? collectionTerms(dataset) : [])),
      ...definitions.rules.map((rule, at): Term => ({
        names: [`rule ${at + 1}`],
        kind: "rule",
        meaning: rule,
        workings: "",
      })),
      ...calendarTerms(definitions),
    ];
  });
}

function metricTerm(metric: Metric): Term {
  const { name, synonyms, description, dimensions } = metric;
  const parts =
    metric.kind !== "measure"
      ? [inputsOf(metric).join(" divided by ")]
      : [
          metric.distinct ? `Different values of ${metric.distinct}` : valueInWords(metric.value ?? {}),
          `in ${metric.collection}`,
          metric.unwind && `for each of its ${metric.unwind}`,
          metric.filter && `where ${JSON.stringify(metric.filter)}`,
          metric.time && `dated by ${metric.time}`,
          metric.active && `in force from ${metric.active.join(" until ")}`,
        ];
  return {
    names: [name, ...synonyms],
    kind: "metric",
    meaning: sentences(description, synonyms.length > 0 && `Also called ${synonyms.join(", ")}`),
    workings: sentences(
      parts.filter(Boolean).join(" "),
      dimensions.length > 0 && `By ${dimensions.join(", ")}`,
    ),
  };
}

function valueInWords(value: Document): string {
  const [operator = "", argument] = Object.entries(value)[0] ?? [];
  if (operator === "$count" || (operator === "$sum" && argument === 1)) return "A count";
  const subject = typeof argument === "string" ? argument.slice(1) : JSON.stringify(argument);
  return `The ${ACCUMULATORS[operator] ?? operator.slice(1)} of ${subject}`;
}

function collectionTerms({ name: collection, definition }: Dataset): Term[] {
  const { description, defaults, segments, fields } = definition;
  const terms: Term[] = [
    { names: [collection], kind: "collection", meaning: sentences(description), workings: "" },
    ...defaults
      .filter(({ isHidden }) => !isHidden)
      .map(({ name, description: words, filter }): Term => ({
        names: [name],
        kind: "default",
        meaning: sentences(words && `${collection}: ${words}`),
        workings: `Always applied to ${collection}: ${JSON.stringify(filter)}.`,
      })),
    ...segments.map(({ name, description: words, filter }): Term => ({
      names: [name],
      kind: "segment",
      meaning: sentences(words && `${collection}: ${words}`),
      workings: `${collection} where ${JSON.stringify(filter)}.`,
    })),
    ...[...fields].map(([path, field]) => fieldTerm(`${collection}.${path}`, field)),
  ];
  return terms.filter(({ meaning, workings }) => meaning || workings);
}

function fieldTerm(
  name: string,
  { description, values, reference, stored, expression }: FieldDefinition,
): Term {
  return {
    names: [name, ...(values?.values() ?? [])],
    kind: "field",
    meaning: sentences(
      description,
      values && [...values].map(([code, label]) => `${code} is ${label}`).join(", "),
    ),
    workings: sentences(
      reference &&
        `Refers to ${reference.collection}${reference.inherit ? ", and is left out along with them" : ""}`,
      stored && `A date, stored as ${storedText(stored)}`,
      expression !== undefined && `Worked out as ${JSON.stringify(expression)}`,
    ),
  };
}

function calendarTerms({ calendar: { yearStarts, weekStarts } }: Definitions): Term[] {
  if (yearStarts === 1 && weekStarts === 1) return [];
  const month = Info.months("long", { locale: "en" })[yearStarts - 1];
  const day = Info.weekdays("long", { locale: "en" })[weekStarts - 1];
  const meaning = `Years and quarters count from ${month}, and weeks start on ${day}.`;
  return [{ names: ["calendar"], kind: "calendar", meaning, workings: "" }];
}

function sentences(...texts: (string | false | undefined)[]): string {
  return texts.flatMap((text) => (text ? sentence(text) : [])).join(" ");
}
