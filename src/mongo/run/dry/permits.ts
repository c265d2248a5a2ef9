import type { Document } from "mongodb";
import { standIns } from "../../../base/attributes.js";
import { entriesWithin } from "../../../base/documents.js";
import { isToolError } from "../../../base/tool-error.js";
import { attributesReadBy } from "../../../definitions/personal.js";
import { bindQuery } from "../../bind/query.js";
import type { Dataset } from "../../catalog/dataset.js";
import { DownError } from "../../driver/failure.js";
import { guard } from "../../language/guard.js";
import { parseRequest, toJson } from "../../language/request.js";
import { checkLifted } from "../../restrict/restrictions.js";
import { HiddenError } from "../../visibility/visibility.js";
import { calendarOf, type QueryContext } from "../prepare.js";

/** Whether a saved tool input touches nothing hidden. It goes by names alone, and samples nothing. */
export async function permits(input: unknown, reading: QueryContext): Promise<boolean> {
  try {
    await checkAsQuery(input, reading);
    return true;
  } catch (error) {
    if (!isToolError(error)) throw error;
    // Without its server, there is no telling what a view reads.
    if (error instanceof HiddenError || error instanceof DownError) return false;
  }
  try {
    return await namesNothingHidden(input, reading);
  } catch (error) {
    if (!isToolError(error)) throw error;
    return false;
  }
}

async function checkAsQuery(input: unknown, reading: QueryContext): Promise<void> {
  const request = parseRequest(input);
  const datasets = await outlinesOf(guard(request), reading);
  await checkLifted(request.ignore_defaults ?? [], reading.reader);
  const me = standIns(attributesReadBy(request, reading.reader.visibility.definitions));
  bindQuery(
    request,
    new Map(datasets.map((dataset) => [dataset.name, dataset])),
    calendarOf(reading),
    [],
    undefined,
    me,
  );
}

/** For an input that is not a query which would run. Any word in it could be a collection or a field. */
async function namesNothingHidden(input: unknown, reading: QueryContext): Promise<boolean> {
  const entries = [...entriesWithin(toJson(input))];
  const texts = entries.flatMap(([, value]) => (typeof value === "string" ? [value] : []));
  const words = [...entries.map(([key]) => key), ...texts.map((text) => text.replace(/^\$/, ""))].filter(
    Boolean,
  );
  const { reader } = reading;
  const names: string[] = [];
  // Row filters leave out every name that they do not know, so a word must be a collection's to count.
  for (const text of new Set(texts))
    if (
      text === (input as Document).collection ||
      reader.visibility.hidesByName(text) ||
      (await reader.typeOf(text))
    )
      names.push(text);
  for (const dataset of await outlinesOf(names, reading)) {
    const { segments = [] } = dataset.visibility.definitions.collections.get(dataset.name) ?? {};
    const hiddenSegments = segments.filter((segment) => dataset.readsHidden(segment)).map(({ name }) => name);
    if (words.some((word) => dataset.hides(word) || hiddenSegments.includes(word))) return false;
  }
  return true;
}

async function outlinesOf(names: string[], { reader }: QueryContext): Promise<Dataset[]> {
  const datasets = await Promise.all(names.map((name) => reader.outline(name)));
  if (!datasets.every((dataset) => dataset !== undefined)) throw new HiddenError("A collection is hidden.");
  return datasets;
}
