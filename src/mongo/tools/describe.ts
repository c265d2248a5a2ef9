import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { shorten } from "../../base/text.js";
import { isToolError } from "../../base/tool-error.js";
import {
  definedType,
  describedAs,
  detailOf,
  entriesOf,
  type Entry,
  nameText,
  typeText,
} from "../catalog/briefing/field-text.js";
import { likelyReferences } from "../catalog/briefing/key-matches.js";
import { filtersOf, headOf, type ShownFilter } from "../catalog/briefing/schema-text.js";
import type { Dataset } from "../catalog/dataset.js";
import { type Index, indexText, visibleIndexes } from "../catalog/indexes.js";
import { within } from "../catalog/listing/background.js";
import type { References } from "../catalog/references/references.js";
import { serverCode, TIMED_OUT } from "../driver/failure.js";
import { type Running, runQuery } from "../run/run.js";
import { valueText } from "./result-text.js";

/** References are looked for among the collections that are sampled by then. */
const SURVEY_WAIT_MS = 2000;
const MAX_SURVEYED = 80;

interface DescribedField {
  path: string;
  /** A computed field has the one type "computed", and a defined one that the sample lacks has "unsampled". */
  types: string[];
  frequency: number;
  /** Its common values, its range or what it refers to. */
  detail?: string;
  description?: string;
  /** The collection that the definitions file says it refers to. */
  references?: string;
  /** Each stored code, as text, with its label. */
  labels?: [code: string, label: string][];
}

export interface Description {
  collection: string;
  description?: string;
  filters?: ShownFilter[];
  fields: DescribedField[];
  indexes: Index[];
  samples: Document[];
  /** Why fields or samples are missing, though it may well have documents. */
  failure?: "timeout" | "error";
}

export async function describeCollection(collection: string, reading: Running): Promise<Description> {
  const { reader } = reading;
  const dataset = await reader.dataset(collection, { fresh: true });
  const names = await reader.names();
  const [indexes, samples] = await Promise.all([
    visibleIndexes(reader, dataset),
    dataset.sampleFailure ? undefined : samplesOf(collection, reading),
    names.length <= MAX_SURVEYED && within(SURVEY_WAIT_MS, reader.survey(names)),
  ]);
  const references = await likelyReferences(reader);
  const { description } = dataset.definition;
  const filters = filtersOf(dataset);
  const failure = dataset.sampleFailure ?? (samples ? undefined : "timeout");
  return {
    collection,
    ...(description && { description }),
    ...(filters.length > 0 && { filters }),
    fields: entriesOf(dataset).map((entry) => describeField(dataset, entry, references)),
    indexes,
    samples: samples ?? [],
    ...(failure && { failure }),
  };
}

function describeField(dataset: Dataset, entry: Entry, references: References): DescribedField {
  const { path, field, defined } = entry;
  const days =
    field?.dates && [field.dates.first, field.dates.last].map((date) => date.toISOString().slice(0, 10));
  // The prompt's schema gives only the years, so that it stays the same from day to day.
  const undated = { ...entry, field: field && { ...field, dates: undefined } };
  const detail = [days?.join(" to "), detailOf(dataset, undated, references, 400)].filter(Boolean).join(" ");
  const type = definedType(entry);
  return {
    path,
    types: type ? [type] : (field?.types ?? []),
    frequency: type === "computed" ? 1 : (field?.frequency ?? 0),
    ...(detail && { detail }),
    ...(defined?.description && { description: defined.description }),
    ...(defined?.reference && { references: defined.reference.collection }),
    ...(defined?.values && { labels: [...defined.values] }),
  };
}

/** Undefined if the first rows are too costly to find. The collection is still worth describing. */
async function samplesOf(collection: string, reading: Running): Promise<Document[] | undefined> {
  const caps = { ...reading.caps, maxTimeMS: 5000, mayScan: true };
  try {
    const { rows } = await runQuery({ operation: "find", collection, limit: 3 }, { ...reading, caps });
    return rows.map((row) => trimmed(row) as Document);
  } catch (error) {
    if (isToolError(error) && serverCode(error.cause) === TIMED_OUT) return undefined;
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

export function descriptionText(described: Description, zone: string): string {
  const { collection, description, filters = [], fields, indexes, samples } = described;
  const lines = fields.map((field) => {
    const { path, types, frequency, detail } = field;
    const share =
      frequency > 0 && frequency < 1 && `in ${Math.min(99, Math.max(1, Math.round(frequency * 100)))}%`;
    const nullable = types.includes("Null") && types.length > 1 && "or null";
    return (
      [nameText(path), typeText(types), nullable, share, detail].filter(Boolean).join(" ") +
      describedAs(field.description)
    );
  });
  return [
    ...headOf(collection, description, filters),
    `Indexes: ${indexes.map(indexText).join(", ") || "none"}`,
    ...lines,
    samples.length > 0 ? "Samples, with long arrays and strings cut:" : whyNoSamples(described),
    ...samples.map((sample) => shorten(valueText(sample, zone, 1000), 1000)),
  ].join("\n");
}

export function whyNoSamples({ failure }: Description): string {
  if (failure === "timeout") return "Reading a sample timed out. It may well have documents.";
  return failure ? "A sample could not be read. It may well have documents." : "No documents were found.";
}
