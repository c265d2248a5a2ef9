import type { Dataset } from "./dataset.js";
import type { References } from "./references.js";
import type { Field } from "./schema.js";

export const LEGEND =
  "Each line is a path and its type. [] marks an array, ? a field that is often absent or null, → the collection it likely refers to.";

/** No count, clock or random example goes in, so that the text is the same after a refresh. */
export function schemaText(dataset: Dataset, references: References, budget: number): string {
  const frequencies = new Map(dataset.fields.map(([path, { frequency }]) => [path, frequency]));
  const write = (valueRoom: number): string[] =>
    dataset.fields.map(([path, field]) => {
      const parent = frequencies.get(path.slice(0, Math.max(0, path.lastIndexOf(".")))) ?? 1;
      const isOptional = field.frequency < parent || field.types.includes("Null");
      const target = references.targetOf(dataset.name, path, field);
      const detail = target ? `→${nameText(target)}` : detailOf(field, valueRoom);
      return `${nameText(path)} ${typeText(field.types)}${isOptional ? "?" : ""}${detail && ` ${detail}`}`;
    });
  const heading = `## ${nameText(dataset.name)}`;
  const lines =
    [300, 80, 0].map(write).find((some, at) => at === 2 || some.join("\n").length <= budget) ?? [];
  if (lines.length === 0) return `${heading}\n(no fields found)`;
  if (lines.join("\n").length <= budget) return [heading, ...lines].join("\n");

  // The shallowest and commonest paths stay.
  const rank = (at: number): number => {
    const [path, field] = dataset.fields[at] as [string, Field];
    return path.split(".").length - field.frequency * 2;
  };
  let length = 0;
  const kept = new Set(
    [...lines.keys()]
      .sort((a, b) => rank(a) - rank(b))
      .filter((at) => (length += (lines[at]?.length ?? 0) + 1) <= budget),
  );
  return [heading, ...lines.filter((_line, at) => kept.has(at)), "(more paths: describe_collection)"].join(
    "\n",
  );
}

export function typeText(types: string[]): string {
  const plain = types.filter((type) => type !== "Array" && type !== "Null").join("|");
  return types.includes("Array") ? `[${plain}]` : plain || "Null";
}

/** A name is data too, and must not pass for a line of the prompt. */
export function nameText(name: string): string {
  return /^[^\s\p{C}"#]{1,200}$/u.test(name) ? name : JSON.stringify(name.slice(0, 200)).toWellFormed();
}

export function detailOf({ values, isCategory, dateText, isNumberText, dates }: Field, room: number): string {
  if (dates && room > 0)
    return [...new Set([dates.first, dates.last].map((date) => date.getUTCFullYear()))].join("-");
  if (dateText) return `like ${dateText.replaceAll(/\d/g, "9")}`;
  if (!isCategory || room === 0) return isNumberText ? "of digits" : "";
  let length = 0;
  const written = values
    .toSorted()
    .map((value) =>
      /^[\p{L}\p{N}_][\p{L}\p{N}_ .&/+'-]*(?<! )$/u.test(value) ? value : JSON.stringify(value),
    );
  const kept = written.filter((value) => (length += value.length + 1) <= room);
  return `= ${[...kept, ...(kept.length < written.length ? ["…"] : [])].join("|")}`;
}
