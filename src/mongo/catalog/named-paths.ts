import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { isIndex } from "../language/values.js";
import { factsOf } from "./sampling/value-facts.js";
import { ANY_KEY, childOf, type Field, inferSchema } from "./schema.js";

/** The frequency of a path that the sample lacks. */
const RARE = 0.001;

/** The schema of one path in documents that have it. With all else cut away, no limit of inference can drop it. */
export function schemaAlong(path: string, documents: Document[]): Field {
  return inferSchema(documents.map((document) => (along(document, path.split(".")) ?? {}) as Document));
}

function along(value: unknown, keys: string[]): unknown {
  const [key, ...rest] = keys;
  if (key === undefined) return value;
  if (Array.isArray(value)) {
    const items = [
      isIndex(key) ? along(value[Number(key)], rest) : undefined,
      ...value.map((item) => along(item, keys)),
    ].filter((item) => item !== undefined);
    return items.length > 0 ? items : undefined;
  }
  const inner = isDocument(value) && Object.hasOwn(value, key) ? along(value[key], rest) : undefined;
  return inner === undefined ? undefined : Object.fromEntries([[key, inner]]);
}

/** The schema, with the paths of `found` that it lacks. The same object if it lacks none. */
export function graft(schema: Field, found: Field, isFolded = false): Field {
  const added = [...found.children].flatMap(([key, child]): [string, Field][] => {
    const own = childOf(schema, key);
    const name = own && !schema.children.has(key) ? ANY_KEY : key;
    const grafted = own ? graft(own, child, isFolded || name === ANY_KEY) : asRare(child, isFolded);
    return grafted === own ? [] : [[name, grafted]];
  });
  if (added.length === 0) return schema;
  return {
    ...schema,
    types: [...new Set([...schema.types, ...found.types])].sort(),
    children: new Map([...schema.children, ...added]),
  };
}

function asRare({ types, children, ...facts }: Field, isFolded: boolean): Field {
  return {
    // Folded keys may include hidden ones, so their values are not kept.
    ...(isFolded ? factsOf([]) : facts),
    types,
    children: new Map([...children].map(([key, child]) => [key, asRare(child, isFolded)])),
    frequency: RARE,
    mayBeMissing: true,
    holders: 0n,
    isCategory: false,
    isUnique: false,
  };
}
