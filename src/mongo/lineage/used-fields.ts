import type { Account, Joined } from "./account.js";
import { keysOf, type Shape, storedWithin } from "./shape.js";

/**
 * The top-level fields that a query may use of what its joins bring from a collection. Undefined if it may use any.
 * It errs towards that, since a field left out would read as missing. `row` is the shape of the query's rows.
 */
export function usedFields({ joins, uses }: Account, row: Shape, collection: string): string[] | undefined {
  const usedOf = ({ feed, output, firstUse }: Joined): string[] | undefined => {
    const later = [...uses.slice(firstUse), { shape: row, isWhole: true }];
    const pathsIn = (some: typeof later): string[] =>
      storedWithin(some.flatMap(({ shape }) => shape)).flatMap((place) =>
        place.feed === feed ? place.path : [],
      );
    const bases = new Set(output);
    for (const variant of bases)
      if (variant.kind === "built") for (const base of variant.base) bases.add(base);
    // A join's own pipeline may give other documents than the stored ones, or than those that it builds.
    const areKnown = [...bases].every((variant) => variant.kind === "built" || feed.root.includes(variant));
    if (!areKnown || pathsIn(later.filter(({ isWhole }) => isWhole)).includes("")) return undefined;
    return [
      ...pathsIn(later).flatMap((path) => path.split(".")[0] || []),
      ...keysOf(output, { isBuiltOnly: true }),
    ];
  };
  const names = joins.filter(({ feed }) => feed.dataset.name === collection).flatMap(usedOf);
  return names.every((name) => name !== undefined && !/^\$|\0/.test(name))
    ? [...new Set(names as string[])]
    : undefined;
}
