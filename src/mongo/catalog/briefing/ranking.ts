import { lastNameOf } from "../../../base/text.js";
import { TextIndex } from "../../../search/text-index.js";
import type { Dataset } from "../dataset.js";

const MAX_CANDIDATES = 60;

/** Scores collections against a question, by their names and by their fields and values. */
export class Ranking {
  /** Apart, since a long schema would drown its collection's name. */
  readonly #byName = new TextIndex<string>();
  readonly #bySchema = new TextIndex<string>();
  #names = new Set<string>();
  readonly #indexed = new Map<string, Dataset>();

  setNames(names: string[]): void {
    const current = new Set(names);
    for (const name of this.#names) {
      if (current.has(name)) continue;
      for (const index of [this.#byName, this.#bySchema]) index.remove(name);
      this.#indexed.delete(name);
    }
    for (const name of current) if (!this.#names.has(name)) this.#byName.add(name, name);
    this.#names = current;
  }

  add(dataset: Dataset): void {
    if (this.#indexed.get(dataset.name) === dataset) return;
    const words = dataset.fields.flatMap(([path, { isCategory, values }]) => [
      lastNameOf(path),
      ...(isCategory ? values : []),
    ]);
    const { description, segments, fields } = dataset.definition;
    const defined = [
      description,
      ...segments.flatMap((segment) => [segment.name, segment.description]),
      ...[...fields].flatMap(([path, field]) => [path, field.description, ...(field.values?.values() ?? [])]),
    ];
    this.#bySchema.add(dataset.name, [dataset.name, ...words, ...defined].join(" "));
    this.#indexed.set(dataset.name, dataset);
  }

  /** From 0 to 1, and 1 for a name like `tenant_7_log` that the question spells out. */
  scores(question: string): Map<string, number> {
    const scores = new Map<string, number>();
    for (const [index, weight] of [
      [this.#byName, 0.3],
      [this.#bySchema, 0.7],
    ] as const) {
      let taken = 0;
      for (const { id, score } of index.search(question)) {
        scores.set(id, (scores.get(id) ?? 0) + score * weight);
        if (++taken === MAX_CANDIDATES) break;
      }
    }
    const spelt = new Set(question.toLowerCase().match(/[\p{L}\p{N}]+(?:[_.-]+[\p{L}\p{N}]+)+/gu));
    for (const name of spelt.size > 0 ? this.#names : [])
      if (spelt.has(name.toLowerCase())) scores.set(name, 1);
    return scores;
  }
}
