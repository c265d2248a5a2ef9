import type { Document } from "mongodb";
import type { Source } from "../plan/nodes.js";
import type { Evaluation } from "./evaluation.js";

/** An expression that is worked out for each document of a source. */
export interface Amount {
  source: Source;
  of: unknown;
}

/** An amount that has a currency beside it. */
export interface Priced {
  source: Source;
  /** Where its currency is. */
  path: string;
  /** The one that a filter keeps to, and whether that filter is the definitions' own. */
  kept?: { code: string; isDefined: boolean };
}

export async function pricedIn(amounts: Amount[], evaluation: Evaluation): Promise<Priced[]> {
  const all: Priced[] = [];
  for (const { source, of } of amounts) {
    const path = await evaluation.currencyOf(source, of);
    if (!path) continue;
    const codeIn = (conditions: Document[]): string | undefined =>
      conditions.find((each) => typeof each[path] === "string")?.[path];
    const defined = codeIn(source.conditions);
    const code = (defined ?? codeIn(source.asked))?.toUpperCase();
    all.push({ source, path, ...(code && { kept: { code, isDefined: defined !== undefined } }) });
  }
  return all;
}
