import { narrowlyMissed } from "../../base/narrow-miss.js";
import { lastNameOf } from "../../base/text.js";
import { prefixesOf } from "../language/values.js";
import { WILDCARD } from "./globs.js";

const LITERAL_PIECE = /[^.*?[\]]+/g;
const WORD_START = /(?<=[\s_-])|(?=[\s_-])|(?<=\p{Ll})(?=\p{Lu})/u;
const MAX_WORDS = 12;

/** `users.{ssn,dob}` as two globs, since a slip in one choice would hide behind the other. */
export function choicesOf(glob: string): string[] {
  const [, before, choices, after = ""] = /^(.*?)\{([^{}]*,[^{}]*)\}(.*)$/s.exec(glob) ?? [];
  return choices ? choices.split(",").flatMap((choice) => choicesOf(before + choice + after)) : [glob];
}

/** The glob with one narrow miss mended, in each way that the stored names suggest. Not all of them match a name. */
export function mendingsOf(glob: string, stored: string[], confirmed: string[]): string[] {
  if (confirmed.includes(glob)) return [];
  const near = (written: string, names: Iterable<string>): string[] =>
    [...names].filter((name) => narrowlyMissed(written, [name], confirmed));
  const names = new Set(stored.flatMap((name) => name.split(".")));
  const ofPieces = [...glob.matchAll(LITERAL_PIECE)].flatMap(({ 0: piece, index }) => {
    const [before, after] = [glob.slice(0, index), glob.slice(index + piece.length)];
    const isPartOfName = /[*?\]]$/.test(before) || /^[*?[]/.test(after);
    const candidates = isPartOfName ? new Set([...names].flatMap(runsOfWords)) : names;
    return near(piece, candidates).map((name) => before + name + after);
  });
  // A dot may be missing, as in `billing_invoices`.
  const isConfirmed = glob.split(".").some((piece) => confirmed.includes(piece));
  return [...ofPieces, ...(isConfirmed ? [] : near(glob, stored))];
}

/** What a wildcard's neighbour may stand for: `audit_log` has `audit`, `audit_` and `log`, but not `audi`. */
function runsOfWords(name: string): string[] {
  const words = name.split(WORD_START).slice(0, MAX_WORDS);
  return words.flatMap((_word, from) =>
    words.slice(from).map((_last, at) => words.slice(from, from + at + 1).join("")),
  );
}

/** Whether a field's glob could be meant for a collection. It saves sampling all the others. */
export function mayConcern(glob: string, collection: string): boolean {
  const start = prefixesOf(glob).slice(0, -1);
  if (start.length === 0 || WILDCARD.test(start.at(-1) ?? "")) return true;
  const names = [collection, lastNameOf(collection)];
  return [...start, ...start.map(lastNameOf)].some(
    (each) => names.includes(each) || narrowlyMissed(each, names),
  );
}
