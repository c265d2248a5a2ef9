import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { keyIdentity } from "../../mongo/bind/values/keys.js";
import { layOut, type Selection } from "../emit/source.js";
import { type Evaluation, repeatedKey } from "./evaluation.js";

const MOST_SHARED = 1000;

/** The values that a selection wants of the documents behind keys. Memory is bounded, however many keys there are. */
export class FarSide {
  /** Null for a key that was looked for and not found. */
  readonly #held = new Map<string, unknown[] | null>();
  /** Most keys have one of a few values, such as a region. */
  readonly #shared = new Map<unknown, unknown[]>();
  #holdsAll = false;

  constructor(
    private readonly selection: Selection,
    private readonly field: string,
    private readonly evaluation: Evaluation,
    /** The fields that must hold one currency throughout. */
    private readonly currencies: string[] = [],
  ) {}

  /** Reads all of the side, unless it has more documents than `most`. Gives their keys. */
  async hold(most: number, keepsKeys = false): Promise<unknown[] | undefined> {
    const { count, keys } = await this.#read(undefined, most + 1, keepsKeys);
    this.#holdsAll = count <= most;
    if (!this.#holdsAll) this.#held.clear();
    return this.#holdsAll ? keys : undefined;
  }

  /** For each key, its document's values, or undefined if it has none that meets the conditions. */
  async lookUp(keys: unknown[]): Promise<(unknown[] | undefined)[]> {
    const identities = keys.map((key) => (key == null ? undefined : keyIdentity(key)));
    if (!this.#holdsAll) {
      const { heldKeys, batch } = this.evaluation.limits;
      if (this.#held.size > heldKeys) this.#held.clear();
      const wanted = new Map<string, unknown>();
      for (const [at, identity] of identities.entries())
        if (identity !== undefined && !this.#held.has(identity)) wanted.set(identity, keys[at]);
      const all = [...wanted.values()];
      for (let at = 0; at < all.length; at += batch) await this.#read(all.slice(at, at + batch));
      for (const identity of wanted.keys()) if (!this.#held.has(identity)) this.#held.set(identity, null);
    }
    return identities.map((identity) =>
      identity === undefined ? undefined : (this.#held.get(identity) ?? undefined),
    );
  }

  async #read(
    wanted: unknown[] | undefined,
    limit?: number,
    keepsKeys = false,
  ): Promise<{ count: number; keys: unknown[] }> {
    const { selection, field, evaluation } = this;
    const { stages, columns } = layOut(selection, evaluation.known, false);
    const names = columns.map((_column, at) => `value${at}`);
    const project = {
      _id: `$${field}`,
      ...Object.fromEntries(columns.map((column, at) => [names[at], column])),
    };
    let found = new Map<string, unknown[]>();
    let result = { count: 0, keys: [] as unknown[] };
    const take = (row: Document): void => {
      result.count++;
      const values = this.#sharedForm(names.map((name): unknown => row[name] ?? null));
      for (const key of Array.isArray(row._id) ? new Set<unknown>(row._id) : [row._id]) {
        if (key == null) continue;
        const identity = keyIdentity(key);
        // A filter holds if it holds for any of them, but a value has to be one.
        if (names.length > 0 && found.has(identity)) throw repeatedKey();
        found.set(identity, values);
        if (keepsKeys) result.keys.push(key);
      }
    };
    const isCut = limit !== undefined && (await evaluation.sizeOf(selection.collection)) >= limit;
    await evaluation.read(
      selection.collection,
      [...stages, ...(isCut ? [{ $limit: limit }] : []), { $project: project }],
      {
        keys: wanted && [{ path: field, values: wanted }],
        currencies: this.currencies,
        begin: () => {
          // The whole side goes straight to where it is held.
          found = wanted ? new Map() : (this.#held as Map<string, unknown[]>);
          found.clear();
          result = { count: 0, keys: [] };
          return async (rows) => rows.forEach(take);
        },
      },
    );
    if (wanted) for (const [identity, values] of found) this.#held.set(identity, values);
    return result;
  }

  #sharedForm(values: unknown[]): unknown[] {
    const [only] = values;
    if (values.length > 1 || (typeof only === "object" && only !== null)) return values;
    if (!this.#shared.has(only) && this.#shared.size < MOST_SHARED) this.#shared.set(only, values);
    return this.#shared.get(only) ?? values;
  }
}

/** Whether a filter holds where there is no document at all, as behind a key that matches nothing. */
export function holdsForNone(filter: Document): boolean {
  return Object.entries(filter).every(([key, test]) => {
    if (key === "$and") return (test as Document[]).every(holdsForNone);
    if (key === "$or" || key === "$nor") return (test as Document[]).some(holdsForNone) === (key === "$or");
    return holdsForMissing(test);
  });
}

function holdsForMissing(test: unknown): boolean {
  if (!isDocument(test)) return test === null;
  return Object.entries(test).every(([operator, operand]) => {
    if (operator === "$not") return !holdsForMissing(operand);
    if (operator === "$exists") return !operand || operand === "false";
    const namesNull = [operand].flat().includes(null);
    return /^\$(ne|nin)$/.test(operator) ? !namesNull : /^\$(eq|in|[gl]te)$/.test(operator) && namesNull;
  });
}
