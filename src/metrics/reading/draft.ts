import type { ChartSpec } from "../../results/table.js";
import type { Period } from "../../time/period.js";
import type { Unit } from "../../time/units.js";
import type { Figure } from "./figures.js";
import type { Facet } from "./scope.js";

/** A segment, or some values of a dimension, that a question keeps or leaves out. */
export interface Choice {
  facet: Facet;
  values: string[];
  isExcluded?: boolean;
  /** Whether `values` are different ones, and not spellings of one. */
  isSeveral?: boolean;
  /**
   * Its word may well mean something else, as "shipped" or "growth" may; or the currency to convert to, as in
   * "revenue in EUR"; or two values are spelt alike.
   */
  doubt?: "word" | "currency" | "twins" | undefined;
}

/** What a question compares its period with. */
export type Baseline =
  | { kind: "period"; period: Period }
  /** With a `unit`, the words fit only a period of that length. */
  | { kind: "previous" | "year"; unit?: Unit }
  /** "month over month". */
  | { kind: "step"; unit: Unit };

/** What the words of a question have said so far. */
export interface Draft {
  figures: Figure[];
  by: Facet[];
  choices: Choice[];
  /** "all" and "now" lift the period of an earlier question. */
  period?: Period | "all" | "now";
  grain?: Unit | "fitting";
  baseline?: Baseline;
  rank?: { limit?: number; isLowest: boolean };
  chart?: ChartSpec["kind"] | "any";
  /** What it asks for, if not the figures themselves. */
  aim?: "why" | "behind" | "target" | "scorecard" | "unusual";
  /** Whether it opens as a follow-up does, with "and" or "what about". */
  isFollowUp?: boolean;
  /** An opening word that decides what may follow: after "compare", "to" means "versus". */
  wrapper?: "compare" | "how" | "that" | "is";
  /** Whether it says "only", and so narrows an earlier question. */
  narrows?: boolean;
  /** The tests that its figures must pass, such as being counts after "how many". */
  demands: Demand[];
  /** What the latest phrase was, for an "and" that continues it. */
  last?: "figure" | "by" | "choice";
}

export type Demand =
  | { kind: "count" | "amount" | "total" | "gained" | "level" }
  /** With the noun that says whose: "my accounts". */
  | { kind: "mine"; word: string | undefined }
  | { kind: "noun" | "dateVerb"; word: string };

export const BLANK: Draft = { figures: [], by: [], choices: [], demands: [] };
