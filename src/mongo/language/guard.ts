import { ToolExecutionError } from "../../tools/tool.js";
import { STAGES } from "../bind/pipeline.js";
import type { Request } from "./request.js";
import { stagesWithin } from "./stages.js";
import { isDocument, quote } from "./values.js";

const SCRIPTS = new Set(["$where", "$function", "$accumulator", "$code"]);

/** Refuses whatever writes, runs a script or looks at the server. Returns the collections that it reads. */
export function guard(request: Request): string[] {
  const collections = new Set([request.collection]);
  for (const { name, joins } of stagesWithin(request.pipeline ?? [])) {
    if (name === "$out" || name === "$merge") {
      throw new ToolExecutionError(`${name} is not allowed: queries are read-only.`);
    }
    if (!STAGES.has(name)) {
      throw new ToolExecutionError(
        `The stage ${quote(name)} is not allowed. Use: ${[...STAGES.keys()].join(" ")}.`,
      );
    }
    if (!joins) continue;
    if (typeof joins.from !== "string") {
      throw new ToolExecutionError(`${name} must name a collection of this database, as a string.`);
    }
    collections.add(joins.from);
  }
  guardOperators([request.filter, request.projection, request.sort, request.pipeline]);
  return [...collections];
}

function guardOperators(value: unknown): void {
  if (Array.isArray(value)) value.forEach(guardOperators);
  if (!isDocument(value)) return;
  for (const [key, item] of Object.entries(value)) {
    if (SCRIPTS.has(key))
      throw new ToolExecutionError(`${key} is not allowed: it runs JavaScript on the server.`);
    if (/^\$(_|internal)/.test(key))
      throw new ToolExecutionError(`${quote(key)} is not allowed: it is internal.`);
    // Other metadata includes index keys, which hold hidden values.
    if (key === "$meta" && item !== "textScore")
      throw new ToolExecutionError('$meta allows only "textScore".');
    if (key !== "$literal") guardOperators(item);
  }
}
