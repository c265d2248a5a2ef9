import { isWithin } from "../../../base/paths.js";
import { parentOf } from "../../../base/text.js";
import type { Warning } from "../../../results/table.js";
import { ANY_KEY, type Field } from "../../catalog/schema.js";
import { isNumeric } from "../../language/values.js";
import type { Account } from "../../lineage/account.js";
import { fieldBeside, pathTo, type Sampled, storedBehind } from "../../lineage/origin.js";
import { nameOf, type TracedStage } from "../../lineage/shape.js";
import { type Evidence, isUnrefuted, otherConditions, warnOfEach, wordsOf } from "./check.js";

/** Words that are one another's usual replacements in the name of a field. */
const SYNONYMS = [
  ["amount", "total", "sum", "price", "value", "revenue", "amt"],
  ["status", "state", "stage"],
  ["qty", "quantity", "count", "units"],
  ["created", "date", "timestamp", "ts", "time"],
  ["user", "customer", "client", "account"],
  ["type", "kind", "category"],
];
/** Words that say how a value is kept, and not what it is. */
const FORM_WORDS = new Set([
  "id",
  "at",
  "on",
  "in",
  "is",
  "cents",
  "minor",
  "ms",
  "str",
  "text",
  "old",
  "new",
  "legacy",
  "v",
]);
/** Together, the two fields must be in nearly every document. */
const LEAST_COVERAGE = 0.9;

/** A field that some documents keep under another name, which the query does not read. */
export function twoShapes(evidence: Evidence): Promise<Warning[]> {
  const { account, prepared } = evidence;
  const read = new Set([...prepared.findings.reads].map(nameOf));
  return warnOfEach(usesIn(account), async ({ place, step }) => {
    const path = otherNameOf(place);
    const other = path ? fieldBeside(place, path) : undefined;
    if (!other || read.has(nameOf(other))) return undefined;
    // The rest of the query may keep to documents of one shape.
    const [ours, theirs] = [place, other].map((field) => pathTo(field, step.input));
    const stages = [{ $match: { $and: [otherConditions(step, ours), { [theirs ?? ""]: { $ne: null } }] } }];
    if (theirs && !(await isUnrefuted(evidence, step, stages))) return undefined;
    const values = other.field?.isCategory
      ? ` (${other.field.values
          .slice(0, 8)
          .map((text) => JSON.stringify(text))
          .join(", ")})`
      : "";
    return {
      code: "two-shapes",
      subject: nameOf(place),
      forModel: `Documents of ${place.dataset.name} that lack ${place.path} have ${other.path}${values} instead, which the query does not read. Read both, with $or or $ifNull, if they mean the same.`,
      forReader: `Some records of ${place.dataset.name} have ${other.path} in place of ${place.path}, and the query did not read it.`,
    };
  });
}

/** The stored fields that only some documents have, and that decide which documents count or what a figure is. */
function usesIn({
  conditions,
  groupings,
  operations,
  orderings,
}: Account): { place: Sampled; step: TracedStage }[] {
  const uses = [
    ...conditions.flatMap(({ subject, literal, step }) =>
      literal.value === null ? [] : { shape: subject, step },
    ),
    ...groupings.map(({ parts, step }) => ({ shape: [...parts.values()].flat(), step })),
    ...operations.flatMap(({ isAccumulator, operands, step }) =>
      isAccumulator ? { shape: operands.flat(), step } : [],
    ),
    ...orderings.map(({ keys, step }) => ({ shape: keys.flatMap(({ shape }) => shape), step })),
  ];
  const firstUses = new Map<string, { place: Sampled; step: TracedStage }>();
  for (const { shape, step } of uses) {
    for (const place of storedBehind(shape))
      if (place.field?.mayBeMissing && !firstUses.has(nameOf(place)))
        firstUses.set(nameOf(place), { place: place as Sampled, step });
  }
  return [...firstUses.values()];
}

function otherNameOf({ dataset, path, field }: Sampled): string | undefined {
  const rivals = dataset.fields.filter(
    ([name, other]) =>
      other.holders !== 0n &&
      (other.holders & field.holders) === 0n &&
      other.frequency + field.frequency >= LEAST_COVERAGE &&
      !name.includes(ANY_KEY) &&
      !isWithin(name, path) &&
      kindOf(other) === kindOf(field),
  );
  const folded = new Set(field.values.map((text) => text.toLowerCase()));
  const [name] =
    rivals.find(
      ([, other]) => field.isCategory && other.values.some((text) => folded.has(text.toLowerCase())),
    ) ??
    rivals.find(([other]) => areKin(path, other)) ??
    // After a rename, the old name stops where the new one starts.
    (rivals.length === 1
      ? rivals.find(
          ([other, { holders }]) =>
            parentOf(other) === parentOf(path) && isHandover(field.holders, holders, dataset.fields),
        )
      : undefined) ??
    [];
  return name;
}

function kindOf({ types, isNumberText, dateText }: Field): string {
  if (types.some(isNumeric) || isNumberText) return "Number";
  return dateText ? "Date" : types.filter((type) => type !== "Null").join();
}

function areKin(a: string, b: string): boolean {
  const [ours = "", theirs] = [a, b].map((path) =>
    wordsOf(path)
      .filter((word) => !FORM_WORDS.has(word))
      .map((word) => SYNONYMS.find((words) => words.includes(word))?.[0] ?? word)
      .filter((word, at, words) => words.indexOf(word) === at)
      .join(),
  );
  return ours !== "" && ours === theirs;
}

/** Whether all of one field's documents come before all of the other's, and no other field is confined to either lot. */
function isHandover(a: bigint, b: bigint, fields: [string, Field][]): boolean {
  const [early, late] = a < b ? [a, b] : [b, a];
  const isAlone = fields.filter(([, { holders }]) => holders === a || holders === b).length === 2;
  return isAlone && early < (late & -late) && early > 1n;
}
