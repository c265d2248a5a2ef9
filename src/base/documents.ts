import { Binary, type Document } from "mongodb";

export function isDocument(value: unknown): value is Document {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** `Object.fromEntries` keeps a key named `__proto__` as data, which assignment does not. */
export function mapValues(document: Document, change: (value: unknown, key: string) => unknown): Document {
  return Object.fromEntries(Object.entries(document).map(([key, value]) => [key, change(value, key)]));
}

/** Every key with its value, at any depth. An array's items go by the array's key. */
export function* entriesWithin(value: unknown, key = ""): Generator<[key: string, value: unknown]> {
  yield [key, value];
  if (Array.isArray(value)) for (const item of value) yield* entriesWithin(item, key);
  else if (isDocument(value))
    for (const [name, item] of Object.entries(value)) yield* entriesWithin(item, name);
}

export function isUuid(binary: Binary): boolean {
  return binary.sub_type === Binary.SUBTYPE_UUID && binary.length() === 16;
}

/** Without the keys that have no value. */
export function present<Value extends object>(value: Value): Value {
  return Object.fromEntries(Object.entries(value).filter(([, item]) => item != null)) as Value;
}
