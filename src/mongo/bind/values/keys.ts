import { BSON, type ObjectId } from "mongodb";
import { isNumeric, typeOf } from "../../language/values.js";
import { convert } from "./literal.js";

const KEY_TYPES = ["ObjectId", "UUID", "Number", "String"];
const HEX_ID = /^([\da-f]{24}|[\da-f-]{36})$/i;

/** A key in each of the types that it can be written in. By default, in all that a key may be stored as. */
export function keyForms(key: unknown, types = KEY_TYPES): unknown[] {
  const own = typeOf(key);
  const kinds = new Set(types.map((type) => (isNumeric(type) ? "Number" : type)));
  if (own === "String") {
    const others = KEY_TYPES.flatMap((type) => (type !== own && kinds.has(type) ? convert(key, type) : []));
    // "007" and "7" are two keys, and only one of them is the number 7.
    const spelt = others.filter((form) => String(form) === String(key).toLowerCase());
    return spelt.length > 0 && !kinds.has(own) ? spelt : [key, ...spelt];
  }
  if (!kinds.has("String") || !(isNumeric(own) || KEY_TYPES.includes(own))) return [key];
  return isNumeric(own) ? [key, String(key)] : [key, String(key), String(key).toUpperCase()];
}

/** Equal for two values that are the same key: numbers of any type, and an id or a number beside its text. */
export function keyIdentity(key: unknown): string {
  if (typeof key === "string") return HEX_ID.test(key) ? key.toLowerCase() : key;
  const type = typeOf(key);
  // The driver's own text is joined from pieces, which is slow to look up.
  if (type === "ObjectId") return ((key as ObjectId).id as Buffer).toString("hex");
  if (isNumeric(type)) return Math.abs(Number(key)) < 2 ** 53 ? String(Number(key)) : String(key);
  return type === "UUID" ? String(key) : `\0${BSON.EJSON.stringify([key ?? null])}`;
}
