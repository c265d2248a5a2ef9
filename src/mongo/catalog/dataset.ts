import type { CollationOptions } from "mongodb";
import type { StoredTime } from "../../time/stored.js";
import { prefixesOf } from "../language/values.js";
import type { Visibility } from "../visibility/visibility.js";
import { ANY_KEY, type Field, fieldAt, pathsIn } from "./schema.js";
import {
  hiddenComputed,
  type Reads,
  readsHidden,
  type VisibleDefinition,
  visibleDefinition,
} from "./visible-definition.js";

export type SampleFacts = Partial<Pick<Dataset, "sampleFailure" | "isWhole" | "collation">>;

/** A collection as one policy sees it. */
export class Dataset {
  /** The sampled paths that may be seen, parents first. */
  readonly fields: [path: string, field: Field][] = [];
  /** The hidden paths that are known, none inside another. There may be more, which the sample missed. */
  readonly hiddenPaths: string[];
  /** What the definitions file says of it, without what is hidden. */
  readonly definition: VisibleDefinition;
  /** Why there is no schema, if a sample was tried. Its types are unknown, and it may well have documents. */
  readonly sampleFailure: "timeout" | "error" | undefined;
  /** Whether the sample was all the documents that there were. */
  readonly isWhole: boolean;
  /** The collection's own, which a query follows unless it gives another. */
  readonly collation: CollationOptions | undefined;
  readonly #visible: Set<string>;
  /** The computed fields that read something hidden. */
  readonly #hiddenComputed = new Set<string>();

  constructor(
    readonly name: string,
    /** Includes hidden fields. Undefined where the data was not looked at. */
    readonly schema: Field | undefined,
    readonly visibility: Visibility,
    /** Its own name and, for a view, those whose rules it inherits. */
    readonly ruleNames: string[],
    { sampleFailure, isWhole = false, collation }: SampleFacts = {},
  ) {
    this.sampleFailure = sampleFailure;
    this.isWhole = isWhole;
    this.collation = collation;
    const hidden = new Set(ruleNames.flatMap((collection) => visibility.literalPaths(collection)));
    for (const [path, field] of schema ? pathsIn(schema) : []) {
      if (this.#matches(path)) hidden.add(path);
      else this.fields.push([path, field]);
    }
    this.#visible = new Set(this.fields.map(([path]) => path));
    this.hiddenPaths = [...hidden].filter(
      (path) => prefixesOf(path).find((prefix) => hidden.has(prefix)) === path,
    );
    for (const path of hiddenComputed(this)) this.#hiddenComputed.add(path);
    this.definition = visibleDefinition(this);
  }

  hides(path: string): boolean {
    if (this.#hiddenComputed.size > 0 && prefixesOf(path).some((prefix) => this.#hiddenComputed.has(prefix)))
      return true;
    return !this.#visible.has(path) && this.#matches(path);
  }

  /** How a field holds time: as the definitions say, or else as a `utc_day` if it has only midnights UTC. */
  storedTime(path: string): StoredTime | undefined {
    const { stored, expression, rollup } = this.definition.fields.get(path) ?? {};
    if (stored || expression !== undefined || rollup || !this.schema) return stored;
    const { dates, dateText = "" } = fieldAt(this.schema, path) ?? {};
    return dates?.areDays && dateText.length <= 10 ? "utc_day" : undefined;
  }

  /** Whether a filter or an expression of the definitions file reads something hidden in this collection. */
  readsHidden(reads: Reads): boolean {
    return readsHidden(this, reads);
  }

  /** Whether something known to be hidden lies inside the path. The empty path is the whole document. */
  hidesWithin(path: string): boolean {
    const outer = path ? path.split(".") : [];
    return this.hiddenPaths.some((hidden) => {
      const inner = hidden.split(".");
      return (
        inner.length > outer.length && outer.every((key, at) => inner[at] === key || inner[at] === ANY_KEY)
      );
    });
  }

  #matches(path: string): boolean {
    return this.ruleNames.some((collection) => this.visibility.hidesField(collection, path));
  }
}
