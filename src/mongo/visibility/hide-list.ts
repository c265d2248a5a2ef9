import { z } from "zod";
import { MangoError, messageOf } from "../../base/errors.js";
import { quote } from "../../base/text.js";

const QUOTES = `"'\`“”„‘’‚«»`;
/** A list in brackets may be quoted as a whole, with more quotes inside it. */
const QUOTED = `[${QUOTES}]+(\\[.*\\](?=.$)|.*?)[${QUOTES}]+(?=[\\s,;]|$)`;
/** A comma inside braces belongs to its glob, and an apostrophe inside a word to its name. */
const bare = (separators: string): string => `((?:\\{[^{}]*\\}|(?!\\s[${QUOTES}])[^${separators}])+)`;
const ITEM_OF_TEXT = new RegExp(`(?=[^\\s,;])(?:${QUOTED}|${bare(",;\\r\\n\\t")})`, "gs");
const ITEM_OF_ENTRY = new RegExp(`(?=[^\\s,;])(?:${QUOTED}|${bare("\\r\\n\\t")})`, "gs");
const STRAY_QUOTE = new RegExp(`^[${QUOTES}]|["\`“”»]$|^[^\\s]*['’]$`);
const BRACKETED = /^\[((?:[^[\]]|\[[^[\]]*\])*)\]$|^\(([^()]*)\)$/s;
const INVISIBLE = /[\u200b\u2060\ufeff]/g;

/**
 * The globs in a hide list as people type it: a setting's text, or the entries of an array. Throws a `MangoError`
 * whose message follows the setting's name. Spaces are left in, since only the data can tell whether they are part
 * of a name: see `Visibility`.
 */
export function parseHideList(list: string | string[]): string[] {
  if (typeof list === "string") return globsIn(list, ITEM_OF_TEXT);
  return list.flatMap((entry) => globsIn(entry, ITEM_OF_ENTRY));
}

function globsIn(typed: string, item: RegExp): string[] {
  const text = typed.replaceAll(INVISIBLE, "").trim();
  const [, inBrackets, inParentheses] = BRACKETED.exec(text) ?? [];
  const inner = inBrackets ?? inParentheses;
  if (inner !== undefined) return globsIn(inner, ITEM_OF_TEXT);
  if (/^\{\s*["']/.test(text)) throw unreadable(text, "is an object");

  return [...text.matchAll(item)].flatMap(([, quoted, plain = ""]) => {
    if (quoted !== undefined) return globsIn(quoted.replaceAll('\\"', '"'), ITEM_OF_ENTRY);
    const glob = plain.replace(/[\s,;]+$/, "");
    if (STRAY_QUOTE.test(glob)) throw unreadable(glob, "has a quote with no partner");
    if (!isBalanced(glob)) throw unreadable(glob, "has a bracket with no partner");
    return glob.replaceAll(/\{[^{}]*\}/g, (choices) => choices.replaceAll(/\s*([{,}])\s*/g, "$1"));
  });
}

function isBalanced(glob: string): boolean {
  const count = (character: string): number => glob.replaceAll(/\\./g, "").split(character).length;
  return count("[") === count("]") && count("{") === count("}");
}

function unreadable(text: string, fault: string): MangoError {
  return new MangoError(`must be globs separated by commas, but ${quote(text)} ${fault}`);
}

/** Reads a hide list for zod, which then reports its fault under the setting's name. */
export function globsOf(typed: string | string[], context: z.RefinementCtx): string[] {
  try {
    return parseHideList(typed);
  } catch (error) {
    context.addIssue(messageOf(error));
    return z.NEVER;
  }
}
