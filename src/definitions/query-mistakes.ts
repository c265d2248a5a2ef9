import type { Document } from "mongodb";
import { isDocument } from "../base/documents.js";
import { unsafeOperatorIn } from "../base/operators.js";
import { didYouMean } from "../base/suggest.js";
import { quote } from "../base/text.js";
import type { At, Mistake, WrittenCollection } from "./schema.js";

const words = (text: string): string[] => text.split(" ").map((word) => `$${word}`);
const ACCUMULATORS = words("sum avg min max count median stdDevPop stdDevSamp");
const FILTER_OPERATORS = words(
  "and or nor not eq ne gt gte lt lte in nin all size exists type regex options mod elemMatch period segment me comment " +
    "bitsAllSet bitsAnySet bitsAllClear bitsAnyClear",
);
/** What is inside these follows a grammar of its own, which the query path checks. */
const OPAQUE = words(
  "expr jsonSchema text geoWithin geoIntersects time date oid uuid numberLong numberInt numberDouble numberDecimal " +
    "regularExpression binary timestamp minKey maxKey ref id db",
);

export function* accumulatorMistakes(value: Document, at: At): Generator<Mistake> {
  yield* unsafeIn(value, at);
  const [operator = "", another] = Object.keys(value);
  if (another !== undefined || !ACCUMULATORS.includes(operator)) {
    const advice =
      operator === "$percentile"
        ? " Write percentile: { of: minutes, p: 90 } in place of value."
        : didYouMean(operator, ACCUMULATORS);
    yield { at, message: `Must be one of ${ACCUMULATORS.join(", ")}, alone.${advice}` };
  }
  const argument: unknown =
    operator === "$median" ? (value.$median?.input ?? value.$median) : value[operator];
  if (typeof argument === "string" && !argument.startsWith("$"))
    yield { at, message: `${quote(argument)} is only text. Write $${argument} for the field.` };
}

export function* filterMistakes(
  filter: Document,
  collection: WrittenCollection | null | undefined,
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
    } else if (key === "$me") {
      if (typeof item !== "string" || Object.keys(value).length > 1)
        yield { at: here, message: "Write $me alone, with an attribute's name, as in { $me: email }." };
    } else if (key.startsWith("$") && !FILTER_OPERATORS.includes(key)) {
      const message = `${quote(key)} is not an operator of a filter.${didYouMean(key, [...FILTER_OPERATORS, ...OPAQUE])}`;
      yield { at: here, message };
    } else yield* operatorMistakes(item, segments, here);
  }
}

/** Goes down to the operator itself, so that the error has its line. */
export function* unsafeIn(value: unknown, at: At): Generator<Mistake> {
  if (!isDocument(value) && !Array.isArray(value)) return;
  for (const [key, item] of Object.entries(value)) {
    const message = unsafeOperatorIn({ [key]: typeof item === "object" ? null : item });
    if (message) yield { at: [...at, key], message: `${message} Write it with MongoDB's own operators.` };
    else if (key !== "$literal") yield* unsafeIn(item, [...at, key]);
  }
}
