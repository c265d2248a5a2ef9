import type { Document } from "mongodb";
import { unlessRefused } from "../driver/failure.js";
import type { Collections } from "./collections.js";
import type { Dataset } from "./dataset.js";

export interface Index {
  name: string;
  key: Document;
  unique?: boolean;
}

/** Undefined for a view, or a user who may not list them. */
async function allIndexes(reader: Collections, name: string): Promise<Index[] | undefined> {
  const indexes = await unlessRefused(reader.indexes(name, { maxTimeMS: 5000 }));
  return indexes?.map(({ name: indexName, key, weights = {}, unique }) => {
    const { _fts: _text, _ftsx: _rest, ...plain } = key as Document;
    const text = Object.fromEntries(Object.keys(weights).map((path) => [path, "text"]));
    return { name: indexName, key: { ...plain, ...text }, ...(unique && { unique: true }) };
  });
}

function coversHidden(dataset: Dataset, path: string): boolean {
  const parent = path.replace(/\.?\$\*\*$/, "");
  return (parent !== "" && dataset.hides(parent)) || dataset.hidesWithin(parent);
}

export async function visibleIndexes(reader: Collections, dataset: Dataset): Promise<Index[]> {
  const indexes = (await allIndexes(reader, dataset.name)) ?? [];
  return indexes.filter(
    ({ key }) => !Object.keys(key).some((path) => dataset.hides(path.replace(/\.\$\*\*$/, ""))),
  );
}

/** Whether a text or geo search, which names no field, could match on a hidden one. */
export async function searchesHidden(
  reader: Collections,
  dataset: Dataset,
  kind: "text" | "geo",
): Promise<boolean> {
  if (!dataset.visibility.fieldPattern) return false;
  const indexes = await allIndexes(reader, dataset.name);
  if (!indexes) return dataset.hiddenPaths.length > 0 || dataset.ruleNames.length > 1;
  return indexes
    .flatMap(({ key }) => Object.entries(key))
    .some(
      ([path, type]) =>
        String(type).startsWith(kind === "text" ? "text" : "2d") && coversHidden(dataset, path),
    );
}

/** Whether an index that starts with a key in use could return rows in the order of a hidden field. */
export async function leadsToHiddenOrder(
  reader: Collections,
  dataset: Dataset,
  isUsed: (key: string) => boolean,
): Promise<boolean> {
  if (dataset.hiddenPaths.length === 0 && dataset.ruleNames.length === 1) return false;
  // A view uses the indexes of what it reads.
  for (const name of dataset.ruleNames) {
    if ((await reader.typeOf(name)) === "view") continue;
    const indexes = await allIndexes(reader, name);
    if (!indexes && dataset.hiddenPaths.length > 0) return true;
    const keys = (indexes ?? []).map(({ key }) => Object.keys(key).filter((path) => !path.endsWith("$**")));
    if (keys.some((paths) => isUsed(paths[0] ?? "") && paths.some((path) => coversHidden(dataset, path))))
      return true;
  }
  return false;
}

export function indexText({ key, unique }: Index): string {
  return JSON.stringify(key) + (unique ? " unique" : "");
}
