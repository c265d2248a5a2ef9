import type { CollationOptions } from "mongodb";
import { isCredential, suggestsCredential } from "../../base/credentials.js";
import { lastNameOf, parentOf } from "../../base/text.js";
import { type Computed, computedFields } from "../../definitions/computed.js";
import type { StoredTime } from "../../time/stored.js";
import { joinPath, prefixesOf } from "../language/values.js";
import { withoutIndexes } from "../visibility/globs.js";
import type { Visibility } from "../visibility/visibility.js";
import { ANY_KEY, dottedKeysIn, type Field, fieldAt, pathsIn } from "./schema.js";
import {
  type Reads,
  readsHidden,
  restsOnHidden,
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
  /** The fields that are worked out, hidden ones too. */
  readonly computed: Map<string, Computed>;
  readonly #visible: Set<string>;
  /** The paths that the sample shows to be credentials. */
  readonly #credentials = new Set<string>();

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
      if (schema && visibility.hidesSecrets && isCredentialField(path, field, schema))
        this.#credentials.add(path);
      if (this.#matches(path)) hidden.add(path);
      else this.fields.push([path, field]);
    }
    this.#visible = new Set(this.fields.map(([path]) => path));
    this.hiddenPaths = [...hidden].filter(
      (path) => prefixesOf(path).find((prefix) => hidden.has(prefix)) === path,
    );
    this.computed = computedFields(visibility.definitions.collections.get(name));
    // An alias does not take the place of a stored field.
    for (const [path, { kind }] of this.computed)
      if (kind === "inForce" && schema?.children.has(path)) this.computed.delete(path);
    for (const [path, expression] of schema ? dottedKeysIn(schema) : [])
      if (this.#visible.has(path) && !this.computed.has(path))
        this.computed.set(path, { kind: "expression", expression });
    this.definition = visibleDefinition(this);
  }

  hides(path: string): boolean {
    return this.hidesByName(path) || (this.computedAt(path) !== "" && restsOnHidden(this, path));
  }

  /** The computed field that the path is, or lies inside. Empty if there is none. */
  computedAt(path: string): string {
    return (this.computed.size > 0 && prefixesOf(path).find((prefix) => this.computed.has(prefix))) || "";
  }

  /** Whether the policy names the path itself, whatever it may be computed from. */
  hidesByName(path: string): boolean {
    return !this.#visible.has(path) && this.#matches(path);
  }

  /** How a field holds time: as the definitions say, or else as a `utc_day` if it has only midnights UTC. */
  storedTime(path: string): StoredTime | undefined {
    const { stored } = this.definition.fields.get(path) ?? {};
    if (stored || this.computed.has(path) || !this.schema) return stored;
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
    if (
      this.#credentials.size > 0 &&
      prefixesOf(withoutIndexes(path)).some((each) => this.#credentials.has(each))
    )
      return true;
    return this.ruleNames.some((collection) => this.visibility.hidesField(collection, path));
  }
}

function isCredentialField(path: string, { credentials, isOpaque = false }: Field, schema: Field): boolean {
  const hasSibling = (key: string): boolean => fieldAt(schema, joinPath(parentOf(path), key)) !== undefined;
  return (
    credentials === "most" ||
    isCredential(path) ||
    (isOpaque && suggestsCredential(lastNameOf(path), hasSibling))
  );
}
