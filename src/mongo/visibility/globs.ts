import picomatch from "picomatch";
import { isIndex } from "../language/values.js";

/** The names of the databases, which a glob may start with. */
export interface DatabaseNames {
  main: string;
  others: string[];
}

export const WILDCARD = /[*?[{]/;
/** What may stand between two globs, or inside one name. */
const BETWEEN_WORDS = /(?<=[^\s,;|])(?=[\s,;|])(?![^{]*\})/;
const MAX_WORDS = 6;

/** Case is ignored, and `*` crosses dots: `*.email` also hides `suppliers.contact.email`. */
export function globToRegex(glob: string): RegExp {
  return picomatch.makeRe(glob.replaceAll(/[()|]/g, "\\$&"), {
    bash: true,
    dot: true,
    nocase: true,
    nonegate: true,
    fastpaths: false,
  });
}

/** One way to read a glob. */
export interface GlobReading {
  glob: string;
  /** The start of a regular expression that keeps it out of the other databases, or nothing. */
  guard: string;
}

export function regexOf({ glob, guard }: GlobReading): RegExp {
  return new RegExp(guard + globToRegex(glob).source, "is");
}

/** A glob that can be read in two ways covers both, since a rule that matches nothing fails in silence. */
export function collectionReadings(glob: string, databases: DatabaseNames): GlobReading[] {
  return inDatabases(glob, databases, (rest) => [rest]);
}

export function fieldReadings(glob: string, databases: DatabaseNames): GlobReading[] {
  return inDatabases(glob, databases, pathReadings);
}

/** Those of the names that a glob, taken whole, matches. A field's name is `collection.path`. */
export function matchesOf(
  kind: "collections" | "fields",
  glob: string,
  names: string[],
  databases: DatabaseNames,
): string[] {
  const patterns = (kind === "fields" ? fieldReadings : collectionReadings)(glob, databases).map(regexOf);
  return names.filter((name) => patterns.some((pattern) => pattern.test(name)));
}

function inDatabases(
  glob: string,
  { main, others }: DatabaseNames,
  readingsOf: (rest: string) => string[],
): GlobReading[] {
  const after = (name: string): string[] =>
    name && glob.toLowerCase().startsWith(`${name.toLowerCase()}.`) && glob.length > name.length + 1
      ? readingsOf(glob.slice(name.length + 1))
      : [];
  const anywhere = [...readingsOf(glob), ...after("db")];
  const qualified = others.flatMap((name) =>
    [...anywhere.filter((each) => !each.startsWith("*")), ...after(name)].map((each) => `${name}.${each}`),
  );
  const prefixes = others.map((name) => name.replaceAll(/\W/g, "\\$&")).join("|");
  return [
    ...[...new Set([...anywhere, ...qualified])].map((each) => ({ glob: each, guard: "" })),
    ...after(main).map((each) => ({ glob: each, guard: prefixes && `^(?!(?:${prefixes})\\.)` })),
  ];
}

function pathReadings(glob: string): string[] {
  const dot = glob.indexOf(".");
  if (dot < 0) return [`*.${glob}`];
  const path = withoutIndexes(glob.slice(dot + 1).replaceAll("[]", ""));
  return [glob, `${glob.slice(0, dot)}.${path}`].flatMap((each) => [each, each.replaceAll(".**.", ".")]);
}

/** `cards.0.number` is `cards.number`. A first name is never a position. */
export function withoutIndexes(path: string): string {
  return path
    .split(".")
    .filter((segment, at) => at === 0 || !isIndex(segment))
    .join(".");
}

/**
 * `people.ssn people.email` is two globs, and `people.Home Phone` is one. So a phrase stays whole where `isName`
 * knows it. Elsewhere each word is one of the `globs`, and the `phrases` are the longer names that they may form.
 */
export function splitPhrases(
  entry: string,
  isName: (phrase: string) => boolean,
): { globs: string[]; phrases: string[] } {
  const words = entry.trim().split(BETWEEN_WORDS);
  const join = (from: number, to: number): string =>
    words
      .slice(from, to)
      .join("")
      .replace(/^[\s,;|]+/, "");
  const globs: string[] = [];
  const phrases = new Set<string>();
  for (let from = 0; from < words.length;) {
    const longest = Math.min(words.length, from + MAX_WORDS);
    const ends = [words.length, ...Array.from({ length: longest - from }, (_, at) => longest - at)];
    const longer = ends.filter((to) => to > from + 1 && (from === 0 || to <= longest));
    const end = longer.find((to) => isName(join(from, to))) ?? from + 1;
    for (const to of longer) if (to > end) phrases.add(join(from, to));
    globs.push(join(from, end));
    from = end;
  }
  return { globs: globs.filter(Boolean), phrases: [...phrases] };
}
