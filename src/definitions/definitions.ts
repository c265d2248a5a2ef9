import type { Document } from "mongodb";
import type { StoredTime } from "../time/stored.js";
import { ORDINARY_CALENDAR, type TeamCalendar } from "../time/units.js";
import type { Metric } from "./metric.js";

/** A team's definitions file, checked. Filters and expressions are plain JSON, as `run_mql` takes them. */
export interface Definitions {
  calendar: TeamCalendar;
  rules: string[];
  /** The names of the metrics that say how the company is doing. */
  scorecard: string[];
  /** Spellings that are meant, so that they are never taken for a slip. */
  confirmed: string[];
  /** By the name that tools use, such as `billing.invoices`. */
  collections: Map<string, CollectionDefinition>;
  metrics: Map<string, Metric>;
}

export interface CollectionDefinition {
  description?: string;
  synonyms?: string[];
  /** The field that holds what people call one of its documents. */
  label?: string;
  /** The address of a document's page, with paths in braces. */
  link?: string;
  defaults: NamedFilter[];
  segments: NamedFilter[];
  /** By dotted path. */
  fields: Map<string, FieldDefinition>;
}

export interface NamedFilter {
  name: string;
  description?: string;
  filter: Document;
}

export interface FieldDefinition {
  description?: string;
  synonyms?: string[];
  /** Each stored code, as text, with its label. */
  values?: Map<string, string>;
  reference?: Reference;
  stored?: StoredTime;
  /** The currency that the amount is always in, whatever else its document says. */
  currency?: string;
  /** Makes it a computed field. */
  expression?: unknown;
  /** Makes it a computed field, from the documents that refer to this one. */
  rollup?: Rollup;
  /** A field of another collection that is the same dimension. */
  sameAs?: { collection: string; field: string };
  /** A currency code, "percent", "integer", "id", or the unit of a duration. */
  format?: string;
}

export interface Rollup {
  from: string;
  /** The field of `from` that refers to this collection. */
  via: string;
  filter?: Document;
  /** One accumulator. */
  value: Document;
}

export interface Reference {
  collection: string;
  field: string;
  /** What a metric's dimensions and filters call the other side. */
  as?: string;
  /** Whether a document is left out along with the one that it refers to. */
  inherit: boolean;
  /** Of the documents with the key, only the last whose `from` is not after this side's `at`, and before its `until`. */
  asOf?: { at: string; from: string; until?: string };
}

export const NO_DEFINITIONS: Definitions = {
  calendar: ORDINARY_CALENDAR,
  rules: [],
  scorecard: [],
  confirmed: [],
  collections: new Map(),
  metrics: new Map(),
};

/** Where a path such as `account.region` would lead in a metric. Any other filter reads it as a field of its own. */
export function acrossReference(
  { collections, confirmed }: Definitions,
  collection: string,
  path: string,
): string | undefined {
  for (const [key, { reference }] of collections.get(collection)?.fields ?? []) {
    const alias = `${reference?.as ?? key}.`;
    if (reference && !reference.asOf && path.startsWith(alias) && !confirmed.includes(path))
      return `${reference.collection}.${path.slice(alias.length)}`;
  }
  return undefined;
}

export const ONLY_METRICS_FOLLOW =
  "Only a metric can follow a reference, so put the condition on the collection that is referred to";
