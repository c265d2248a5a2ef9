export interface NameGroup {
  pattern: string;
  count: number;
}

export const GROUPED_FROM = 100;

const SEPARATED = /(?<=[_.-])|(?=[_.-])/;
const MIN_GROUP = 3;

/** Names that differ only in one part, or only in their numbers, become a glob such as `tenant_*_log`. */
export function groupNames(names: string[]): { groups: NameGroup[]; rest: string[] } {
  const members = new Map<string, string[]>();
  for (const name of names) {
    for (const pattern of patternsOf(name)) {
      if (!members.has(pattern)) members.set(pattern, []);
      members.get(pattern)?.push(name);
    }
  }
  const rest = new Set(names);
  const groups: NameGroup[] = [];
  for (const [pattern, all] of [...members].sort(([, a], [, b]) => b.length - a.length)) {
    const free = all.filter((name) => rest.has(name));
    // A count is true of the glob only if no other group took some of its names.
    if (free.length < MIN_GROUP || free.length < all.length) continue;
    groups.push({ pattern, count: free.length });
    for (const name of free) rest.delete(name);
  }
  return { groups, rest: [...rest] };
}

function patternsOf(name: string): Set<string> {
  const parts = name.split(SEPARATED);
  const byNumbers = parts.map((part) =>
    /^[\da-f]*\d[\da-f]*$/.test(part) ? "*" : part.replaceAll(/\d+/g, "*"),
  );
  const byPart = parts.flatMap((part, at) => (/^[_.-]$/.test(part) ? [] : parts.with(at, "*").join("")));
  const patterns = [byNumbers.join("").replaceAll(/\*(?:[_.-]\*)+/g, "*"), ...byPart];
  return new Set(patterns.filter((pattern) => pattern.includes("*") && /[^*_.-]/.test(pattern)));
}

/** Every name if they are few; else patterns; and if even those are too long, only first words. */
export function namesText(names: string[], budget: number): string {
  const plain = names.join(", ");
  if (names.length < GROUPED_FROM && plain.length <= budget) return plain;
  const { groups, rest } = groupNames(names);
  let items = [...groups.map(({ pattern }) => pattern), ...rest];
  if (items.join(", ").length > budget)
    items = [...new Set(items.map((item) => item.replace(/(?<=[^*][_.-]).+/, "*")))];
  let length = 0;
  const kept = items.filter((item) => (length += item.length + 2) <= budget);
  return kept.sort().join(", ") + (kept.length < items.length ? ", and more" : "");
}
