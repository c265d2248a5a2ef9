import type { Document } from "mongodb";
import type { StoredTime } from "../time/stored.js";
import type { Grain } from "../time/units.js";

export const CHART_KINDS = ["bar", "line", "stacked", "share", "pie", "scatter"] as const;

/** The formats that name the unit of a length of time. */
export const DURATIONS = ["seconds", "minutes", "hours", "days"] as const;

export interface ChartSpec {
  kind: (typeof CHART_KINDS)[number];
  x: string;
  y: string[];
  /** The column whose values become the colours. */
  series?: string;
}

export interface Show {
  title: string;
  chart?: ChartSpec;
  /** By column: a currency code, "percent", "integer", "id" or one of `DURATIONS`. */
  formats?: Record<string, string>;
  reusable?: boolean;
  /** Says that the rows need no comment, so that the turn may end without another model call. */
  final?: boolean;
}

/** A path that a query reads, with its stored types at the time. */
export interface PathRead {
  collection: string;
  path: string;
  types: string[];
}

/** What a column's values mean. Rows stay as they are stored, and this decides how they are drawn. */
export interface ColumnKind {
  /** A "key" tells rows apart. A "total" is a sum or a count, so it is 0 where there is no row. */
  role?: "key" | "total" | "figure";
  /** Set on a "figure" that adds up, such as the sums of a top ten. */
  isSum?: true;
  /** Set on a "figure" that is 0 where there is no row, as a distinct count is. */
  isCount?: boolean;
  /** What to call it, where its name is not for reading. */
  heading?: string;
  /** The stored field's own name, where the query gave it another. */
  storedAs?: string;
  /** A currency code, "percent", "integer", "id" or one of `DURATIONS`. */
  format?: string;
  /** The column that holds each row's currency code. It outranks `format`. */
  currencyIn?: string;
  /** Each stored code, as text, with its label. Pairs, since a code is not safe to store as a field name. */
  labels?: [code: string, label: string][];
  /** How it holds dates, if not as instants. */
  stored?: StoredTime;
  /** Set when each value names a period of this length. */
  grain?: Grain;
  /** The periods that are unfinished or cut, each as its first day (`YYYY-MM-DD`) or its hour (`YYYY-MM-DDTHH:00`). */
  partial?: string[];
  /** The column whose figure this one gives for an earlier period. */
  earlierOf?: string;
  /** The period that a compared figure is of, such as "October 2026" or, in a series, "a year earlier". */
  periodName?: string;
  /** Words that follow a lone row's figure, such as "behind by $300". */
  remark?: string;
  /** For each row, the address that its value links to. `linkTo` makes them. */
  links?: (string | null)[];
}

/** Says that the rows hold all the parts of one metric, in columns named `metric.part`. They get a display of their own. */
export type Display =
  | { kind: "funnel"; metric: string; steps: string[] }
  | {
      kind: "retention";
      metric: string;
      /** The length of the units that its parts count. */
      grain: Grain;
      /** The cells whose unit is not over. `period` is null in rows that have none. */
      unfinished: [period: string | null, part: number][];
    }
  | { kind: "movements"; metric: string }
  | { kind: "target"; metric: string };

/** A metric over time, for a picture of its own beside the rows. */
export interface Trend {
  name: string;
  format?: string;
  grain: Grain;
  /** `low` and `high` bound the usual range. `target` is what the target comes to by then. */
  points: {
    period: string;
    value: number | null;
    low?: number;
    high?: number;
    target?: number;
    mark?: "unusual" | "partial";
  }[];
}

/** Why rows may not mean what they seem to. */
export interface Warning {
  /** The kind of fault, and the field or name that it concerns. Together they identify the warning. */
  code: string;
  subject: string;
  /** How to mend the query. */
  forModel: string;
  /** One plain sentence. */
  forReader: string;
  /** Set where it was counted in the documents that were read, and so is more than a suspicion. */
  spoils?: true;
}

/** The rows that a tool's result puts before the reader. */
export interface ResultTable {
  rows: Document[];
  /** The figures of all groups together, under the same keys as in a row. */
  total?: Document;
  display?: Display;
  /** They are drawn in place of any other chart. */
  trends?: Trend[];
  /** Questions for the reader to choose from, which become buttons. */
  choices?: string[];
  /** Whether more rows matched than `rows` holds. */
  truncated: boolean;
  /** Whether nothing was found: there are no rows, or only a count of zero. */
  isEmpty: boolean;
  /** What to say in place of "No rows." */
  emptyText?: string;
  show?: Show;
  /** The query as mongosh text. */
  query: string;
  /** By dotted path in a row. */
  kinds: Map<string, ColumnKind>;
  /** What periods and dates were taken to mean, as short sentences. They are the footer's first line. */
  dates: string[];
  /** What is counted, as short sentences. They are the footer's second line. */
  basis: string[];
  /** Sentences that few readers need, which are shown with the query. */
  details?: string[];
  warnings: Warning[];
  reads: PathRead[];
}

/** The title of a saved query that has none. */
export const UNTITLED = "Result";
