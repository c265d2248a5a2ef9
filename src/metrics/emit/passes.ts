import { isDeepStrictEqual } from "node:util";
import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { narrowlyMissed } from "../../base/narrow-miss.js";
import { fieldAt } from "../../mongo/catalog/schema.js";
import type { AggregateNode } from "../plan/nodes.js";
import { routeOf } from "../plan/routes.js";
import { type Known, listOn } from "./source.js";

/** Aggregates of one collection and one dating, which one pipeline works out together. */
export interface Pass {
  leaves: AggregateNode[];
  /** The conditions that all of them have. */
  conditions: Document[];
  /** For each leaf, an expression for the conditions that it has besides, if any. */
  tests: (Document | undefined)[];
}

const conditionsIn = ({ source }: AggregateNode): Document[] => [...source.conditions, ...source.asked];

/** As few passes as the leaves' filters allow. Leaves share one only if `kindOf` is the same for them. */
export function passesOf(
  leaves: AggregateNode[],
  known: Known,
  kindOf: (leaf: AggregateNode) => unknown,
): Pass[] {
  const passes = new Map<string, Pass[]>();
  for (const leaf of leaves) {
    const key = JSON.stringify([leaf.source.collection, leaf.source.unwind, leaf.dating, kindOf(leaf)]);
    const alike = passes.get(key) ?? [];
    passes.set(key, alike);
    const hasJoined = alike.some((pass, at) => {
      const larger = passOf([...pass.leaves, leaf], known);
      return larger && (alike[at] = larger);
    });
    if (!hasJoined) alike.push(passOf([leaf], known) as Pass);
  }
  return [...passes.values()].flat();
}

/** The filter that keeps the documents which any of the pass's leaves counts. */
export function conditionsOfPass({ leaves, conditions, tests }: Pass): Document[] {
  if (tests.includes(undefined)) return conditions;
  const own = leaves.map((leaf) => conditionsIn(leaf).filter((each) => !isAmong(each, conditions)));
  const choices = new Map(
    own.map((some) => [JSON.stringify(some), some.length > 1 ? { $and: some } : some[0]]),
  );
  return [...conditions, { $or: [...choices.values()] }];
}

function isAmong(condition: Document, others: Document[]): boolean {
  return others.some((other) => isDeepStrictEqual(other, condition));
}

function passOf(leaves: AggregateNode[], known: Known): Pass | undefined {
  const [first] = leaves as [AggregateNode];
  const splits = new Set(leaves.flatMap(({ source: { by } }) => (by.length > 0 ? [by.join()] : [])));
  const conditions = conditionsIn(first).filter((each) =>
    leaves.every((leaf) => isAmong(each, conditionsIn(leaf))),
  );
  const own = leaves.map((leaf) =>
    conditionsIn(leaf).flatMap((each) => (isAmong(each, conditions) ? [] : asExpressions(each, leaf, known))),
  );
  if (splits.size > 1 || own.flat().includes(undefined)) return undefined;
  return { leaves, conditions, tests: own.map((tests) => (tests.length > 0 ? { $and: tests } : undefined)) };
}

/** A test of one field against plain values, as expressions. Any other gives undefined. */
function asExpressions(
  condition: Document,
  { source }: AggregateNode,
  known: Known,
): (Document | undefined)[] {
  const [path = "$", test] = Object.entries(condition)[0] ?? [];
  const route = routeOf(known.definitions, source.collection, path);
  // A key may be written as a label, and a list matches by any item: only a filter knows those.
  const isKey = known.definitions.collections.get(route.collection)?.fields.get(route.path)?.reference;
  if (path.startsWith("$") || route.hops.length > 0 || isKey || listOn(source, path, known))
    return [undefined];
  const field = `$${path}`;
  const isPlain = (value: unknown): boolean => ["string", "number", "boolean"].includes(typeof value);
  // Beside another metric's test for the stored spelling, a slip would pass for a second spelling of it.
  const schema = known.dataset(source.collection)?.schema;
  const stored = (schema && fieldAt(schema, path)?.values) ?? [];
  const isMissed = (value: unknown): unknown => typeof value === "string" && narrowlyMissed(value, stored);
  return Object.entries(isDocument(test) ? test : { $eq: test }).map(([operator, operand]) => {
    const values: unknown[] = /^\$n?in$/.test(operator) && Array.isArray(operand) ? operand : [operand];
    if (!values.every(isPlain) || values.some(isMissed)) return undefined;
    const among = { $in: [field, values.map(($literal) => ({ $literal }))] };
    if (operator === "$eq" || operator === "$in") return among;
    if (operator === "$ne" || operator === "$nin") return { $not: [among] };
    const isBound = /^\$[gl]te?$/.test(operator) && typeof operand === "number";
    return isBound ? { $and: [{ $isNumber: field }, { [operator]: [field, operand] }] } : undefined;
  });
}
