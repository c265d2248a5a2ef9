import picomatch from "picomatch";
import type { Hide } from "../../tools/context.js";
import { ToolExecutionError } from "../../tools/tool.js";
import { isIndex, prefixesOf } from "../language/values.js";

const GAP = "[_ -]?";
const KEY_OWNERS = "api|access|secret|private|signing|encryption|auth|master|ssh|session";
const TOKEN_KINDS = "access|refresh|auth|api|session|login|reset|bearer|device|push|verification";
const STORED_AS = `(?:${GAP}(?:hash|hashed|digest|salt|enc|encrypted|value|plain|key|answer))*\\d*`;
const FACTS_ABOUT =
  "[_ -]at|edat|[yse]at|date|time|count|length|policy|required|enabled|changed|updated|expires|expiry|strength|attempts";
/** The last name in a dotted path, if it is like a credential's. The server runs this expression too. */
const SECRET =
  `\\.(?!(?:has|is)(?:[_ -]|secret|pass|token|api))(?!(?:[^.]*[_ -]|cost|price)per${GAP}token$)(?:` +
  [
    `(?![^.]*(?:${FACTS_ABOUT})$)[^.]*pass(?:word|wd|phrase|code)[^.]*`,
    `[^.]*(?:secrets?|token|credentials?|jwt|(?:${KEY_OWNERS})${GAP}keys?|(?:${TOKEN_KINDS})${GAP}tokens)${STORED_AS}`,
    `[^.]*(?:(?:pwd?|pass|pin)${GAP}(?:hash|salt)|(?:recovery|backup)${GAP}codes?|security${GAP}answers?|pwd|bcrypt)`,
    `[^.]*(?:(?:hashed|encrypted)${GAP}(?:pw|pass|pin)|connection${GAP}string|(?:mfa|2fa|otp)${GAP}seed)`,
    "(?:[^.]*[_ -])?(?:t?otp|cvv|cvc|pw)|authorization",
  ].join("|") +
  ")$";

const WILDCARD = /[*?[{]/;

/** The request names something that the policy hides. */
export class HiddenError extends ToolExecutionError {}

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

/** What a `Hide` means for names of collections and fields. */
export class Visibility {
  /** Matches `collection.path` where the last name is hidden. Undefined if no field is. */
  readonly fieldPattern: RegExp | undefined;
  readonly #collections: RegExp[];
  readonly #fields: string[];

  constructor({ collections = [], fields = [], secrets = true }: Hide) {
    this.#collections = trimmed(collections).map(globToRegex);
    this.#fields = trimmed(fields).flatMap(readingsOf);
    const sources = [...this.#fields.map((glob) => globToRegex(glob).source), ...(secrets ? [SECRET] : [])];
    this.fieldPattern = sources.length > 0 ? new RegExp(sources.join("|"), "is") : undefined;
  }

  hidesCollection(name: string): boolean {
    return name.startsWith("system.") || this.#collections.some((glob) => glob.test(name));
  }

  hidesField(collection: string, path: string): boolean {
    const pattern = this.fieldPattern;
    if (!pattern) return false;
    return [...new Set([path, withoutIndexes(path)])]
      .flatMap(prefixesOf)
      .some((prefix) => pattern.test(`${collection}.${prefix}`));
  }

  /** The hidden paths that are spelt out, and so are known without a look at the data. */
  literalPaths(collection: string): string[] {
    return this.#fields.flatMap((glob) => {
      const starts = prefixesOf(glob).filter(
        (start) => start !== glob && globToRegex(start).test(collection),
      );
      return starts.map((start) => glob.slice(start.length + 1)).filter((path) => !WILDCARD.test(path));
    });
  }

  /** Whether a field of the collection may be hidden for where it is, and not for its name alone. */
  hidesByPlace(collection: string): boolean {
    const start = `${collection.toLowerCase()}.`;
    return this.#fields.some((glob) => {
      const fixed = glob.split(WILDCARD)[0]?.toLowerCase() ?? "";
      return !/^\*+\.[^.]+$/.test(glob) && (fixed.startsWith(start) || start.startsWith(fixed));
    });
  }
}

function trimmed(globs: string[]): string[] {
  return globs.map((glob) => glob.trim()).filter(Boolean);
}

/** A glob that can be read in two ways hides both, since a rule that matches nothing fails in silence. */
function readingsOf(glob: string): string[] {
  const dot = glob.indexOf(".");
  if (dot < 0) return [`*.${glob}`];
  const path = withoutIndexes(glob.slice(dot + 1).replaceAll("[]", ""));
  return [...new Set([glob, `${glob.slice(0, dot)}.${path}`])].flatMap((reading) => [
    ...new Set([reading, reading.replaceAll(".**.", ".")]),
  ]);
}

/** `cards.0.number` is `cards.number`. A first name is never a position. */
function withoutIndexes(path: string): string {
  return path
    .split(".")
    .filter((segment, at) => at === 0 || !isIndex(segment))
    .join(".");
}
