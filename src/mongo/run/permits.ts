import type { Document } from "mongodb";
import { entriesWithin } from "../../base/documents.js";
import { isToolError } from "../../tools/tool.js";
import { bindQuery } from "../bind/query.js";
import { Dataset } from "../catalog/dataset.js";
import { guard } from "../language/guard.js";
import { parseRequest, toJson } from "../language/request.js";
import { Calendar } from "../language/time.js";
import { ruleNames } from "../visibility/views.js";
import { HiddenError } from "../visibility/visibility.js";
import type { Reading } from "./prepare.js";

/** Whether a saved tool input touches nothing hidden. It goes by names alone, and samples nothing. */
export async function permits(
  input: unknown,
  { catalog, visibility, timeZone, now }: Reading,
): Promise<boolean> {
  const listing = await catalog.listing();
  const datasetOf = (name: string): Dataset => {
    const rules = ruleNames(name, listing, visibility);
    if (!rules) throw new HiddenError("A collection is hidden.");
    return new Dataset(name, undefined, visibility, rules);
  };
  try {
    const request = parseRequest(input);
    bindQuery(
      request,
      new Map(guard(request).map((name) => [name, datasetOf(name)])),
      new Calendar(timeZone, now),
    );
    return true;
  } catch (error) {
    if (!isToolError(error)) throw error;
    if (error instanceof HiddenError) return false;
  }

  // It is not a query that would run, so any word in it could be a collection or a field.
  try {
    const entries = [...entriesWithin(toJson(input))];
    const texts = entries.flatMap(([, value]) => (typeof value === "string" ? [value] : []));
    const datasets = texts
      .map(datasetOf)
      .filter(({ name }) => listing.has(name) || name === (input as Document).collection);
    const paths = [...entries.map(([key]) => key), ...texts.map((text) => text.replace(/^\$/, ""))].filter(
      Boolean,
    );
    return !datasets.some((dataset) => paths.some((path) => dataset.hides(path)));
  } catch (error) {
    if (!isToolError(error)) throw error;
    return false;
  }
}
