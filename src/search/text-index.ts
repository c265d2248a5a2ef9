import { termsOf } from "./terms.js";

/** A match that scores less than this is unrelated to the query. */
export const RELATED: number = 0.2;

/** Ranks short texts by the cosine of their TF-IDF vectors. */
export class TextIndex<Id> {
  readonly #texts = new Map<Id, Set<string>>();
  readonly #postings = new Map<string, Set<Id>>();

  get size(): number {
    return this.#texts.size;
  }

  /** Replaces any text that `id` had. */
  add(id: Id, text: string): void {
    this.remove(id);
    const terms = new Set(termsOf(text));
    this.#texts.set(id, terms);
    for (const term of terms) this.#postings.set(term, (this.#postings.get(term) ?? new Set<Id>()).add(id));
  }

  remove(id: Id): void {
    for (const term of this.#texts.get(id) ?? []) {
      const ids = this.#postings.get(term);
      ids?.delete(id);
      if (ids?.size === 0) this.#postings.delete(term);
    }
    this.#texts.delete(id);
  }

  /** Matches, best first, with scores from 0 to 1. */
  search(query: string): Iterable<{ id: Id; score: number }> {
    const terms = new Set(termsOf(query));
    const dots = new Map<Id, number>();
    for (const term of terms) {
      const weight = this.#weight(term) ** 2;
      for (const id of this.#postings.get(term) ?? []) dots.set(id, (dots.get(id) ?? 0) + weight);
    }
    const norm = this.#norm(terms);
    return [...dots]
      .map(([id, dot]) => ({ id, score: Math.min(1, dot / norm / this.#norm(this.#texts.get(id) ?? [])) }))
      .sort((a, b) => b.score - a.score);
  }

  #weight(term: string): number {
    return 1 + Math.log((this.size + 1) / ((this.#postings.get(term)?.size ?? 0) + 1));
  }

  #norm(terms: Iterable<string>): number {
    let sum = 0;
    for (const term of terms) sum += this.#weight(term) ** 2;
    return Math.sqrt(sum);
  }
}
