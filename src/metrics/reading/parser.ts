import { BLANK, type Draft } from "./draft.js";
import type { Lexed, Lexeme, Meanings } from "./lexemes.js";

/** A question that can be taken in more ways than this is no plain one. */
const MOST_STEPS = 2_000;

/** What a pattern matched, by kind. A kind that it names twice holds the later one. */
export type Matched = Partial<Meanings>;

/** Gives the draft with the phrase added, or nothing where the phrase cannot stand. */
type Action = (draft: Draft, matched: Matched) => Draft | false | undefined;

export interface Rule {
  items: { kinds: string[]; isOptional: boolean }[];
  action: Action;
}

/** A pattern is kinds of lexeme in order. `a|b` is either, and `a?` may be left out. "The" may stand before any. */
export function rule(pattern: string, action: Action): Rule {
  const items = pattern
    .split(" ")
    .map((item) => ({ kinds: item.replace("?", "").split("|"), isOptional: item.endsWith("?") }));
  return { items, action };
}

/** The drafts of all the ways in which the rules account for every token. */
export function parse({ lexemes, length }: Lexed, rules: Rule[]): Draft[] {
  const starting = Array.from({ length }, (_, at) => lexemes.filter(({ from }) => from === at));
  const matches = Array.from({ length }, (_, at) =>
    rules.flatMap(({ items, action }) =>
      matchesOf(items, at, {}, starting).flatMap(([to, matched]) =>
        to > at ? [{ to, matched, action }] : [],
      ),
    ),
  );
  // Only a phrase from whose end the rest can be read is worth following.
  const canFinish = new Set([length]);
  for (let at = length - 1; at >= 0; at--)
    if (matches[at]?.some(({ to }) => canFinish.has(to))) canFinish.add(at);

  const drafts: Draft[] = [];
  const seen = new Map<Draft, Set<number>>();
  const open: [number, Draft][] = [[0, BLANK]];
  for (const [at, draft] of open) {
    if (open.length > MOST_STEPS) return [];
    if (at === length) drafts.push(draft);
    for (const { to, matched, action } of matches[at] ?? []) {
      const next = canFinish.has(to) && action(draft, matched);
      if (!next || seen.get(next)?.has(to)) continue;
      seen.set(next, (seen.get(next) ?? new Set<number>()).add(to));
      open.push([to, next]);
    }
  }
  return drafts;
}

function matchesOf(
  [item, ...rest]: Rule["items"],
  at: number,
  matched: Matched,
  starting: Lexeme[][],
): [to: number, matched: Matched][] {
  if (!item) return [[at, matched]];
  const here = starting[at] ?? [];
  const next = [...here, ...here.flatMap(({ kind, to }) => (kind === "the" ? (starting[to] ?? []) : []))];
  return [
    ...(item.isOptional ? matchesOf(rest, at, matched, starting) : []),
    ...next
      .filter(({ kind }) => item.kinds.includes(kind))
      .flatMap(({ kind, meaning, to }) => matchesOf(rest, to, { ...matched, [kind]: meaning }, starting)),
  ];
}
