import { shorten } from "../table/text-table.js";

/** How much is kept before the place where labels start to differ. */
const CONTEXT = 5;

/** Labels that would be cut to the same text keep their start, and the part where they differ. */
export function shortenApart(labels: string[], width: number): string[] {
  const cut = labels.map((label) => shorten(label, width));
  const alike = new Map<string | undefined, Set<string>>();
  for (const [at, label] of labels.entries())
    alike.set(cut[at], (alike.get(cut[at]) ?? new Set<string>()).add(label));
  const starts = new Map(
    [...alike].map(([text, group]) => [text, group.size > 1 ? sharedLength([...group]) : 0]),
  );

  const half = Math.floor(width / 2);
  return labels.map((label, at) => {
    const start = starts.get(cut[at]);
    if (!start) return shorten(label, width);
    const rest = Array.from(label).slice(Math.max(0, start - CONTEXT));
    return shorten(label, half) + shorten(rest.join(""), half);
  });
}

/** In code points. Of sorted texts, the first and the last have the least in common. */
function sharedLength(texts: string[]): number {
  const sorted = texts.toSorted();
  const [first, last] = [Array.from(sorted[0] ?? ""), Array.from(sorted.at(-1) ?? "")];
  return last.findIndex((character, at) => character !== first[at]);
}
