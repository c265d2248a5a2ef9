import type { Document } from "mongodb";
import { isDocument } from "../base/documents.js";
import { unsafeOperatorIn } from "../base/operators.js";
import { didYouMean } from "../base/suggest.js";
import { quote } from "../base/text.js";
import type { DefinitionsFile, Mistake, WrittenField, WrittenMetric } from "./schema.js";
import { pathsInExpression, segmentsIn } from "./uses.js";

type At = Mistake["at"];
type Collection = NonNullable<NonNullable<DefinitionsFile["collections"]>[string]>;

const words = (text: string): string[] => text.split(" ").map((word) => `$${word}`);
const ACCUMULATORS = words("sum avg min max count median stdDevPop stdDevSamp");
const FILTER_OPERATORS = words(
  "and or nor not eq ne gt gte lt lte in nin all size exists type regex options mod elemMatch period segment comment " +
    "bitsAllSet bitsAnySet bitsAllClear bitsAnyClear",
);
/** What is inside these follows a grammar of its own, which the query path checks. */
const OPAQUE = words(
  "expr jsonSchema text geoWithin geoIntersects time date oid uuid numberLong numberInt numberDouble numberDecimal " +
    "regularExpression binary timestamp minKey maxKey ref id db",
);
/** How many definitions one may stand on when it is written out. Each use counts, since each is copied. */
const MAX_PARTS = 300;

/** What the file's shape cannot show: names that clash or lead nowhere, rings, and operators. */
export function* mistakesIn(file: DefinitionsFile): Generator<Mistake> {
  const owners = new Map<string, string>();
  const inherits = new Map<string, Link[]>();
  for (const [name, collection] of Object.entries(file.collections ?? {})) {
    if (!collection) continue;
    const at = ["collections", name];
    yield* collectionMistakes(collection, at);
    for (const key of Object.keys(collection.defaults ?? {})) {
      const owner = owners.get(key);
      if (owner !== undefined) {
        const message = `${owner} also has a default named ${quote(key)}. Rename one, since ignore_defaults goes by name.`;
        yield { at: [...at, "defaults", key], message };
      }
      owners.set(key, name);
    }
    inherits.set(
      name,
      Object.entries(collection.fields ?? {}).flatMap(([path, field]) => {
        const to = typeof field?.references === "object" ? field.references.collection : field?.references;
        return to && field?.inherit ? [{ to, at: [...at, "fields", path, "inherit"] }] : [];
      }),
    );
  }
  yield* ringIn(inherits, "references that inherit", "Remove inherit from one of them.");

  const ratios = new Map<string, Link[]>();
  for (const [name, metric] of Object.entries(file.metrics ?? {})) {
    yield* metricMistakes(name, metric, file);
    ratios.set(
      name,
      (metric.ratio ?? []).map((to) => ({ to, at: ["metrics", name, "ratio"] })),
    );
  }
  yield* ringIn(ratios, "ratios", "Give one of them a value of its own.");
}

function* collectionMistakes(collection: Collection, at: At): Generator<Mistake> {
  for (const kind of ["defaults", "segments"] as const) {
    for (const [name, { filter }] of Object.entries(collection[kind] ?? {})) {
      yield* filterMistakes(filter, collection, [...at, kind, name, "filter"]);
    }
  }
  const segments = Object.entries(collection.segments ?? {}).map(([name, { filter }]): [string, Link[]] => [
    name,
    segmentsIn(filter).map((to) => ({ to, at: [...at, "segments", name] })),
  ]);
  yield* ringIn(new Map(segments), "segments", "Write one of the filters out.");

  const aliases = new Set<string>();
  const computed = new Map<string, Link[]>();
  for (const [path, field] of Object.entries(collection.fields ?? {})) {
    if (!field) continue;
    const here = [...at, "fields", path];
    if (/(^|\.)(\$|\.|$)/.test(path)) yield { at: here, message: "Must be a field's path with no $." };
    yield* fieldMistakes(field, here);
    if (field.as && aliases.has(field.as)) {
      yield { at: [...here, "as"], message: `Two references are called ${quote(field.as)}. Rename one.` };
    }
    if (field.as) aliases.add(field.as);
    const reads = pathsInExpression(field.expression).flatMap((read) =>
      read.split(".").map((_name, last, names) => names.slice(0, last + 1).join(".")),
    );
    computed.set(
      path,
      reads
        .filter((to) => collection.fields?.[to]?.expression)
        .map((to) => ({ to, at: [...here, "expression"] })),
    );
  }
  yield* ringIn(computed, "expressions", "Give the computed field a name that its expression does not read.");
}

function* fieldMistakes(field: WrittenField, at: At): Generator<Mistake> {
  for (const key of ["as", "inherit"] as const) {
    if (field[key] && !field.references) {
      yield { at: [...at, key], message: `${key} needs references, as in "references: accounts".` };
    }
  }
  if (field.expression === null) {
    yield { at: [...at, "expression"], message: "Is empty. Write one, as in { $divide: [$cents, 100] }." };
  }
  yield* unsafeIn(field.expression, [...at, "expression"]);
  const labels = new Set<string>();
  for (const [code, label] of Object.entries(field.values ?? {})) {
    const folded = String(label).toLowerCase();
    if (labels.has(folded)) {
      const message = `The label ${quote(String(label))} is used twice. Rename one, and join the codes in a segment.`;
      yield { at: [...at, "values", code], message };
    }
    labels.add(folded);
  }
}

