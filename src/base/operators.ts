import { isDocument } from "./documents.js";
import { escapeRegex, quote } from "./text.js";

const SCRIPTS = new Set(["$where", "$function", "$accumulator", "$code"]);

/** Why a filter or an expression must not reach the server, if it must not. */
export function unsafeOperatorIn(value: unknown): string | undefined {
  if (Array.isArray(value)) return value.map(unsafeOperatorIn).find(Boolean);
  if (!isDocument(value)) return undefined;
  return Object.entries(value)
    .map(([key, item]) => {
      if (SCRIPTS.has(key)) return `${key} is not allowed: it runs JavaScript on the server.`;
      if (/^\$(_|internal)/.test(key)) return `${quote(key)} is not allowed: it is internal.`;
      // Other metadata includes index keys, which hold hidden values.
      if (key === "$meta" && item !== "textScore") return '$meta allows only "textScore".';
      return key === "$literal" ? undefined : unsafeOperatorIn(item);
    })
    .find(Boolean);
}

/** A condition that matches a text whatever its case and the spaces around it. */
export function inAnyCase(text: string): { $regex: string; $options: string } {
  return { $regex: `^\\s*${escapeRegex(text)}\\s*$`, $options: "i" };
}
