import { hashOf } from "../base/hash.js";
import type { Definitions } from "../definitions/definitions.js";
import type { PathRead } from "../results/table.js";

const MARK_LENGTH = 8;

/**
 * Marks for how the definitions have these paths drawn: each code's label, a currency, a unit of time.
 * They change no query, and yet decide what its figures say. A mark is its subject, then its value.
 */
export function drawnMarks({ collections }: Definitions, reads: PathRead[]): string[] {
  const marks = reads.flatMap(({ collection, path }) => {
    const { values = [], stored, format = "" } = collections.get(collection)?.fields.get(path) ?? {};
    const pairs = [
      ...values,
      ["$stored", stored],
      ["$currency", /^[A-Z]{3}$/.test(format) ? format : undefined],
    ];
    return pairs.flatMap(([key, value]) =>
      value === undefined ? [] : hashOf([collection, path, key], MARK_LENGTH) + hashOf(value, MARK_LENGTH),
    );
  });
  return [...new Set(marks)];
}

/** A label that was added or removed misleads nobody. One that now stands for something else does. */
export function isDrawnOtherwise(before: string[] = [], now: string[] = []): boolean {
  const bySubject = new Map(before.map((mark) => [mark.slice(0, MARK_LENGTH), mark]));
  return now.some((mark) => (bySubject.get(mark.slice(0, MARK_LENGTH)) ?? mark) !== mark);
}
