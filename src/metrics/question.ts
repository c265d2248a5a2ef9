import { DateTime } from "luxon";
import { capitalised, lastNameOf } from "../base/text.js";
import type { Definitions } from "../definitions/definitions.js";
import type { Metric } from "../definitions/metric.js";
import type { Database } from "../mongo/database.js";
import { parsePeriod, type Period } from "../time/period.js";
import { type Grain, GRAINS } from "../time/units.js";
import type { Hide } from "../tools/context.js";
import type { MetricsInput } from "./input.js";
import { dimensionInWords, inWords, isDated } from "./measures.js";
import { offeredMetrics } from "./offered.js";

const MAX_LENGTH = 300;
const OPENING = /^what(?: is| was| were| are|['’]s) (?:(?:our|the) )?/;
const SAMPLE_QUESTIONS = 3;

interface Reading {
  metric: Metric;
  by?: string;
  grain?: Grain;
  period?: Period;
}

/** The `query_metrics` input that a whole message stands for, if it names a metric in exactly one way. */
export async function matchMetricQuestion(
  database: Database,
  question: string,
  hide?: Hide,
): Promise<MetricsInput | undefined> {
  if (database.definitions.metrics.size === 0 || question.length > MAX_LENGTH) return undefined;
  const now = DateTime.now().setZone(database.timeZone);
  return readQuestion(question, await offeredMetrics(database, hide), database.definitions, now);
}

export function readQuestion(
  question: string,
  metrics: Metric[],
  definitions: Definitions,
  now: DateTime,
): MetricsInput | undefined {
  const text = question
    .normalize("NFC")
    .toLowerCase()
    .replaceAll(/\s+/g, " ")
    .replace(/[ ?.!]+$/, "")
    .trim();
  const readings = new Map<string, Reading>();
  // A metric's own name may start with "the" or "our".
  for (const body of new Set([
    text,
    text.replace(OPENING, ""),
    text.replace(/^what (is|was|were|are) /, ""),
  ])) {
    for (const [subject, period] of splitsOf(body, (words) =>
      parsePeriod(words, now, definitions.calendar),
    )) {
      for (const reading of metrics.flatMap((metric) => readingsOf(spaced(subject), metric))) {
        const { metric, by, grain } = reading;
        readings.set(JSON.stringify([metric.name, by, grain, period?.name]), { ...reading, period });
      }
    }
  }
  const [only, another] = readings.values();
  if (!only || another) return undefined;
  // A period that has not begun would read as a fall to zero.
  if (only.period && +only.period.start > +now) return undefined;
  if ((only.period ?? only.grain) && !isDated(only.metric, definitions)) return undefined;
  return inputOf(only);
}

/** Each way to read the end of the text as a period, and the way that reads none. */
function splitsOf(
  text: string,
  periodOf: (words: string) => Period | undefined,
): [subject: string, period?: Period][] {
  const words = text.split(" ");
  const dated = words.flatMap((_word, at): [string, Period][] => {
    const period = periodOf(
      words
        .slice(at)
        .join(" ")
        .replace(/^(in|for) /, ""),
    );
    return period ? [[words.slice(0, at).join(" "), period]] : [];
  });
  return [[text], ...dated];
}

function readingsOf(subject: string, metric: Metric): Reading[] {
  return [metric.name, ...metric.synonyms].flatMap(spellingsOf).flatMap((name): Reading[] => {
    if (subject === name) return [{ metric }];
    if (!subject.startsWith(`${name} by `)) return [];
    const wanted = subject.slice(`${name} by `.length);
    const dimensions = metric.dimensions.filter((path) =>
      [path, lastNameOf(path)].flatMap(spellingsOf).includes(wanted),
    );
    return [
      ...GRAINS.filter((grain) => grain === wanted).map((grain) => ({ metric, grain })),
      ...dimensions.map((by) => ({ metric, by })),
    ];
  });
}

/** As it is written, and as separate words. */
function spellingsOf(name: string): string[] {
  return [name, inWords(name)].map((spelling) => spaced(spelling.normalize("NFC").toLowerCase()));
}

function spaced(text: string): string {
  return text.replaceAll(/[\s_.]+/g, " ").trim();
}

function inputOf({ metric: { name, dimensions }, by, grain, period }: Reading): MetricsInput {
  const split = grain ?? (by && dimensionInWords(by, dimensions));
  const when = period && (period.isRelative ? period.name : `in ${period.name}`);
  // A series shows its own change from one period to the next.
  const compares = period !== undefined && !grain;
  const show: MetricsInput["show"] = {
    title: [capitalised(inWords(name)), split && `by ${split}`, when].filter(Boolean).join(" "),
  };
  if (grain) show.chart = { kind: "line", x: "period", y: [name] };
  if (by) show.chart = { kind: "bar", x: by, y: compares ? [name, `${name}_before`] : [name] };
  return {
    metrics: [name],
    ...(period && { period: period.name }),
    ...(grain && { grain }),
    ...(by && { by: [by] }),
    ...(compares && { compare: "previous" }),
    show,
  };
}

/** A few questions that are answered with no model, for people to try. */
export async function sampleMetricQuestions(database: Database, hide?: Hide): Promise<string[]> {
  const { definitions } = database;
  const metrics = await offeredMetrics(database, hide);
  const questions = metrics.flatMap((metric, at) => {
    const name = inWords(metric.name);
    const [dimension] = metric.dimensions;
    const splits = dimension ? [dimensionInWords(dimension, metric.dimensions)] : [];
    const subjects = [...splits.map((split) => `${name} by ${split}`), name].map(capitalised);
    const candidates = isDated(metric, definitions)
      ? at % 2 === 0
        ? subjects.map((subject) => `${subject} last month`)
        : [`${capitalised(name)} by month`]
      : subjects;
    return candidates.find((question) => readQuestion(question, metrics, definitions, DateTime.now())) ?? [];
  });
  return questions.slice(0, SAMPLE_QUESTIONS);
}
