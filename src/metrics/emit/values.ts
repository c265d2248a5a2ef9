import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { pathsInExpression } from "../../base/paths.js";
import { namesCurrency, namesExchangeRate } from "../../mongo/catalog/hints.js";
import type { Value } from "../plan/nodes.js";
import { storedPlaces } from "../plan/places.js";
import { routeOf } from "../plan/routes.js";
import type { Known } from "./source.js";

/** The references that an expression's paths start with. One that is read from the document itself gives "". */
function sidesOf(expression: unknown, collection: string, { definitions }: Known): Set<string> {
  return new Set(
    pathsInExpression(expression).map((path) => routeOf(definitions, collection, path).hops[0]?.name ?? ""),
  );
}

/**
 * A value as what the server adds up, and the factors that lie behind references. Those are the same for all documents
 * with one key, so they can be applied after grouping.
 */
export function factorsOf(
  { kind, of }: Value,
  collection: string,
  known: Known,
): { near: unknown; far: unknown[] } {
  const isFar = (factor: unknown): boolean => {
    const [side, another] = sidesOf(factor, collection, known);
    return Boolean(side) && another === undefined;
  };
  const flattened = (expression: unknown): unknown[] => {
    const { $multiply: factors, $divide: pair } = isDocument(expression) ? expression : ({} as Document);
    if (Array.isArray(factors)) return factors.flatMap(flattened);
    const isScaled = Array.isArray(pair) && typeof pair[1] === "number" && pair[1] !== 0;
    return isScaled ? [...flattened(pair[0]), { $divide: [1, pair[1]] }] : [expression];
  };
  if (isFar(of)) return { near: 1, far: [of] };
  const factors = kind === "sum" ? flattened(of) : [];
  const near = factors.filter((factor) => !isFar(factor));
  if (near.length === factors.length) return { near: of, far: [] };
  return { near: near.length > 1 ? { $multiply: near } : (near[0] ?? 1), far: factors.filter(isFar) };
}

/** The paths of the rates that an expression reads through a reference: exchange rates, and whatever is dated. */
export function ratesIn(expression: unknown, collection: string, known: Known): string[] {
  return referredIn(expression, collection, known).flatMap(({ path, isDated, isExchange }) =>
    isDated || isExchange ? path : [],
  );
}

export function isConverted(expression: unknown, collection: string, known: Known): boolean {
  return referredIn(expression, collection, known).some(({ isExchange }) => isExchange);
}

function referredIn(
  expression: unknown,
  collection: string,
  { definitions }: Known,
): { path: string; isDated: boolean; isExchange: boolean }[] {
  const fields = [...(definitions.collections.get(collection)?.fields ?? [])];
  return pathsBehind(expression, collection, { definitions }).flatMap((path) =>
    fields.flatMap(([key, { reference }]) => {
      if (!reference || !path.startsWith(`${reference.as ?? key}.`)) return [];
      const isExchange = namesCurrency(key) || namesExchangeRate(`${reference.collection}.${path}`);
      return { path, isDated: Boolean(reference.asOf), isExchange };
    }),
  );
}

/** An expression for whether a value is lost for want of a rate. Undefined if it reads none. */
export function lacksRate(expression: unknown, collection: string, known: Known): Document | undefined {
  const rates = ratesIn(expression, collection, known);
  const amounts = pathsBehind(expression, collection, known).filter((path) => !rates.includes(path));
  const isNull = (value: unknown): Document => ({ $lte: [value, null] });
  const hasNoRate = { $or: rates.map((path) => isNull(`$${path}`)) };
  const hasAmounts = amounts.map((path) => ({ $gt: [`$${path}`, null] }));
  return rates.length > 0 ? { $and: [hasNoRate, ...hasAmounts, isNull(expression)] } : undefined;
}

function pathsBehind(
  expression: unknown,
  collection: string,
  { definitions }: Pick<Known, "definitions">,
): string[] {
  return pathsInExpression(expression).flatMap((path) =>
    storedPlaces({ collection, path }, definitions).map((place) => place.path),
  );
}
