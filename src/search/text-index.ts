import { isGrammar, isSubject, type Token, tokensOf } from "./terms.js";
import { Vocabulary } from "./vocabulary.js";

/** A match that scores less than this is unrelated to the query. */
export const RELATED = 0.4;

/** What is left of a score when two texts share a form, like "how many ... last week", and no subject. */
const OFF_SUBJECT = 0.15;
const GRAMMAR_WEIGHT = 0.2;
/** Rarity is judged as if the index held this many more texts, so that it means something in a small one. */
const UNSEEN_TEXTS = 20;

interface Match<Id> {
  id: Id;
  /** From 0 to 1. A text with the same terms as the query scores 1. */
  score: number;
}

interface Text<Id> {
  id: Id;
  /** Its place in a search's tallies. */
  slot: number;
  terms: string[];
}

/** The slots of the texts that have a term, and the share of each text that the term makes up. */
interface Postings {
  slots: number[];
  shares: number[];
}

/**
 * Ranks texts by how much of the query they cover, with rare terms counting most, and by how much of them the
 * query covers. A text's own weights depend on no other text, so a change to the index touches only that text.
 */
export class TextIndex<Id> {
  readonly #texts = new Map<Id, Text<Id>>();
  readonly #bySlot: (Text<Id> | undefined)[] = [];
  readonly #freeSlots: number[] = [];
  readonly #postings = new Map<string, Postings>();
  readonly #vocabulary = new Vocabulary();

  get size(): number {
    return this.#texts.size;
  }

  /** Replaces any text that `id` had. */
  add(id: Id, text: string): void {
    this.remove(id);
    const tokens = tokensOf(text);
    const weights = weightsOf(tokens);
    const total = [...weights.values()].reduce((sum, { weight }) => sum + weight, 0);
    const slot = this.#freeSlots.pop() ?? this.#bySlot.length;
    const added = { id, slot, terms: [...weights.keys()] };
    this.#texts.set(id, added);
    this.#bySlot[slot] = added;

    for (const token of tokens) this.#vocabulary.add(token);
    for (const [term, { weight }] of weights) {
      const postings = this.#postings.get(term) ?? { slots: [], shares: [] };
      postings.slots.push(slot);
      postings.shares.push(weight / total);
      this.#postings.set(term, postings);
    }
  }

  remove(id: Id): void {
    const text = this.#texts.get(id);
    if (!text) return;
    this.#texts.delete(id);
    this.#bySlot[text.slot] = undefined;
    this.#freeSlots.push(text.slot);

    for (const term of text.terms) {
      const { slots, shares } = this.#postings.get(term)!;
      const at = slots.indexOf(text.slot);
      slots.splice(at, 1);
      shares.splice(at, 1);
      if (slots.length > 0) continue;
      this.#postings.delete(term);
      this.#vocabulary.remove(term);
    }
  }

  /** Matches, best first, sorted only as far as they are read. Texts removed in the meantime are skipped. */
  search(query: string): Iterable<Match<Id>> {
    const scores = this.#cubedScores(query);
    const texts = this.#bySlot.slice();
    const isPresent = (text: Text<Id>): boolean => this.#texts.has(text.id);
    return {
      *[Symbol.iterator]() {
        for (const slot of bestFirst(scores)) {
          const text = texts[slot]!;
          if (isPresent(text)) yield { id: text.id, score: Math.cbrt(scores[slot]!) };
        }
      },
    };
  }

  /** By slot. A score is the geometric mean of the query's coverage, taken twice, and the text's. */
  #cubedScores(query: string): Float32Array {
    const count = this.#bySlot.length;
    const ofQuery = new Float64Array(count);
    const ofText = new Float64Array(count);
    const lastMatched = new Uint32Array(count);
    const sharesSubject = new Uint8Array(count);

    const weights = weightsOf(tokensOf(query));
    let total = 0;
    let ordinal = 0;
    for (const [term, { token, weight }] of weights) {
      ordinal += 1;
      total += weight * this.#rarity(term);
      const standIns = this.#vocabulary.standInsFor(token).filter(([other]) => !weights.has(other));
      for (const [other, worth] of [[term, 1] as const, ...standIns]) {
        const postings = this.#postings.get(other);
        if (!postings) continue;
        const { slots, shares } = postings;
        const gain = worth * weight * Math.min(this.#rarity(term), this.#rarity(other));
        const subject = Number(isSubject(term) && isSubject(other));
        for (let at = 0; at < slots.length; at++) {
          const slot = slots[at]!;
          // Only a text's best stand-in for each term counts.
          if (lastMatched[slot] === ordinal) continue;
          lastMatched[slot] = ordinal;
          ofQuery[slot]! += gain;
          ofText[slot]! += worth * shares[at]!;
          sharesSubject[slot]! |= subject;
        }
      }
    }

    const offSubject = [...weights.keys()].some(isSubject) ? OFF_SUBJECT ** 3 : 1;
    const scores = new Float32Array(count);
    for (let slot = 0; slot < count; slot++) {
      if (lastMatched[slot] === 0) continue;
      const covered = ofQuery[slot]! / total;
      scores[slot] = covered * covered * Math.min(1, ofText[slot]!) * (sharesSubject[slot] ? 1 : offSubject);
    }
    return scores;
  }

  #rarity(term: string): number {
    return 2 + Math.log((this.size + UNSEEN_TEXTS) / ((this.#postings.get(term)?.slots.length ?? 0) + 1));
  }
}

/** By term. Each repeat of a term adds less than the one before. */
function weightsOf(tokens: Token[]): Map<string, { token: Token; weight: number }> {
  const weights = new Map<string, { token: Token; weight: number; count: number }>();
  for (const token of tokens) {
    const count = (weights.get(token.term)?.count ?? 0) + 1;
    const weight = (isGrammar(token.term) ? GRAMMAR_WEIGHT : 1) * (1 + Math.log(count) / 2);
    weights.set(token.term, { token, count, weight });
  }
  return weights;
}

/** The slots that score above 0, a band of scores at a time, so that most are never sorted. */
function* bestFirst(scores: Float32Array): Iterable<number> {
  for (let ceiling = 1; ceiling > 0;) {
    const floor = ceiling > 1e-4 ? ceiling / 3 : 0;
    const band: number[] = [];
    for (let slot = 0; slot < scores.length; slot++) {
      if (scores[slot]! > floor && scores[slot]! <= ceiling) band.push(slot);
    }
    yield* band.sort((a, b) => scores[b]! - scores[a]!);
    ceiling = floor;
  }
}
