import type { Document } from "mongodb";
import { entriesWithin, isDocument, mapValues } from "../../base/documents.js";
import type { DatabaseRead } from "../catalog/collections.js";
import { datedJoinIn } from "../language/defined-joins.js";
import { isOnComputedField } from "../language/stage-facts.js";
import { COMPUTED_KEY, type Join, joinIn } from "../language/stages.js";
import { correlatedJoin, graphAcross } from "./refusals.js";
import type { Locate } from "./sides.js";

/** The pipeline's own step, then one for each join that leaves its database. Throws for a join that cannot. */
export function stepsOf(collection: string, pipeline: Document[], locate: Locate): DatabaseRead[] {
  const others: DatabaseRead[] = [];
  const own = (stages: Document[]): Document[] =>
    stages.map((stage) => {
      if (stage.$facet) return { $facet: mapValues(stage.$facet, (branch) => own(branch as Document[])) };
      const join = joinIn(stage);
      if (!join) return stage;
      const { name, from, options } = join;
      if (locate(from).database === locate(collection).database)
        return inPlace(join, locate, options.pipeline && own(options.pipeline));
      if (name === "$graphLookup") throw graphAcross(from);
      const isKeyed = isOnComputedField(options);
      const dated = datedJoinIn(options);
      if (usesOuterVariables(dated?.own ?? options.pipeline, isKeyed ? [COMPUTED_KEY] : []))
        throw correlatedJoin(from);
      others.push(...stepsOf(from, isKeyed ? [] : (dated?.candidates ?? options.pipeline ?? []), locate));
      return name === "$lookup" ? { $set: { [options.as]: { $literal: [] } } } : { $match: {} };
    });
  return [{ collection, pipeline: own(pipeline) }, ...others];
}

/** A join within one database, as its server takes it. */
export function inPlace({ name, from, options }: Join, locate: Locate, pipeline?: Document[]): Document {
  const source = { [name === "$unionWith" ? "coll" : "from"]: locate(from).collection };
  return { [name]: { ...options, ...source, ...(pipeline && { pipeline }) } };
}

/** The server's own variables start with a capital letter, and a query's never do. */
export function usesOuterVariables(pipeline: Document[] | undefined, own: string[]): boolean {
  const entries = [...entriesWithin(pipeline)];
  const declared = entries.flatMap(([key, value]) => {
    if (key === "as") return [value];
    return (key === "let" || key === "vars") && isDocument(value) ? Object.keys(value) : [];
  });
  return entries.some(([key, value]) => {
    const name = typeof value === "string" && key !== "$literal" && /^\$\$([^A-Z.][^.]*)/.exec(value)?.[1];
    return name && !["this", "value", ...own, ...declared].includes(name);
  });
}
