import { ToolExecutionError } from "../../base/tool-error.js";
import { keyIdentity } from "../../mongo/bind/values/keys.js";

/** The group of a figure that is not split. */
export const WHOLE = -1;

/** How the values of one dimension are told apart. */
export interface Dimension {
  path: string;
  /** Keys are exact, other text ignores case, and a collation may also ignore accents. */
  ignores: "nothing" | "case" | "accents";
  /** Whether the collection itself takes two spellings for one. */
  isCollated: boolean;
  /** The sampled spellings, commonest first. */
  usual: string[];
}

/** The combinations of the dimensions' values that an evaluation has met, each with a number. */
export class Groups {
  /** By number. */
  readonly values: unknown[][] = [];
  readonly identities: string[] = [];
  /** For a dimension in which two spellings were taken as one, the first such pair. */
  readonly merged = new Map<string, [string, string]>();
  readonly #numbers = new Map<string, number>();

  constructor(
    readonly dimensions: Dimension[],
    private readonly most: number,
  ) {}

  numberOf(values: unknown[]): number {
    const parts = values.map((value, at) => identityOf(value, this.dimensions[at] as Dimension));
    const identity = parts.length === 1 ? (parts[0] as string) : JSON.stringify(parts);
    const number = this.#numbers.get(identity);
    if (number !== undefined) {
      this.#chooseSpellings(this.values[number] as unknown[], values);
      return number;
    }
    if (this.values.length >= this.most) throw tooMany("groups", this.most);
    this.#numbers.set(identity, this.values.length);
    this.identities.push(identity);
    return this.values.push(values) - 1;
  }

  /** The one that is shown must not depend on which the server sent first. */
  #chooseSpellings(shown: unknown[], others: unknown[]): void {
    for (let at = 0; at < others.length; at++) {
      const [one, other] = [shown[at], others[at]];
      if (one === other || (typeof one !== "string" && typeof other !== "string")) continue;
      const { path, usual, ignores, isCollated } = this.dimensions[at] as Dimension;
      if (typeof one !== "string" || typeof other !== "string") {
        // A key is shown as its text, and a number that is also stored as text is shown as the number.
        shown[at] =
          (typeof one === "string") === (typeof (typeof one === "string" ? other : one) === "object")
            ? one
            : other;
        continue;
      }
      const [a = 0, b = 0] = [one, other].map((text) => usual.indexOf(text) >>> 0);
      const pair: [string, string] = a < b || (a === b && one > other) ? [one, other] : [other, one];
      shown[at] = pair[0];
      if (ignores !== "nothing" && !isCollated && !this.merged.has(path)) this.merged.set(path, pair);
    }
  }
}

export function identityOf(value: unknown, { ignores }: Pick<Dimension, "ignores">): string {
  if (typeof value === "boolean") return String(value);
  if (typeof value !== "string" || ignores === "nothing") return keyIdentity(value);
  const folded = value.trim().toLowerCase();
  return ignores === "case" ? folded.normalize() : folded.normalize("NFD").replaceAll(/\p{M}/gu, "");
}

export function tooMany(things: string, most: number): ToolExecutionError {
  return new ToolExecutionError(
    `There are too many ${things}: the limit is ${most.toLocaleString("en-US")}. Add a filter, shorten the period, or split by less.`,
  );
}
