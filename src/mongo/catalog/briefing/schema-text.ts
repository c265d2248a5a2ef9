import type { Document } from "mongodb";
import { clip, parentOf } from "../../../base/text.js";
import type { Dataset } from "../dataset.js";
import type { References } from "../references/references.js";
import {
  definedType,
  describedAs,
  detailOf,
  entriesOf,
  type Entry,
  nameText,
  typeText,
} from "./field-text.js";

export const LEGEND = "[] marks an array, ? a field often absent or null, → a likely reference.";
export const DEFINITIONS_LEGEND =
  'Defaults are applied for you wherever a collection is read; "ignore_defaults":["name"] lifts one. {"$segment":"name"} is a filter. Computed fields work like stored ones. Filter on a code:label field by either.';

/**
 * No count, clock or random example goes in, so that the text is the same after a refresh.
 * Schemas that are shown together share `lists`, so that each long list of values is written once.
 */
export function schemaText(
  dataset: Dataset,
  references: References,
  budget: number,
  lists?: Map<string, string>,
): string {
  const entries = entriesOf(dataset);
  const frequencies = new Map(dataset.fields.map(([path, { frequency }]) => [path, frequency]));
  const typeOf = (entry: Entry): string => {
    const { types = [], frequency = 0 } = entry.field ?? {};
    const parent = frequencies.get(parentOf(entry.path)) ?? 1;
    return definedType(entry) ?? typeText(types) + (frequency < parent || types.includes("Null") ? "?" : "");
  };
  const write = (valueRoom: number): string[] =>
    entries.map((entry) => {
      const detail = detailOf(dataset, entry, references, valueRoom);
      const parts = [
        nameText(entry.path),
        typeOf(entry),
        entry.defined ? detail : once(detail, `${dataset.name}.${entry.path}`, lists),
      ];
      return parts.filter(Boolean).join(" ") + describedAs(entry.defined?.description);
    });
  const head = headOf(dataset.name, dataset.definition.description, filtersOf(dataset));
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

/** `lists` has the field under which each list of values was first written. */
function once(detail: string, field: string, lists: Map<string, string> | undefined): string {
  if (!lists || !detail.startsWith("= ") || detail.includes("…")) return detail;
  const first = lists.get(detail);
  if (!first) lists.set(detail, field);
  const pointer = first && `with the values of ${nameText(first)}`;
  return pointer && pointer.length < detail.length / 2 ? pointer : detail;
}

export interface ShownFilter {
  kind: "default" | "segment";
  name: string;
  description?: string;
  /** Left out, with the description, of a default that reads something hidden. */
  filter?: Document;
}

export function filtersOf({ definition: { defaults, segments } }: Dataset): ShownFilter[] {
  return [
    ...defaults.map(({ isHidden, ...each }): ShownFilter => ({
      kind: "default",
      ...(isHidden ? { name: each.name } : each),
    })),
    ...segments.map((each): ShownFilter => ({ kind: "segment", ...each })),
  ];
}

export function headOf(name: string, description: string | undefined, filters: ShownFilter[]): string[] {
  const lines = filters.map((each) => {
    const filter = each.filter ? clip(JSON.stringify(each.filter), 200) : "cannot be lifted here";
    return `(${each.kind} ${nameText(each.name)}) ${filter}${describedAs(each.description)}`;
  });
  return [`## ${nameText(name)}${describedAs(description)}`, ...lines];
}

function whyNoFields(failure: Dataset["sampleFailure"]): string {
  if (failure === "timeout") return "sampling timed out, so its fields are unknown";
  return failure ? "it could not be sampled, so its fields are unknown" : "no fields found";
}
