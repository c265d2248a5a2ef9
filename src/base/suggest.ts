import { distance } from "fastest-levenshtein";
import { lastNameOf, quote } from "./text.js";

const fold = (text: string): string =>
  text
    .normalize("NFKD")
    .toLowerCase()
    .replaceAll(/[\p{M}\s_-]/gu, "");

/** The candidates that the text is likeliest to be a slip for, if any are near. */
export function nearest(text: string, candidates: string[], variantsOf = (name: string) => [name]): string[] {
  const wanted = variantsOf(text.slice(0, 200)).map(fold);
  const scored = candidates.map((candidate) => {
    const costs = variantsOf(candidate).flatMap((variant, i) =>
      wanted.map((word, j) => cost(word, fold(variant)) + (i + j) / 10),
    );
    return { candidate, cost: Math.min(...costs) };
  });
  const best = scored.reduce((least, { cost: next }) => Math.min(least, next), Infinity);
  return scored
    .filter((score) => score.cost < Infinity && score.cost <= best + 0.15 && score.candidate !== text)
    .slice(0, 3)
    .map(({ candidate }) => candidate);
}

function cost(a: string, b: string): number {
  const edits = distance(a, b);
  const shorter = Math.min(a.length, b.length);
  // Two swapped letters count as two edits.
  const isSwap = edits === 2 && shorter > 3 && a.split("").sort().join() === b.split("").sort().join();
  if (isSwap || edits <= Math.min(3, Math.floor(shorter / 4))) return isSwap ? 1 : edits;
  return shorter > 3 && (a.includes(b) || b.includes(a)) ? 4 : Infinity;
}

/** A sentence with a leading space, or nothing. */
export function didYouMean(...search: Parameters<typeof nearest>): string {
  const found = nearest(...search);
  return found.length > 0 ? ` Did you mean ${found.map(quote).join(" or ")}?` : "";
}

/** A path is also known by its last name, which finds the right name at the wrong depth. */
export function pathVariants(path: string): string[] {
  return [...new Set([path, lastNameOf(path)])];
}
