import { wordsOf } from "./hints.js";
import type { Field } from "./schema.js";

const singular = (word: string): string =>
  word.replace(/ies$/, "y").replace(/(?<=ss|x|ch|sh)es$|(?<!s)s$/, "");

const KEY_WORDS = new Set(["id", "code", "key", "ref", "number", "no", "sku", "uuid"]);

/** Guesses from its name which collection a field points to: `customerId` to `customers` or `shop_customers`. */
export class References {
  /** Each collection, under every ending of its name. */
  readonly #byEnding = new Map<string, string[]>();

  constructor(names: string[]) {
    for (const name of names) {
      const words = wordsOf(name).map(singular);
      for (const ending of words.map((_word, at) => words.slice(at).join(""))) {
        if (!this.#byEnding.has(ending)) this.#byEnding.set(ending, []);
        this.#byEnding.get(ending)?.push(name);
      }
    }
  }

  targetOf(collection: string, path: string, { types }: Field): string | undefined {
    const words = wordsOf(path.split(".").slice(-2).join("_")).map(singular);
    const own = wordsOf(path.slice(path.lastIndexOf(".") + 1)).length;
    const hasKeyWord = KEY_WORDS.has(words.at(-1) ?? "");
    if (path === "_id" || !(hasKeyWord || types.includes("ObjectId"))) return undefined;
    const subject = words.slice(-Math.max(own, hasKeyWord ? 2 : 1), hasKeyWord ? -1 : undefined);
    if (subject.join("") === "parent") return collection;

    for (const ending of subject.map((_word, at) => subject.slice(at).join(""))) {
      const candidates = (this.#byEnding.get(ending) ?? []).filter((name) =>
        isSibling(name, ending, collection),
      );
      const [target] = candidates.sort((a, b) => b.length - a.length);
      if (target) return target === collection ? undefined : target;
    }
    return undefined;
  }
}

/** Whether what comes before the ending in one name also starts the other. */
function isSibling(name: string, ending: string, collection: string): boolean {
  const [whole = "", other = ""] = [name, collection].map((text) => wordsOf(text).map(singular).join(""));
  return other.startsWith(whole.slice(0, -ending.length));
}
