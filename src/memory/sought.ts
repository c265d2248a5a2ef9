import type { Document } from "mongodb";
import { inAnyCase } from "../base/operators.js";
import type { PathRead } from "../results/table.js";
import { DATE } from "./query/grounds.js";
import { type Literal, literalsOf } from "./query/literals.js";

export interface Place {
  collection: string;
  path: string;
}

/** A value, or a pattern, that a query compares a stored field with. */
export interface Sought extends Place {
  /** The value as it reads. */
  text: string;
  /** The condition that finds a document which holds it. */
  condition: unknown;
  /** Whether a result with rows proves that it is stored. */
  isRequired: boolean;
}

/** What binding found: the texts that it placed, and all the paths that are read. */
interface Bound {
  sought: (Place & { text: string })[];
  reads: PathRead[];
}

/** The texts and numbers of an input that may be stored values. */
export function valuesOf(input: Document): Literal[] {
  const isDate = ({ value, role, at }: Literal): boolean =>
    at.includes("$date") || (String(value).includes("-") && (DATE.test(String(value)) || role === "bound"));
  return literalsOf(input).filter((literal) =>
    typeof literal.value === "number"
      ? literal.field !== undefined && (literal.role === "equality" || literal.role === "exclusion")
      : !["period", "moment"].includes(literal.role) && literal.field !== "timezone" && !isDate(literal),
  );
}

export function soughtIn(input: Document, bound: Bound): Sought[] {
  const hasUnion = JSON.stringify(input).includes("$unionWith");
  return valuesOf(input).flatMap((literal) => {
    const { value, role, operator, at, isTidied } = literal;
    if (role !== "equality" && role !== "exclusion" && operator !== "$regex") return [];
    const holder = at.slice(0, -1).reduce((each: Document, key) => each[key] as Document, input);
    const condition =
      operator === "$regex"
        ? { $regex: value, $options: holder.$options ?? "" }
        : isTidied && typeof value === "string"
          ? inAnyCase(value)
          : value;
    const places = placesOf(literal, bound);
    const depthInFirstFilter =
      at[0] === "filter" ? at.length - 1 : at[1] === 0 && at[2] === "$match" ? at.length - 3 : 0;
    const isRequired = role === "equality" && depthInFirstFilter === 1 && places.length === 1 && !hasUnion;
    return places.map(({ collection, path }) => ({
      collection,
      path,
      text: String(value),
      condition,
      isRequired,
    }));
  });
}

/** The texts that a query tests for equality with something that no stored field explains. */
export function unplacedIn(input: Document, bound: Bound): string[] {
  return valuesOf(input)
    .filter(
      (literal) =>
        literal.role === "equality" &&
        typeof literal.value === "string" &&
        placesOf(literal, bound).length === 0,
    )
    .map(({ value }) => String(value));
}

/** Binding places only plain texts. A number, a label, an id or a pattern goes by its field's name. */
function placesOf({ value, field }: Literal, { sought, reads }: Bound): Place[] {
  const placed = sought.filter(({ text }) => text === value);
  if (placed.length > 0 || !field) return placed;
  const named = reads.filter(({ path }) => path === field);
  // A join puts its own name before the path.
  return named.length > 0 ? named : reads.filter(({ path }) => field.endsWith(`.${path}`));
}
