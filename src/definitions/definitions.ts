import type { Document } from "mongodb";

/** A team's definitions file, checked. Filters and expressions are plain JSON, as `run_mql` takes them. */
export interface Definitions {
  calendar: TeamCalendar;
  rules: string[];
  /** By the name that tools use, such as `billing.invoices`. */
  collections: Map<string, CollectionDefinition>;
  metrics: Map<string, Metric>;
}

export interface TeamCalendar {
  /** The month, from 1 for January. */
  yearStarts: number;
  /** The day, from 1 for Monday to 7 for Sunday. */
  weekStarts: number;
}

export interface CollectionDefinition {
  description?: string;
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
  /** Each stored code, as text, with its label. */
  values?: Map<string, string>;
  reference?: Reference;
  stored?: "unix_seconds" | "unix_ms" | "utc_day";
  /** Makes it a computed field. */
  expression?: unknown;
  /** A currency code, "percent", "integer" or "id". */
  format?: string;
}

export interface Reference {
  collection: string;
  field: string;
  /** What a metric's dimensions and filters call the other side. */
  as?: string;
  /** Whether a document is left out along with the one that it refers to. */
  inherit: boolean;
}

interface Named {
  name: string;
  description?: string;
  synonyms: string[];
  format?: string;
  dimensions: string[];
}

/** Has either `value` or `distinct`, and at most one of `time` and `active`. */
export interface Measure extends Named {
  collection: string;
  filter?: Document;
  unwind?: string;
  value?: Document;
  distinct?: string;
  time?: string;
  active?: [from: string, until?: string];
}

export interface Ratio extends Named {
  ratio: [numerator: string, denominator: string];
}

export type Metric = Measure | Ratio;

export const NO_DEFINITIONS: Definitions = {
  calendar: { yearStarts: 1, weekStarts: 1 },
  rules: [],
  collections: new Map(),
  metrics: new Map(),
};