function* metricMistakes(name: string, metric: WrittenMetric, file: DefinitionsFile): Generator<Mistake> {
  const at = ["metrics", name];
  const metrics = file.metrics ?? {};
  const isMetric = (other: string): boolean => Object.hasOwn(metrics, other);
  if (/^\$|\.|^\s*$/.test(name)) yield { at, message: "A metric's name must have no $ or dot. Rename it." };
  if (
    name === "period" ||
    name === "_id" ||
    (name.endsWith("_before") && isMetric(name.slice(0, -"_before".length)))
  ) {
    yield { at, message: `Results already have a column named ${quote(name)}. Rename the metric.` };
  }
  const [kind, second] = (["value", "distinct", "ratio"] as const).filter((key) => metric[key]);
  if (!kind) yield { at, message: "Needs value, distinct or ratio, as in value: { $sum: 1 }." };
  if (second) yield { at: [...at, second], message: `Has both ${kind} and ${second}. Keep one.` };

  if (metric.ratio) {
    for (const key of ["collection", "filter", "unwind", "time", "active"] as const) {
      if (metric[key])
        yield { at: [...at, key], message: `A ratio takes no ${key}. Give it to its metrics.` };
    }
    for (const part of metric.ratio.filter((other) => !isMetric(other))) {
      const message = `No metric is named ${quote(part)}.${didYouMean(part, Object.keys(metrics))}`;
      yield { at: [...at, "ratio"], message };
    }
    return;
  }
  if (!metric.collection) yield { at, message: 'Needs a collection, as in "collection: orders".' };
  if (metric.time && metric.active) {
    yield { at: [...at, "active"], message: "Has both time and active. Keep one." };
  }
  yield* filterMistakes(metric.filter ?? {}, file.collections?.[metric.collection ?? ""], [...at, "filter"]);
  if (!metric.value) return;
  yield* unsafeIn(metric.value, [...at, "value"]);
  const [operator = "", another] = Object.keys(metric.value);
  if (another !== undefined || !ACCUMULATORS.includes(operator)) {
    const message = `Must be one of ${ACCUMULATORS.join(", ")}, alone.${didYouMean(operator, ACCUMULATORS)}`;
    yield { at: [...at, "value"], message };
  }
  const argument: unknown = metric.value[operator];
  if (typeof argument === "string" && !argument.startsWith("$")) {
    yield {
      at: [...at, "value"],
      message: `${quote(argument)} is only text. Write $${argument} for the field.`,
    };
  }
}

function* filterMistakes(
  filter: Document,
  collection: Collection | null | undefined,
  at: At,
): Generator<Mistake> {
  yield* unsafeIn(filter, at);
  yield* operatorMistakes(filter, collection?.segments ?? {}, at);
}

function* operatorMistakes(value: unknown, segments: object, at: At): Generator<Mistake> {
  if (typeof value !== "object" || value === null) return;
  for (const [key, item] of Object.entries(value)) {
    const here = [...at, key];
    if (OPAQUE.includes(key)) continue;
    if (key === "$segment" && !Object.hasOwn(segments, item)) {
      const message = `This collection has no segment ${JSON.stringify(item)}.${didYouMean(String(item), Object.keys(segments))}`;
      yield { at: here, message };
    } else if (key.startsWith("$") && !FILTER_OPERATORS.includes(key)) {
      const message = `${quote(key)} is not an operator of a filter.${didYouMean(key, [...FILTER_OPERATORS, ...OPAQUE])}`;
      yield { at: here, message };
    } else yield* operatorMistakes(item, segments, here);
  }
}

/** Goes down to the operator itself, so that the error has its line. */
function* unsafeIn(value: unknown, at: At): Generator<Mistake> {
  if (!isDocument(value) && !Array.isArray(value)) return;
  for (const [key, item] of Object.entries(value)) {
    const message = unsafeOperatorIn({ [key]: typeof item === "object" ? null : item });
    if (message) yield { at: [...at, key], message: `${message} Write it with MongoDB's own operators.` };
    else if (key !== "$literal") yield* unsafeIn(item, [...at, key]);
  }
}

interface Link {
  to: string;
  at: At;
}

function* ringIn(links: Map<string, Link[]>, kind: string, fix: string): Generator<Mistake> {
  const sizes = new Map<string, number>();
  function* walk(name: string, trail: string[]): Generator<Mistake> {
    let size = 1;
    for (const { to, at } of links.get(name) ?? []) {
      if (trail.includes(to)) {
        const ring = [...trail.slice(trail.indexOf(to)), to].join(" → ");
        yield { at, message: `A ring of ${kind}: ${ring}. ${fix}` };
      } else if (links.has(to) && !sizes.has(to) && trail.length <= MAX_PARTS)
        yield* walk(to, [...trail, to]);
      size += sizes.get(to) ?? 0;
      if (Math.max(size, trail.length) > MAX_PARTS) {
        yield { at, message: `It stands on more than ${MAX_PARTS} ${kind}. Simplify it.` };
      }
    }
    sizes.set(name, size);
  }
  for (const name of links.keys()) if (!sizes.has(name)) yield* walk(name, [name]);
}
