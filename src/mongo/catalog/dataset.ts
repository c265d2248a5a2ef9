import { prefixesOf } from "../language/values.js";
import type { Visibility } from "../visibility/visibility.js";
import { ANY_KEY, type Field, pathsIn } from "./schema.js";

/** A collection as one policy sees it. */
export class Dataset {
  /** The sampled paths that may be seen, parents first. */
  readonly fields: [path: string, field: Field][] = [];
  /** The hidden paths that are known, none inside another. There may be more, which the sample missed. */
  readonly hiddenPaths: string[];
  readonly #visible: Set<string>;

  constructor(
    readonly name: string,
    /** Includes hidden fields. Undefined where the data was not looked at. */
    readonly schema: Field | undefined,
    readonly visibility: Visibility,
    /** Its own name and, for a view, those whose rules it inherits. */
    readonly ruleNames: string[],
  ) {
    const hidden = new Set(ruleNames.flatMap((collection) => visibility.literalPaths(collection)));
    for (const [path, field] of schema ? pathsIn(schema) : []) {
      if (this.#matches(path)) hidden.add(path);
      else this.fields.push([path, field]);
    }
    this.#visible = new Set(this.fields.map(([path]) => path));
    this.hiddenPaths = [...hidden].filter(
      (path) => prefixesOf(path).find((prefix) => hidden.has(prefix)) === path,
    );
  }

  hides(path: string): boolean {
    return !this.#visible.has(path) && this.#matches(path);
  }

  /** Whether something known to be hidden lies inside the path. The empty path is the whole document. */
  hidesWithin(path: string): boolean {
    const outer = path ? path.split(".") : [];
    return this.hiddenPaths.some((hidden) => {
      const inner = hidden.split(".");
      return (
        inner.length > outer.length && outer.every((key, at) => inner[at] === key || inner[at] === ANY_KEY)
      );
    });
  }

  #matches(path: string): boolean {
    return this.ruleNames.some((collection) => this.visibility.hidesField(collection, path));
  }
}
