import { messageOf } from "../base/errors.js";
import { segmentsIn } from "../base/paths.js";
import { didYouMean } from "../base/suggest.js";
import { lastNameOf, quote } from "../base/text.js";
import { inputMistakes } from "./input-mistakes.js";
import { hasPart, inputsOf, type Metric, partsOf, splitFigure, TARGET_PARTS } from "./metric.js";
import { accumulatorMistakes, filterMistakes } from "./query-mistakes.js";
import { type Link, ringIn } from "./rings.js";
import type { At, DefinitionsFile, Mistake, WrittenCollection, WrittenMetric } from "./schema.js";
import { metricOf } from "./written-metric.js";

type Key = keyof WrittenMetric;
type Metrics = Map<string, Metric>;

const OF_DOCUMENTS: Key[] = ["collection", "filter", "unwind", "time", "active", "snapshot"];
const OF_A_VARIANT: Key[] = ["filter", "offset", "window", "at"];
/** The key that gives a metric its kind, and the keys that may stand beside it. */
const KINDS = new Map<Key, Key[]>([
  ["value", OF_DOCUMENTS],
  ["distinct", OF_DOCUMENTS],
  ["percentile", OF_DOCUMENTS],
  ["ratio", []],
  ["formula", []],
  ["metric", OF_A_VARIANT],
  ["funnel", []],
  ["retention", []],
  ["movements", []],
]);

const kindsIn = (written: WrittenMetric): Key[] => [...KINDS.keys()].filter((key) => written[key]);

/** Each round relies on the one before having found nothing, so read only the first mistake. */
export function* metricsMistakes(file: DefinitionsFile): Generator<Mistake> {
  const metrics: Metrics = new Map();
  const links = new Map<string, Link[]>();
  for (const [name, written] of Object.entries(file.metrics ?? {})) {
    yield* ownMistakes(name, written, file);
    const at = ["metrics", name, ...kindsIn(written)];
    try {
      const metric = metricOf(written, name);
      const target = metric.target ? [{ to: metric.target.metric, at: ["metrics", name, "target"] }] : [];
      metrics.set(name, metric);
      links.set(name, [...inputsOf(metric).map((to) => ({ to, at })), ...target]);
    } catch (error) {
      yield { at, message: messageOf(error) };
    }
  }

  const owners = [...links].map(([name, all]): [string, Link[]] => [
    name,
    all.map(({ to, at }) => ({ to: splitFigure(to)[0], at })),
  ]);
  for (const { to, at } of owners.flatMap(([, all]) => all)) yield* unknownFigure(to, metrics, at);
  yield* ringIn(new Map(owners), "metrics", "Give one of them a value of its own.");
  for (const { to, at } of [...links.values()].flat()) yield* unknownFigure(to, metrics, at);
  for (const [at, name] of (file.scorecard ?? []).entries())
    yield* unknownFigure(name, metrics, ["scorecard", at]);
  for (const metric of metrics.values()) yield* inputMistakes(metric, metrics, file);
}

function* unknownFigure(figure: string, metrics: Metrics, at: At): Generator<Mistake> {
  const [name, part] = splitFigure(figure);
  const metric = metrics.get(name);
  if (!metric) {
    yield { at, message: `No metric is named ${quote(name)}.${didYouMean(name, [...metrics.keys()])}` };
  } else if (part !== undefined && !hasPart(metric, part, metrics)) {
    const parts = [...partsOf(metric, metrics), ...(metric.target ? TARGET_PARTS : [])];
    const all = parts.length > 0 ? ` It has: ${parts.join(", ")}.` : " It has no parts.";
    yield { at, message: `${name} has no part ${quote(part)}.${didYouMean(part, parts) || all}` };
  }
}

function* ownMistakes(name: string, written: WrittenMetric, file: DefinitionsFile): Generator<Mistake> {
  const at = ["metrics", name];
  if (/^\$|\.|^\s*$/.test(name)) yield { at, message: "A metric's name must have no $ or dot. Rename it." };
  const isEarlier = name.endsWith("_before") && Object.hasOwn(file.metrics ?? {}, name.slice(0, -7));
  if (name === "period" || name === "_id" || isEarlier)
    yield { at, message: `Results already have a column named ${quote(name)}. Rename the metric.` };

  const [kind, second] = kindsIn(written);
  if (!kind) {
    yield { at, message: `Needs one of ${[...KINDS.keys()].join(", ")}, as in value: { $sum: 1 }.` };
    return;
  }
  if (second) yield { at: [...at, second], message: `Has both ${kind} and ${second}. Keep one.` };
  const allowed = KINDS.get(kind) ?? [];
  for (const key of [...OF_DOCUMENTS, ...OF_A_VARIANT]) {
    if (!written[key] || allowed.includes(key)) continue;
    const fix = OF_DOCUMENTS.includes(key)
      ? "Give it to its metrics."
      : `Write another metric for that, as in { metric: ${name}, ${key}: ${written[key] as string} }.`;
    yield { at: [...at, key], message: `A ${kind} takes no ${key}. ${fix}` };
  }
  if (written.window && written.at) yield { at: [...at, "at"], message: "Has both window and at. Keep one." };
  if (kind === "metric")
    yield* filterMistakes(written.filter ?? {}, { segments: segmentsNamedIn(written.filter, file) }, [
      ...at,
      "filter",
    ]);
  if (allowed !== OF_DOCUMENTS) return;

  if (!written.collection) yield { at, message: 'Needs a collection, as in "collection: orders".' };
  const [dating, another] = (["time", "active", "snapshot"] as const).filter((key) => written[key]);
  if (another) yield { at: [...at, another], message: `Has both ${dating} and ${another}. Keep one.` };
  yield* filterMistakes(written.filter ?? {}, file.collections?.[written.collection ?? ""], [
    ...at,
    "filter",
  ]);
  if (written.value) yield* accumulatorMistakes(written.value, [...at, "value"]);
}

/** A variant's filter may name a segment of any collection that its metric reaches, as in `account.large`. */
function segmentsNamedIn(
  filter: WrittenMetric["filter"],
  { collections }: DefinitionsFile,
): WrittenCollection["segments"] {
  const all = Object.assign({}, ...Object.values(collections ?? {}).map((each) => each?.segments));
  const reached = segmentsIn(filter ?? {}).filter((name) => Object.hasOwn(all, lastNameOf(name)));
  return { ...all, ...Object.fromEntries(reached.map((name) => [name, all[lastNameOf(name)]])) };
}
