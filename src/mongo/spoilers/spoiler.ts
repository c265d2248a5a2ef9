import { counted } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { Warning } from "../../results/table.js";

/** Something in the data, or a slip in a filter, that would make a figure wrong. */
export interface Spoiler {
  code:
    | "number-as-text"
    | "time-as-text"
    | "no-time"
    | "undated"
    | "no-value"
    | "other-spelling"
    | "key-as-text"
    | "unreadable-number"
    | "unreadable-time"
    | "unexpected-list"
    | "mixed-currencies"
    | "narrow-miss"
    | "dead-reference"
    | "missing-rate"
    | "unbound";
  /** Where it was found. Both are empty if that is hidden from the asker. */
  collection: string;
  path: string;
  /** What was found, and how often. */
  found: string;
  /** How a metric takes it. Without this, it withholds the figure. */
  takenAs?: string;
  /** What would mend it. */
  remedy: string;
}

/** A figure is not given, because it would be wrong. */
export class WithheldError extends ToolExecutionError {
  constructor(readonly spoilers: Spoiler[]) {
    const reasons = new Set(spoilers.map(({ found, remedy }) => `${found}. ${remedy}.`));
    super(`No figure is given, because it would be wrong. ${[...reasons].join(" ")}`);
  }
}

/** The same fault, in words that tell nothing of a hidden field. */
export function undisclosed({ code, takenAs }: Spoiler): Spoiler {
  return {
    code,
    collection: "",
    path: "",
    found: "A default that is not spelt out here does not fit the data",
    takenAs,
    remedy: "Ask whoever runs Mango to run mango check",
  };
}

/** For a query that is fixed, and so cannot allow for what was found. */
export function warningOf({ code, collection, path, found, remedy }: Spoiler): Warning {
  return {
    code,
    subject: `${collection}.${path}`,
    forModel: `${found}. ${remedy}.`,
    forReader: `${found}.`,
    spoils: true,
  };
}

/** "3 documents of orders have no placedAt" */
export function lackText(count: number, collection: string, path: string): string {
  return `${counted(count, "document")} of ${collection} ${count === 1 ? "has" : "have"} no ${path}`;
}
