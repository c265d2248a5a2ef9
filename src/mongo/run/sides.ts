import { BSON, type Document } from "mongodb";
import type { VisibleReader } from "../catalog/visible-reader.js";
import { unlessRefused } from "../driver/failure.js";
import { COMMAND_BYTES, type Sides } from "../joins/sides.js";
import { hasText } from "../language/stage-facts.js";
import { usedFields } from "../lineage/used-fields.js";
import type { Compiled } from "./compile.js";
import { maskRows } from "./mask.js";
import type { Lane, ReadyQuery } from "./ready-query.js";

/** About as many small documents as one command holds. */
const LARGE = 200_000;
/** More rows than this cannot fit in a command, however small they are. */
const MAX_ROWS = 2_000_000;
/** The server reads a join's pipeline anew for each document, with every key that it inherits. */
const LONG_PIPELINE_BYTES = 50_000;

/** How the joins of one query reach other databases. */
export function sidesOf(plan: ReadyQuery, { collation, restrictedNames }: Compiled, lane: Lane): Sides {
  const { findings, locate } = plan;
  const { whole, visibility } = plan.restrictions.reader;
  return {
    locate,
    isCollated: collation !== undefined,
    commandBytes: COMMAND_BYTES,
    async read(collection, pipeline, bytes) {
      // In one database, a join would compare text as the query does, whatever the other side's own collation.
      const own = findings.datasets.get(collection)?.collation && { locale: "simple" };
      const caps = { ...lane.caps, collation: collation ?? own, bytes, rows: MAX_ROWS, exact: true };
      const { rows, truncated } = await lane.reader.aggregate(collection, pipeline, caps);
      return truncated ? undefined : rows;
    },
    async isLarge(collection) {
      const isCounted = (await whole.typeOf(collection)) === "collection";
      return isCounted && ((await unlessRefused(whole.count(collection, whole.probeCaps))) ?? 0) > LARGE;
    },
    usedFields: (collection) => usedFields(findings.account, plan.shape, collection),
    mask(collection, documents) {
      const root = findings.root(collection);
      if (visibility.fieldPattern) maskRows(documents, root, root);
    },
    // A default gives a plain join a pipeline. Without an index, the server then scans once for each document.
    async isSlowInPlace({ from, foreignField, pipeline = [] }: Document) {
      if (!foreignField || !restrictedNames.has(from) || hasText(pipeline, /^\$\$/)) return false;
      if (BSON.calculateObjectSize({ pipeline }) > LONG_PIPELINE_BYTES) return true;
      return pipeline.length === 1 && pipeline[0].$match && !(await isIndexed(whole, from, foreignField));
    },
  };
}

async function isIndexed(reader: VisibleReader, collection: string, path: string): Promise<boolean> {
  if (path === "_id") return true;
  const indexes = await unlessRefused(reader.indexes(collection, reader.probeCaps));
  return indexes?.some(({ key }) => Object.keys(key)[0] === path) ?? true;
}
