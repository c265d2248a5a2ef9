import { ToolExecutionError } from "../../base/tool-error.js";
import { type Definitions, NO_DEFINITIONS } from "../../definitions/definitions.js";
import type { Hide } from "../../tools/context.js";
import { prefixesOf } from "../language/values.js";
import {
  collectionReadings,
  type DatabaseNames,
  fieldReadings,
  type GlobReading,
  regexOf,
  splitPhrases,
  WILDCARD,
  withoutIndexes,
} from "./globs.js";
import { RowSets } from "./row-sets.js";

const GAP = "[_ -]?";
const KEY_OWNERS = "api|access|secret|private|signing|encryption|auth|master|ssh|session";
const VENDORS = "stripe|open_?ai|anthropic|sendgrid|mailgun|twilio|paypal|datadog|algolia";
const TOKEN_KINDS = "access|refresh|auth|api|session|login|reset|bearer|device|push|verification";
const STORED_AS = `(?:${GAP}(?:hash|hashed|digest|salt|enc|encrypted|value|plain|key|answer))*\\d*`;
const FACTS_ABOUT =
  "[_ -]at|edat|[yse]at|date|time|count|length|policy|required|enabled|changed|updated|expires|expiry|strength|attempts";
/** The last name in a dotted path, if it is like a credential's. The server runs this expression too. */
const SECRET =
  `\\.(?!(?:has|is)(?:[_ -]|secret|pass|token|api))(?!(?:[^.]*[_ -]|cost|price)per${GAP}token$)(?:` +
  [
    `(?![^.]*(?:${FACTS_ABOUT})$)[^.]*pass(?:word|wd|phrase|code)[^.]*`,
    `[^.]*(?:secrets?|token|credentials?|jwt|(?:${KEY_OWNERS}|${VENDORS})${GAP}keys?|(?:${TOKEN_KINDS})${GAP}tokens)${STORED_AS}`,
    `[^.]*(?:(?:pwd?|pass|pin)${GAP}(?:hash|salt)|(?:recovery|backup)${GAP}codes?|security${GAP}answers?|pwd|bcrypt)`,
    `[^.]*(?:(?:hashed|encrypted)${GAP}(?:pw|pass|pin)|connection${GAP}string|(?:mfa|2fa|otp)${GAP}seed)`,
    "(?:[^.]*[_ -])?(?:t?otp|cvv|cvc|pw)|authorization",
  ].join("|") +
  ")$";
/** A plain name in a collection of credentials, as in `api_keys.key`. */
const IN_SECRETS = `(?:(?:${KEY_OWNERS})${GAP}keys?|(?:${TOKEN_KINDS})${GAP}tokens?|secrets|credentials)\\.(?:key|value|hash|(?:key${GAP}hash|hashed${GAP}key))$`;

/** The request names something that the policy hides. */
export class HiddenError extends ToolExecutionError {}

export interface Surroundings {
  databases?: DatabaseNames;
  definitions?: Definitions;
}

/** What a `Hide` means for collections, fields and rows. Names are those of the tools, such as `billing.invoices`. */
export class Visibility {
  /** Matches `collection.path` where the last name is hidden. Undefined if no field is. */
  fieldPattern: RegExp | undefined;
  /** The whole file. A `Dataset` has the part that may be shown. */
  readonly definitions: Definitions;
  readonly databases: DatabaseNames;
  readonly rows: RowSets;
  /** Whether credentials are hidden, by their names and by their values. */
  readonly hidesSecrets: boolean;
  /** The globs of `hide`, with its phrases taken apart. */
  globs = { collections: [] as string[], fields: [] as string[] };
  #collections: RegExp[] = [];
  #fields: GlobReading[] = [];

  constructor(
    readonly hide: Hide,
    { databases = { main: "", others: [] }, definitions = NO_DEFINITIONS }: Surroundings = {},
  ) {
    this.definitions = definitions;
    this.hidesSecrets = hide.secrets ?? true;
    this.databases = databases;
    this.rows = new RowSets(hide.rows ?? [], databases, definitions);
    this.keepWhole({});
  }

  /** Takes these phrases as whole names, since the data has them. Any other phrase also hides each of its words. */
  keepWhole(names: Pick<Hide, "collections" | "fields">): void {
    const globsOf = (kind: "collections" | "fields"): string[] =>
      (this.hide[kind] ?? []).flatMap((entry) => {
        const { globs, phrases } = splitPhrases(entry, (phrase) => names[kind]?.includes(phrase) ?? false);
        return [...globs, ...phrases];
      });
    this.globs = { collections: globsOf("collections"), fields: globsOf("fields") };
    this.#collections = this.globs.collections
      .flatMap((glob) => collectionReadings(glob, this.databases))
      .map(regexOf);
    this.#fields = this.globs.fields.flatMap((glob) => fieldReadings(glob, this.databases));
    const sources = new Set(this.#fields.map((reading) => regexOf(reading).source));
    if (this.hidesSecrets) sources.add(SECRET).add(IN_SECRETS);
    this.fieldPattern = sources.size > 0 ? new RegExp([...sources].join("|"), "is") : undefined;
  }

  /** By `hide`, or because a set of `rows` does not reach it. */
  hidesCollection(name: string): boolean {
    return this.hidesByName(name) || this.rows.leavesOut(name);
  }

  hidesByName(name: string): boolean {
    return (
      name.startsWith("system.") ||
      this.databases.others.some((database) => name.startsWith(`${database}.system.`)) ||
      this.#collections.some((glob) => glob.test(name))
    );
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
    return this.#fields.flatMap(({ glob, guard }) => {
      const starts = prefixesOf(glob).filter(
        (start) => start !== glob && regexOf({ glob: start, guard }).test(collection),
      );
      return starts.map((start) => glob.slice(start.length + 1)).filter((path) => !WILDCARD.test(path));
    });
  }

  /** Whether a field of the collection may be hidden for where it is, and not for its name alone. */
  hidesByPlace(collection: string): boolean {
    const start = `${collection.toLowerCase()}.`;
    return this.#fields.some(({ glob }) => {
      const fixed = glob.split(WILDCARD)[0]?.toLowerCase() ?? "";
      const database = this.databases.others.find((name) => glob.startsWith(`${name}.`));
      const isByName = /^\*+\.[^.]+$/.test(database ? glob.slice(database.length + 1) : glob);
      return !isByName && (fixed.startsWith(start) || start.startsWith(fixed));
    });
  }

  /** Whether some of its rows are kept from view, by its own filter or through a reference. */
  restrictsRows(collection: string): boolean {
    return this.rows.ruleOf(collection) !== undefined;
  }
}
