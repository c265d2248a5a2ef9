const SEPARATORS = /[\s_.-]/g;
/** Shorter words are too often one slip apart and both meant, as "new" and "net" are. */
const LEAST_LETTERS_FOR_A_SLIP = 4;

/**
 * The stored name or value that `written` narrowly misses: `written` is stored nowhere, and this one differs from it
 * only by case, by separators or by one slip that is not a digit.
 */
export function narrowlyMissed(
  written: string,
  stored: Iterable<string>,
  confirmed: readonly string[] = [],
): string | undefined {
  const all = [...stored];
  if (confirmed.includes(written) || all.includes(written)) return undefined;
  const bare = (text: string): string => text.toLowerCase().replaceAll(SEPARATORS, "");
  const wanted = bare(written);
  return all.find((each) => bare(each) === wanted) ?? all.find((each) => isOneSlip(wanted, bare(each)));
}

/** One letter added, dropped or changed, or two neighbours swapped. */
export function isOneSlip(a: string, b: string): boolean {
  if (a === b || Math.abs(a.length - b.length) > 1) return false;
  if ([a, b].every((text) => (text.match(/\p{L}/gu)?.length ?? 0) < LEAST_LETTERS_FOR_A_SLIP)) return false;
  let start = 0;
  while (a[start] === b[start]) start++;
  let tail = 0;
  while (tail < Math.min(a.length, b.length) - start && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [left = "", right = ""] = [a, b].map((text) => text.slice(start, text.length - tail));
  const isSwap = left.length === 2 && right.length === 2 && left[0] === right[1] && left[1] === right[0];
  return !/\d/.test(left + right) && (isSwap || (left.length <= 1 && right.length <= 1));
}
