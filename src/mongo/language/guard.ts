import { unsafeOperatorIn } from "../../base/operators.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import type { Request } from "./request.js";
import { isAllowedStage, STAGE_NAMES, stagesWithin } from "./stages.js";

/** Refuses whatever writes, runs a script or looks at the server. Returns the collections that it reads. */
export function guard(request: Request): string[] {
  const collections = new Set([request.collection]);
  for (const { name, joins } of stagesWithin(request.pipeline ?? [])) {
    if (name === "$out" || name === "$merge") {
      throw new ToolExecutionError(`${name} is not allowed: queries are read-only.`);
    }
    if (!isAllowedStage(name)) {
      throw new ToolExecutionError(`The stage ${quote(name)} is not allowed. Use: ${STAGE_NAMES.join(" ")}.`);
    }
    if (!joins) continue;
    if (typeof joins.from !== "string") {
      throw new ToolExecutionError(`${name} must name a collection of this database, as a string.`);
    }
    collections.add(joins.from);
  }
  const unsafe = unsafeOperatorIn([request.filter, request.projection, request.sort, request.pipeline]);
  if (unsafe) throw new ToolExecutionError(unsafe);
  return [...collections];
}
