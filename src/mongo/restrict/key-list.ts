import { ToolExecutionError } from "../../base/tool-error.js";
import { keyIdentity } from "../bind/values/keys.js";
import { typeOf } from "../language/values.js";

/** The sizes that decide how a filter is inherited through a reference. */
export const KEY_LIMITS = {
  /** The most keys that a query carries. As ObjectIds they fill a command. */
  most: 750_000,
  /** Up to this many are sent in every type that they could be stored as. */
  few: 10_000,
  /** A side with no more documents than this is read whole, however narrow the query. */
  smallSide: 2000,
  /** A query is narrow if it reads at most this many documents for each one of the other side. */
  narrowShare: 0.25,
};
export type KeyLimits = typeof KEY_LIMITS;

/** What an ObjectId takes up in a list of a command, and what any item does besides its value. */
const [KEY_BYTES, ITEM_BYTES] = [20, 8];

export class TooManyKeysError extends ToolExecutionError {
  constructor({ most }: KeyLimits) {
    super(
      `An inherited filter cannot be applied, so the query was not run. It needs more than ${most.toLocaleString("en-US")} keys, or fewer if they are long. Narrow the query, such as to a shorter period.`,
    );
  }
}

/** Keys for a command. Once there are too many, it holds none. */
export class KeyList {
  keys: unknown[] | undefined = [];
  #bytes = 0;

  constructor(private readonly limits: KeyLimits) {}

  add(keys: unknown[]): this {
    for (const key of this.keys ? keys : []) {
      this.#bytes += Math.max(KEY_BYTES, ITEM_BYTES + bytesOf(key));
      this.keys?.push(key);
    }
    if (this.#bytes > this.limits.most * KEY_BYTES) this.keys = undefined;
    return this;
  }

  orRefuse(): unknown[] {
    if (!this.keys) throw new TooManyKeysError(this.limits);
    return this.keys;
  }
}

function bytesOf(key: unknown): number {
  if (typeof key === "string") return 5 + Buffer.byteLength(key);
  return typeOf(key) === "UUID" ? 21 : 0;
}

/** A null key is no key: it would take along every document that refers to nothing. */
export function keysIn(values: unknown[]): unknown[] {
  return values.flat(Infinity).filter((key) => key != null);
}

/** Equal for two keys that the server takes to be equal, which an id and its text are not. */
export function storedIdentity(key: unknown): string {
  return typeof key === "string" ? `"${key}` : keyIdentity(key);
}
