import type { Document } from "mongodb";
import { entriesWithin } from "../../base/documents.js";
import { hasOperator, hasText, WHOLE_DOCUMENT } from "../language/stage-facts.js";

/**
 * The pipeline with each chosen `$lookup` put after the filters, sorts and limits that follow it and do not read its
 * output. The rows are the same, and the join is left with fewer keys to fetch.
 */
export function withJoinsLate(pipeline: Document[], isChosen: (options: Document) => boolean): Document[] {
  const stages: Document[] = [];
  for (const stage of pipeline) {
    let place = stages.length;
    for (let at = place - 1; at >= 0; at--) {
      const earlier = stages[at] as Document;
      // Only a filter gives the same rows on either side of the join's own $unwind.
      const isUnwind = stage.$match && unwinds(earlier, stages[at - 1]?.$lookup?.as);
      const join: Document | undefined = isUnwind ? stages[--at]?.$lookup : earlier.$lookup;
      if (!join || !isChosen(join) || !ignores(stage, join.as)) break;
      place = at;
    }
    stages.splice(place, 0, stage);
  }
  return stages;
}

function unwinds({ $unwind: unwind }: Document, path: string | undefined): boolean {
  return path !== undefined && (unwind?.path ?? unwind) === `$${path}` && !unwind.includeArrayIndex;
}

function ignores(stage: Document, path: string): boolean {
  const argument: unknown = stage.$match ?? stage.$sort ?? stage.$limit ?? stage.$skip;
  if (argument === undefined || hasText(argument, WHOLE_DOCUMENT)) return false;
  if (hasOperator(argument, "$jsonSchema", "$getField", "$text", "$sampleRate", "$rand")) return false;
  const topOf = (name: unknown): unknown => typeof name === "string" && name.replace(/^\$/, "").split(".")[0];
  const entries = entriesWithin(argument instanceof Map ? Object.fromEntries(argument) : argument);
  return ![...entries].flat().some((name) => topOf(name) === topOf(path));
}
