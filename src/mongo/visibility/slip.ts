import { parentOf, quote } from "../../base/text.js";
import { matchesOf, splitPhrases } from "./globs.js";
import { choicesOf, mendingsOf } from "./near-globs.js";
import type { Visibility } from "./visibility.js";

/** A name or a value in a policy that narrowly misses a stored one. */
export interface Slip {
  key: "rows" | "hide.collections" | "hide.fields";
  /** The one that the rule was meant for. */
  collection: string;
  written: string;
  /** Undefined for a name in the wrong list of `hide`: a collection among the fields, or a field among the collections. */
  nearest?: string;
  /** The collection or the field that was searched, for a slip inside a filter. */
  within?: string;
  /** Whether more is seen than was meant. If not, less is. */
  showsMore: boolean;
}

export function slipText({ key, written, nearest, within }: Slip): string {
  if (nearest === undefined)
    return `${key} has ${quote(written)}, which belongs in hide.${key === "hide.fields" ? "collections" : "fields"}.`;
  return `${key} has ${quote(written)}, which is stored nowhere${within ? ` in ${within}` : ""}, but ${quote(nearest)} is.`;
}

/** The slips in the names of collections. `names` has all that are stored. */
export function nameSlips(visibility: Visibility, names: string[]): Slip[] {
  const { hide, globs, databases, definitions, rows } = visibility;
  const matches = (glob: string, among: string[]): string[] =>
    matchesOf("collections", glob, among, databases);
  const slipsOf = (key: Slip["key"], entry: string, showsMore: boolean): Slip[] =>
    choicesOf(entry).flatMap((written): Slip[] => {
      if (matches(written, names).length > 0) return [];
      const shown = names.filter((name) => !visibility.hidesByName(name));
      const owner = parentOf(written);
      if (key === "hide.collections" && shown.includes(owner) && !definitions.confirmed.includes(written))
        return [{ key, collection: owner, written, showsMore }];
      const meant = mendingsOf(written, shown, definitions.confirmed).flatMap((glob) => matches(glob, shown));
      return [...new Set(meant)].map((name) => ({
        key,
        collection: name,
        written,
        nearest: name,
        showsMore,
      }));
    });
  const isName = (phrase: string): boolean => matches(phrase, names).length > 0;
  // If such a collection is renamed, its references no longer filter it.
  const referring = [...definitions.collections.keys()].filter((name) => rows.ruleOf(name)?.parents.length);
  return [
    ...globs.collections.flatMap((glob) => slipsOf("hide.collections", glob, true)),
    ...(hide.rows ?? []).flatMap(({ collections, filter }) =>
      Object.values(splitPhrases(collections, isName))
        .flat()
        .flatMap((glob) => slipsOf("rows", glob, Object.keys(filter).length > 0)),
    ),
    ...referring
      .flatMap((name) => slipsOf("rows", name, true))
      .filter(
        ({ collection }) =>
          !visibility.hidesCollection(collection) && !rows.ruleOf(collection)?.parents.length,
      ),
  ];
}
