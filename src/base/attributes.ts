import { entriesWithin } from "./documents.js";

type Plain = string | number | boolean;

/** What is known of a person, such as their email. `{"$me": name}` reads the asker's. */
export type Attributes = Record<string, Plain | Plain[]>;

/** The attributes that a filter or a whole request names itself. */
export function attributesIn(value: unknown): string[] {
  return [...entriesWithin(value)].flatMap(([key, name]) => (key === "$me" ? [String(name)] : []));
}

export function onlyAttributes(attributes: Attributes, names: string[]): Attributes {
  return Object.fromEntries(
    Object.entries(attributes)
      .filter(([name]) => names.includes(name))
      .sort(([a], [b]) => (a < b ? -1 : 1)),
  );
}

/** Blank attributes, with which a filter can be checked when nobody is asking. */
export function standIns(names: string[]): Attributes {
  return Object.fromEntries(names.map((name) => [name, ""]));
}
