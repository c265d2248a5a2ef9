import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { shorten } from "../../base/text.js";
import { isToolError } from "../../tools/tool.js";
import { type Index, indexText, visibleIndexes } from "../catalog/indexes.js";
import { References } from "../catalog/references.js";
import { detailOf, nameText, typeText } from "../catalog/schema-text.js";
import { serverCode, TIMED_OUT } from "../driver/failure.js";
import { type Running, runQuery } from "../run/run.js";
import { valueText } from "./result-text.js";

export interface Description {
  collection: string;
  /** `detail` has a field's common values, its range or what it refers to. */
  fields: { path: string; types: string[]; frequency: number; detail?: string }[];
  indexes: Index[];
  samples: Document[];
}

export async function describeCollection(collection: string, reading: Running): Promise<Description> {
  const { catalog, visibility } = reading;
  const dataset = await catalog.dataset(collection, visibility, { fresh: true });
  const references = new References(await catalog.names(visibility));
  const [indexes, samples] = await Promise.all([
    visibleIndexes(catalog.reader, dataset),
    samplesOf(collection, reading),
  ]);
  const fields = dataset.fields.map(([path, field]) => {
    const target = references.targetOf(collection, path, field);
    const days =
      field.dates && [field.dates.first, field.dates.last].map((date) => date.toISOString().slice(0, 10));
    const detail = target ? `→${nameText(target)}` : (days?.join(" to ") ?? detailOf(field, 400));
    return { path, types: field.types, frequency: field.frequency, ...(detail && { detail }) };
  });
  return { collection, fields, indexes, samples };
}

async function samplesOf(collection: string, reading: Running): Promise<Document[]> {
  const caps = { ...reading.caps, maxTimeMS: 5000 };
  try {
    const { rows } = await runQuery({ operation: "find", collection, limit: 3 }, { ...reading, caps });
    return rows.map((row) => trimmed(row) as Document);
  } catch (error) {
    // A view that is slow to give its first row is still worth describing.
    if (isToolError(error) && serverCode(error.cause) === TIMED_OUT) return [];
    throw error;
  }
}

function trimmed(value: unknown): unknown {
  if (typeof value === "string") return shorten(value, 100);
  if (Array.isArray(value)) return value.slice(0, 3).map(trimmed);
  if (!isDocument(value)) return value;
  return Object.fromEntries(
    Object.entries(value)
      .slice(0, 60)
      .map(([key, item]) => [key, trimmed(item)]),
  );
}

export function descriptionText({ collection, fields, indexes, samples }: Description, zone: string): string {
  const lines = fields.map(({ path, types, frequency, detail }) => {
    const share = frequency < 1 && `in ${Math.min(99, Math.max(1, Math.round(frequency * 100)))}%`;
    return [
      nameText(path),
      typeText(types),
      types.includes("Null") && types.length > 1 && "or null",
      share,
      detail,
    ]
      .filter(Boolean)
      .join(" ");
  });
  return [
    `## ${nameText(collection)}`,
    `Indexes: ${indexes.map(indexText).join(", ") || "none"}`,
    ...lines,
    samples.length > 0 ? "Samples, with long arrays and strings cut:" : "No documents were found.",
    ...samples.map((sample) => shorten(valueText(sample, zone, 1000), 1000)),
  ].join("\n");
}
