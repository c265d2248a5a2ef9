import type { Document } from "mongodb";
import { isNumeric } from "../../language/values.js";
import { soleStored } from "../../lineage/origin.js";
import { isArray, meaningOf, nameOf, type Shape, typesOf } from "../../lineage/shape.js";

const CONVERSIONS: Record<string, Document | undefined> = {
  String: { to: "string" },
  ObjectId: { to: "objectId" },
  UUID: { to: { type: "binData", subtype: 4 }, format: "uuid" },
  Number: { to: "decimal" },
};

/**
 * An expression for a key in each type that the other side stores, if a reference links the two and their types
 * differ. Only this side is converted, so that the other side's index still serves.
 */
export function keyAcrossTypes(key: unknown, ours: Shape, theirs: Shape): unknown {
  const [ourClass, theirClass] = [pointerClassOf(ours), pointerClassOf(theirs)];
  if (
    !ourClass !== !theirClass &&
    !isArray(ours) &&
    [ours, theirs].every((side) => kindsIn(side).join() === "String")
  ) {
    const text = { $toString: key };
    if (theirClass) return { $concat: [`${theirClass}$`, text] };
    return { $last: { $split: [text, { $literal: "$" }] } };
  }
  const target = targetOf(ours);
  if (!target || target !== targetOf(theirs) || ![ours, theirs].some(hasReference)) return undefined;
  const [from, to] = [kindsIn(ours), kindsIn(theirs)];
  if (new Set([...from, ...to]).size < 2 || !to.some((type) => CONVERSIONS[type])) return undefined;

  const format = from.includes("UUID") ? { format: "uuid" } : {};
  const forms = (input: unknown): unknown[] =>
    to.map((type) => {
      const conversion = CONVERSIONS[type];
      return conversion ? { $convert: { input, ...format, ...conversion, onError: input } } : input;
    });
  if (!isArray(ours)) return to.length === 1 ? forms(key)[0] : forms(key);
  const input = { $cond: [{ $isArray: key }, key, [key]] };
  return { $concatArrays: forms("$$this").map((item) => ({ $map: { input, in: item } })) };
}

/** Parse Server stores a reference as its class, a `$` and the id: "Team$k3x9". */
function pointerClassOf(shape: Shape): string | undefined {
  const classes = new Set(
    soleStored(shape)?.field?.values.map((text) => /^([A-Z_]\w*)\$\w+$/.exec(text)?.[1]),
  );
  return classes.size === 1 ? [...classes][0] : undefined;
}

/** A bare id as the field stores it, if that holds such references. */
export function asPointer(literal: unknown, shape: Shape): unknown {
  const pointerClass = typeof literal === "string" && /^\w+$/.test(literal) && pointerClassOf(shape);
  return pointerClass ? `${pointerClass}$${literal}` : literal;
}

/** The key that a value refers to, or else the value itself, so that two references to one key are linked too. */
function targetOf(shape: Shape): string | undefined {
  const reference = meaningOf(shape)?.definition.reference;
  const place = soleStored(shape);
  return reference ? `${reference.collection}.${reference.field}` : place && nameOf(place);
}

function hasReference(shape: Shape): boolean {
  return meaningOf(shape)?.definition.reference !== undefined;
}

function kindsIn(shape: Shape): string[] {
  return [...new Set(typesOf(shape).map((type) => (isNumeric(type) ? "Number" : type)))];
}
