import type { Query } from "../language/query.js";
import { allOf, mapJoins } from "../language/stage-facts.js";
import { restricted } from "../restrict/apply.js";
import type { ReadyQuery } from "./ready-query.js";

/** The query as it ran, with placeholders for what is kept from view, and without its masks or carried rows. */
export function shownQuery({ query, request, disclosure, findings, locate }: ReadyQuery): Query {
  const { collection, filter, limit } = query;
  const pipeline = query.pipeline && limit ? [...query.pipeline, { $limit: limit }] : query.pipeline;
  const home = locate(collection);
  const shown: Query = { ...query };
  if (request.collation) shown.collation = request.collation;
  if (home.collection !== collection) shown.database = home.database;

  const own = disclosure.shown.get(collection);
  if (own && !request.pipeline) shown.filter = allOf(filter, own);
  if (pipeline) {
    shown.pipeline = mapJoins(
      restricted(collection, pipeline, disclosure.shown),
      ({ name, from, options }) => {
        const source = locate(from).database === home.database ? locate(from).collection : from;
        return { ...options, [name === "$unionWith" ? "coll" : "from"]: source };
      },
    );
  }
  const others = [...findings.datasets.keys()].filter((name) => locate(name).database !== home.database);
  const steps = `Two steps: Mango reads ${others.join(" and ")} from another database, then sends those rows with this query.`;
  const comments = [...(others.length > 0 ? [steps] : []), ...disclosure.comments];
  return comments.length > 0 ? { ...shown, comments } : shown;
}
