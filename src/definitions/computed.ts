import type { CollectionDefinition, Definitions, Reference, Rollup } from "./definitions.js";

/** A field that is worked out, and not stored. */
export type Computed =
  | { kind: "expression"; expression: unknown }
  | { kind: "rollup"; rollup: Rollup }
  /** The alias of a reference with `asOf`. It holds the document in force for the field `key`. */
  | { kind: "inForce"; key: string; reference: Reference & Required<Pick<Reference, "asOf">> };

/** By path. */
export function computedFields(
  collection: Pick<CollectionDefinition, "fields"> | undefined,
): Map<string, Computed> {
  const computed = new Map<string, Computed>();
  for (const [path, { expression, rollup, reference }] of collection?.fields ?? []) {
    if (expression !== undefined) computed.set(path, { kind: "expression", expression });
    if (rollup) computed.set(path, { kind: "rollup", rollup });
    if (reference?.as && reference.asOf && !collection?.fields.has(reference.as))
      computed.set(reference.as, {
        kind: "inForce",
        key: path,
        reference: { ...reference, asOf: reference.asOf },
      });
  }
  return computed;
}

/** The field of a rollup's own collection that the other side refers to. */
export function rollupKey({ from, via }: Rollup, { collections }: Definitions): string {
  return collections.get(from)?.fields.get(via)?.reference?.field ?? "_id";
}
