import type { Document } from "mongodb";
import { pathsInExpression, pathsInFilter, segmentsIn } from "../../base/paths.js";
import type { Definitions } from "../../definitions/definitions.js";
import { type Read, timePathsOf } from "./nodes.js";
import { type Place, placesOn, routeOf } from "./routes.js";

/** The paths that a filter tests, those of its segments too. */
export function pathsTestedBy(filter: Document, collection: string, definitions: Definitions): string[] {
  const ofSegments = segmentsIn(filter).flatMap((name) => {
    const { collection: owner, path, hops } = routeOf(definitions, collection, name);
    const segment = definitions.collections.get(owner)?.segments.find((each) => each.name === path);
    const tested = segment ? pathsTestedBy(segment.filter, owner, definitions) : [];
    return tested.map((each) => [...hops.slice(-1).map((hop) => hop.name), each].join("."));
  });
  return [...pathsInFilter(filter), ...ofSegments];
}

/** The fields behind a place, which may be an expression over others. */
export function storedPlaces({ collection, path }: Place, definitions: Definitions): Place[] {
  const fields = definitions.collections.get(collection)?.fields;
  const expression = (fields?.get(path) ?? fields?.get(path.split(".")[0] ?? ""))?.expression;
  if (expression === undefined) return [{ collection, path }];
  return pathsInExpression(expression).flatMap((read) =>
    storedPlaces({ collection, path: read }, definitions),
  );
}

/** Every field that the definitions make a read name, leaving aside what the request adds. */
export function placesNeededBy({ source, dating, values }: Read, definitions: Definitions): Place[] {
  const { collection, conditions, unwind } = source;
  return [
    ...conditions.flatMap((condition) => pathsTestedBy(condition, collection, definitions)),
    ...values.flatMap(({ of }) => pathsInExpression(of)),
    ...(unwind ? [unwind] : []),
    ...timePathsOf(dating),
  ].flatMap((path) => placesOn(routeOf(definitions, collection, path)));
}
