import type { Document } from "mongodb";
import { linkTo, pathsInLink, valueAt } from "../../results/link.js";
import type { ColumnKind } from "../../results/table.js";
import type { BoundQuery } from "../bind/query.js";
import type { Dataset } from "../catalog/dataset.js";
import type { VisibleReader } from "../catalog/visible-reader.js";
import { isSame, scalarPathTo, soleStored } from "../lineage/origin.js";
import { at, type Feed, storedIn } from "../lineage/shape.js";

/** More links than a reply has room for. */
const MOST_LOOKED_UP = 100;
const MOST_NAMESAKES = 1000;

/** The kinds, with links on each column that holds the labels of a collection which has a `link`. */
export async function withLinks(
  kinds: Map<string, ColumnKind>,
  { shape, findings }: BoundQuery,
  rows: Document[],
  reader: VisibleReader,
): Promise<Map<string, ColumnKind>> {
  const columnOf = ({ root }: Feed, path: string): string | undefined => {
    const [stored] = storedIn(at(root, path));
    const column = stored && scalarPathTo(stored, shape);
    const only = column && soleStored(at(shape, column));
    return stored && only && isSame(only, stored) ? column : undefined;
  };
  for (const feed of findings.feeds) {
    const { label, link } = feed.dataset.definition;
    const column = label && link && columnOf(feed, label);
    if (!label || !link || !column) continue;
    const places = new Map(pathsInLink(link).map((path) => [path, columnOf(feed, path)]));
    const labels = rows.map((row) => valueAt(row, column));
    const links = [...places.values()].every(Boolean)
      ? rows.map((row) => linkTo(link, row, (path) => places.get(path) ?? path))
      : await linksByLabel(labels, feed.dataset, reader);
    kinds.set(column, { ...kinds.get(column), links });
  }
  return kinds;
}

/** For rows without the values that a link needs. A label that several documents have gets none. */
async function linksByLabel(
  labels: unknown[],
  { name, definition: { label = "", link = "" } }: Dataset,
  reader: VisibleReader,
): Promise<(string | null)[]> {
  const filter = {
    [label]: { $in: labels.slice(0, MOST_LOOKED_UP).filter((each) => typeof each === "string") },
  };
  const projection = Object.fromEntries([label, ...pathsInLink(link)].map((path) => [path, 1]));
  const found = (await reader.probe(name, { filter, projection, limit: MOST_NAMESAKES })) ?? [];
  const links = new Map<unknown, string | null>();
  for (const document of found.length < MOST_NAMESAKES ? found : []) {
    const text = valueAt(document, label);
    links.set(text, links.has(text) ? null : linkTo(link, document));
  }
  return labels.map((each) => links.get(each) ?? null);
}
