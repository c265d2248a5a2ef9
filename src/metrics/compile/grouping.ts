import type { Document } from "mongodb";
import type { Measure } from "../../definitions/metric.js";

/** The accumulators whose partial results can be combined, so that documents may be grouped before a join. */
const COMBINES = new Set(["$sum", "$count", "$avg", "$min", "$max"]);

export function canRegroup({ value = {} }: Measure): boolean {
  return Object.keys(value).every((operator) => COMBINES.has(operator));
}

/** Writes a chain of `$group` stages, each coarser than the last, that ends in one field for each measure. */
export class Grouping {
  /** By name, the expression that gives each key at this point of the pipeline. */
  readonly keys = new Map<string, unknown>();
  readonly #sums = new Map<string, [operator: string, argument: unknown]>();
  /** For each distinct count, the name of the key that holds its field. */
  readonly #counted = new Map<string, string>();
  readonly #averages: string[] = [];
  /** Whether a distinct count groups by its field, and does not collect a set of its values. */
  readonly #inSteps: boolean;

  /** `measures` have their values as they are in the pipeline, and `keyOf` gives a counted field. */
  constructor(
    measures: Measure[],
    keyOf: (path: string) => unknown,
    { isJoinedLater, usesSets }: { isJoinedLater: boolean; usesSets: boolean },
  ) {
    const fields = [...new Set(measures.flatMap(({ distinct }) => distinct ?? []))];
    this.#inSteps = !usesSets && fields.length === 1 && measures.every(canRegroup);
    for (const [at, field] of fields.entries()) this.keys.set(`each${at}`, keyOf(field));
    for (const { name, value = {}, distinct } of measures) {
      const [operator = "", argument] = Object.entries(value)[0] ?? [];
      if (distinct) this.#counted.set(name, `each${fields.indexOf(distinct)}`);
      else if (operator === "$count") this.accumulate(name, "$sum", 1);
      else if (operator === "$avg" && (this.#inSteps || isJoinedLater)) {
        this.#averages.push(name);
        this.accumulate(name, "$sum", argument);
        this.accumulate(`${name}#count`, "$sum", { $cond: [{ $isNumber: argument }, 1, 0] });
      } else this.accumulate(name, operator, argument);
    }
  }

  accumulate(name: string, operator: string, argument: unknown): void {
    this.#sums.set(name, [operator, argument]);
  }

  /** Groups by these keys, and by the fields that are counted. Keys that `areFinal` are never grouped more coarsely. */
  step(names: string[], areFinal = false): Document {
    const all = [...names, ...new Set(this.#counted.values())];
    const stage = this.#group(all, {}, areFinal ? names : []);
    for (const name of all) this.keys.set(name, all.length === 1 ? "$_id" : `$_id.${name}`);
    for (const [name, [operator]] of this.#sums) this.accumulate(name, operator, `$${name}`);
    return stage;
  }

  /** The last stages. `_id` is the one key itself, or a document of several. */
  finish(names: string[]): Document[] {
    const stages = this.#inSteps ? [this.step(names, true)] : [];
    const counts: Document = {};
    const results: Document = {};
    for (const [name, key] of this.#counted) {
      const value = this.keys.get(key);
      // Every value is greater than null, and a missing one is not.
      if (this.#inSteps) counts[name] = { $sum: { $cond: [{ $gt: [value, null] }, 1, 0] } };
      else {
        counts[name] = { $addToSet: value };
        results[name] = { $size: { $filter: { input: `$${name}`, cond: { $gt: ["$$this", null] } } } };
      }
    }
    for (const name of this.#averages) {
      const count = `$${name}#count`;
      results[name] = { $cond: [{ $gt: [count, 0] }, { $divide: [`$${name}`, count] }, null] };
    }
    stages.push(this.#group(names, counts, this.#inSteps ? [] : names));
    return Object.keys(results).length > 0 ? [...stages, { $set: results }] : stages;
  }

  #group(names: string[], more: Document, final: string[]): Document {
    // Inside a document, a missing field and a null would be two groups.
    const keyOf = (name: string): unknown =>
      final.includes(name) && name !== "period"
        ? { $ifNull: [this.keys.get(name), null] }
        : this.keys.get(name);
    const id =
      names.length > 1
        ? Object.fromEntries(names.map((name) => [name, keyOf(name)]))
        : this.keys.get(names[0] ?? "");
    const sums = [...this.#sums].map(([name, [operator, argument]]) => [name, { [operator]: argument }]);
    return { $group: { _id: id ?? null, ...Object.fromEntries(sums), ...more } };
  }
}
