import type { Document } from "mongodb";
import type { Attributes } from "../../base/attributes.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";

const decoded = new WeakSet<object>();

/** The asker lacks an attribute. Unlike other faults of a row filter, they may be told of it. */
export class MissingAttributeError extends ToolExecutionError {}

/** What `{"$me": name}` stands for. Each value is quoted, so that nothing can read it as a path or an operator. */
export function decodeAttribute({ $me: name, ...others }: Document, me: Attributes): unknown {
  if (typeof name !== "string" || Object.keys(others).length > 0) throw misplacedAttribute();
  const value = Object.hasOwn(me, name) ? me[name] : undefined;
  if (value === undefined) {
    throw new MissingAttributeError(
      `This needs the asker's ${quote(name)}, which is not known. Whoever runs Mango can set it under "people" in MANGO_CONFIG.`,
    );
  }
  return Array.isArray(value) ? value.map(quoted) : quoted(value);
}

function quoted($literal: unknown): Document {
  const value = { $literal };
  decoded.add(value);
  return value;
}

/** Whether a value came from `$me`. It is compared exactly: never in another case, as a label or as a slip. */
export function isAttribute(value: unknown): value is { $literal: unknown } {
  return decoded.has(value as object);
}

export function misplacedAttribute(): ToolExecutionError {
  return new ToolExecutionError(
    '$me is only a value to compare with, as in {"owner":{"$me":"email"}}, or {"region":{"$in":{"$me":"regions"}}} for a list.',
  );
}
