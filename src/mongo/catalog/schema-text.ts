import { clip } from "../../base/text.js";
import type { NamedFilter } from "../../definitions/definitions.js";
import type { Dataset } from "./dataset.js";
import {
  definedType,
  describedAs,
  detailOf,
  entriesOf,
  type Entry,
  nameText,
  typeText,
} from "./field-text.js";
import type { References } from "./references.js";

export const LEGEND =
  "Each line is a path and its type. [] marks an array, ? a field that is often absent or null, → the collection it likely refers to, (flag) one that may mark documents to leave out.";
export const DEFINITIONS_LEGEND =
  'Defaults are applied for you wherever a collection is read; "ignore_defaults":["name"] lifts one. {"$segment":"name"} is a filter. Computed fields work like stored ones. Filter on a code:label field by either.';

/** No count, clock or random example goes in, so that the text is the same after a refresh. */
export function schemaText(dataset: Dataset, references: References, budget: number): string {
  const entries = entriesOf(dataset);
  const frequencies = new Map(dataset.fields.map(([path, { frequency }]) => [path, frequency]));
  const typeOf = (entry: Entry): string => {
    const { types = [], frequency = 0 } = entry.field ?? {};
    const parent = frequencies.get(entry.path.slice(0, Math.max(0, entry.path.lastIndexOf(".")))) ?? 1;
    return definedType(entry) ?? typeText(types) + (frequency < parent || types.includes("Null") ? "?" : "");
  };
  const write = (valueRoom: number): string[] =>
    entries.map((entry) => {
      const parts = [nameText(entry.path), typeOf(entry), detailOf(dataset, entry, references, valueRoom)];
      return parts.filter(Boolean).join(" ") + describedAs(entry.defined?.description);
    });
  const head = headOf(dataset);
  if (dataset.fields.length === 0) head.push(`(${whyNoFields(dataset.sampleFailure)})`);
  for (const valueRoom of [300, 80]) {
    const lines = write(valueRoom);
    if (lines.join("\n").length <= budget) return [...head, ...lines].join("\n");
  }

  // The defined paths stay, and then the shallowest and commonest.
  const lines = write(0);
  const ranks = entries.map(({ path, field, defined }) =>
    defined ? -2 : path.split(".").length - (field?.frequency ?? 0) * 2,
  );
  let length = 0;
  const kept = new Set(
    [...lines.keys()]
      .sort((a, b) => (ranks[a] ?? 0) - (ranks[b] ?? 0))
      .filter((at) => (length += (lines[at]?.length ?? 0) + 1) <= budget),
  );
  const more = kept.size < lines.length ? ["(more paths: describe_collection)"] : [];
  return [...head, ...lines.filter((_line, at) => kept.has(at)), ...more].join("\n");
}

/** Its name and description, and a line for each default and segment. */
export function headOf({ name, definition: { description, defaults, segments } }: Dataset): string[] {
  const line = (kind: string, each: NamedFilter): string =>
    `${kind} ${nameText(each.name)}: ${clip(JSON.stringify(each.filter), 200)}${describedAs(each.description)}`;
  return [
    `## ${nameText(name)}${describedAs(description)}`,
    ...defaults.map((each) => (each.isHidden ? `Default ${nameText(each.name)}: cannot be lifted here` : line("Default", each))),
    ...segments.map((each) => line("Segment", each)),
  ];
}

export function whyNoFields(failure: Dataset["sampleFailure"]): string {
  if (failure === "timeout") return "sampling timed out, so its fields are unknown";
  return failure ? "it could not be sampled, so its fields are unknown" : "no fields found";
}
