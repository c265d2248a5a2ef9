import { lastNameOf } from "../../../base/text.js";
import { singular, wordsOf } from "../../../english/names.js";
import type { Field } from "../schema.js";

const KEY_WORDS = new Set(["id", "code", "key", "ref", "number", "no", "sku", "skus", "slug", "uuid"]);

/** A collection whose `_id` holds some of a field's sampled values. */
export interface KeyMatch {
  collection: string;
  /** Set if one side has ObjectIds and the other their text: the type of the collection's `_id`. */
  convertTo?: "ObjectId" | "String";
}

/**
 * Which collection a field likely points to: one that has its ids, or else one that its name suggests, as
 * `customerId` does `customers` or `shop_customers`.
 */
export class References {
  /** Each collection, under every ending of its name. */
  readonly #byEnding = new Map<string, string[]>();

  constructor(
    names: string[],
    /** The names of the databases beside the main one. */
    private readonly databases: string[] = [],
    /** By `collection.path`. */
    private readonly matches = new Map<string, KeyMatch>(),
  ) {
    for (const name of names) {
      const words = wordsOf(this.#split(name).bare).map(singular);
      for (const ending of words.map((_word, at) => words.slice(at).join(""))) {
        if (!this.#byEnding.has(ending)) this.#byEnding.set(ending, []);
        this.#byEnding.get(ending)?.push(name);
      }
    }
  }

  matchOf(collection: string, path: string): KeyMatch | undefined {
    return this.matches.get(`${collection}.${path}`);
  }

  targetOf(collection: string, path: string, field: Field): string | undefined {
    return this.matchOf(collection, path)?.collection ?? this.#suggestedBy(collection, path, field);
  }

  #suggestedBy(collection: string, path: string, { types, isHexId }: Field): string | undefined {
    const hasKeyWord = KEY_WORDS.has(singular(wordsOf(path).at(-1) ?? ""));
    const isKey = path !== "_id" && (hasKeyWord || isHexId || types.includes("ObjectId"));
    return isKey ? this.namedBy(collection, path) : undefined;
  }

  /** The collection that a field's name suggests, whatever the field holds. */
  namedBy(collection: string, path: string): string | undefined {
    const words = wordsOf(path.split(".").slice(-2).join("_")).map(singular);
    const own = wordsOf(lastNameOf(path)).length;
    const hasKeyWord = KEY_WORDS.has(words.at(-1) ?? "");
    const subject = words.slice(-Math.max(own, hasKeyWord ? 2 : 1), hasKeyWord ? -1 : undefined);
    if (subject.join("") === "parent") return collection;

    const { database, bare } = this.#split(collection);
    // Its own database comes first, and then the main one.
    const distance = (name: string): number => [undefined, database].lastIndexOf(this.#split(name).database);
    for (const ending of subject.map((_word, at) => subject.slice(at).join(""))) {
      const [target] = (this.#byEnding.get(ending) ?? [])
        .filter((name) => isSibling(this.#split(name).bare, ending, bare))
        .sort((a, b) => distance(b) - distance(a) || b.length - a.length);
      if (target) return target === collection ? undefined : target;
    }
    return undefined;
  }

  #split(name: string): { database: string | undefined; bare: string } {
    const database = this.databases.find((each) => name.startsWith(`${each}.`));
    return { database, bare: database ? name.slice(database.length + 1) : name };
  }
}

/** Whether what comes before the ending in one name also starts the other. */
function isSibling(name: string, ending: string, collection: string): boolean {
  const [whole = "", other = ""] = [name, collection].map((text) => wordsOf(text).map(singular).join(""));
  return other.startsWith(whole.slice(0, -ending.length));
}
