import type { Document } from "mongodb";
import type { Definitions, Reference } from "../../definitions/definitions.js";
import type { RowFilter } from "../../tools/context.js";
import { collectionReadings, type DatabaseNames, regexOf, splitPhrases } from "./globs.js";

/** Which of a collection's documents a policy keeps, with no look at the data. */
export interface RowRule {
  collection: string;
  /** Its own filters, as they were written. All of them apply. */
  filters: Document[];
  /** Its references to filtered collections. Each one that is set must lead to a kept row. */
  parents: { path: string; reference: Reference; rule: RowRule }[];
  /** Lists of those references' paths. At least one of each list must be set. */
  required: string[][];
  /** The sets of `rows` that filter it. */
  sets: Set<string>;
}

interface Entry extends Required<Omit<RowFilter, "me">> {
  /** False for `{}`, which only opens a collection. */
  isFilter: boolean;
  covers(collection: string): boolean;
}

/** What a policy's sets of `rows` mean. Each set must let a document through, so one can never widen another. */
export class RowSets {
  readonly #entries: Entry[];
  readonly #sets: string[];
  readonly #rules = new Map<string, RowRule | undefined>();
  readonly #reach = new Map<string, Set<string>>();

  constructor(
    rows: RowFilter[],
    databases: DatabaseNames,
    private readonly definitions: Definitions,
  ) {
    this.#entries = rows.map(({ collections, filter, set = "" }) => {
      const { globs, phrases } = splitPhrases(collections, () => false);
      const patterns = [...globs, ...phrases]
        .flatMap((glob) => collectionReadings(glob, databases))
        .map(regexOf);
      const covers = (name: string): boolean => patterns.some((pattern) => pattern.test(name));
      return { collections, filter, set, isFilter: Object.keys(filter).length > 0, covers };
    });
    this.#sets = [...new Set(this.#entries.map(({ set }) => set))];
  }

  /** Undefined if no filter reaches it. */
  ruleOf(collection: string): RowRule | undefined {
    return this.#sets.length > 0 ? this.#ruleAfter([], collection) : undefined;
  }

  /** Whether some set has neither a filter that reaches it nor an entry for it. */
  leavesOut(collection: string): boolean {
    return this.#sets.some(
      (set) =>
        !this.ruleOf(collection)?.sets.has(set) &&
        !this.#entries.some((entry) => entry.set === set && entry.covers(collection)),
    );
  }

  /** A view may rename or total the rows that it reads, so it needs a filter that was written for it. */
  leavesOutView(view: string, sources: string[]): boolean {
    return sources.some((source) =>
      [...(this.ruleOf(source)?.sets ?? [])].some(
        (set) =>
          !this.#entries.some(
            (entry) =>
              entry.set === set &&
              entry.isFilter &&
              entry.covers(view) &&
              !(entry.collections.includes("*") && entry.covers(source)),
          ),
      ),
    );
  }

  /** `trail` has the collections whose references led here. One back to any of them would close a ring. */
  #ruleAfter(trail: string[], collection: string): RowRule | undefined {
    // Outside a ring the trail changes nothing, so the rule is shared, and its keys are fetched once.
    const closers = trail.filter((name) => this.#reachOf(collection).has(name)).sort();
    const key = JSON.stringify([collection, closers]);
    if (this.#rules.has(key)) return this.#rules.get(key);

    const visited = [...closers, collection];
    const own = this.#entries.filter((entry) => entry.isFilter && entry.covers(collection));
    const parents = this.#referencesOf(collection).flatMap(({ path, reference }) => {
      const rule = !visited.includes(reference.collection) && this.#ruleAfter(visited, reference.collection);
      return rule ? [{ path, reference, rule }] : [];
    });
    const required = this.#sets
      .map((set) => parents.filter(({ rule }) => rule.sets.has(set)).map(({ path }) => path))
      .filter((paths) => paths.length > 0);
    const sets = new Set([...own.map(({ set }) => set), ...parents.flatMap(({ rule }) => [...rule.sets])]);
    const filters = own.map(({ filter }) => filter);
    this.#rules.set(key, sets.size > 0 ? { collection, filters, parents, required, sets } : undefined);
    return this.#rules.get(key);
  }

  #reachOf(collection: string): Set<string> {
    let reached = this.#reach.get(collection);
    if (!reached) {
      this.#reach.set(collection, (reached = new Set([collection])));
      for (const name of reached)
        for (const { reference } of this.#referencesOf(name)) reached.add(reference.collection);
    }
    return reached;
  }

  #referencesOf(collection: string): { path: string; reference: Reference }[] {
    return [...(this.definitions.collections.get(collection)?.fields ?? [])].flatMap(
      ([path, { reference }]) => (reference ? [{ path, reference }] : []),
    );
  }
}
