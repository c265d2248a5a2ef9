import type { At, Mistake } from "./schema.js";

/** How many definitions one may stand on when it is written out. Each use counts, since each is copied. */
const MAX_PARTS = 300;

export interface Link {
  to: string;
  at: At;
}

export function* ringIn(links: Map<string, Link[]>, kind: string, fix: string): Generator<Mistake> {
  const sizes = new Map<string, number>();
  function* walk(name: string, trail: string[]): Generator<Mistake> {
    let size = 1;
    for (const { to, at } of links.get(name) ?? []) {
      if (trail.includes(to)) {
        const ring = [...trail.slice(trail.indexOf(to)), to].join(" → ");
        yield { at, message: `A ring of ${kind}: ${ring}. ${fix}` };
      } else if (links.has(to) && !sizes.has(to) && trail.length <= MAX_PARTS)
        yield* walk(to, [...trail, to]);
      size += sizes.get(to) ?? 0;
      if (Math.max(size, trail.length) > MAX_PARTS) {
        yield { at, message: `It stands on more than ${MAX_PARTS} ${kind}. Simplify it.` };
      }
    }
    sizes.set(name, size);
  }
  for (const name of links.keys()) if (!sizes.has(name)) yield* walk(name, [name]);
}
