import type { Document } from "mongodb";
import { mapValues } from "../../base/documents.js";
import { quote } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { type Access, accessesIn, together } from "../driver/explained.js";
import { unlessRefused } from "../driver/failure.js";
import type { Caps } from "../driver/reader.js";
import { joinIn } from "../language/stages.js";
import type { Collections, DatabaseRead } from "./collections.js";
import { indexText, visibleIndexes } from "./indexes.js";

/** One of the reads that a step comes to: its own, or a join's. */
interface Read extends DatabaseRead {
  /** Set for a join: a stand-in for each of its variables. */
  variables?: Document;
}

const PLANNING_MS = 5000;

/** The query would scan more documents than `limits.scanDocuments` allows. */
export class LargeScanError extends ToolExecutionError {}

/** How the server would read each collection, by name. Nothing is run. */
export async function plansOf(
  reader: Collections,
  steps: DatabaseRead[],
  caps: Caps,
): Promise<Map<string, Access>> {
  const plans = new Map<string, Access>();
  for (const step of steps) {
    for (const read of await readsOf(reader, step)) {
      const earlier = plans.get(read.collection) ?? [];
      plans.set(read.collection, together([earlier, await accessOf(reader, read, caps)].flat()));
    }
  }
  return plans;
}

export async function refuseLargeScans(
  reader: Collections,
  step: DatabaseRead,
  limit: number,
  caps: Caps,
): Promise<void> {
  for (const read of await readsOf(reader, step)) {
    const size = await storedSize(reader, read.collection, caps);
    if (size <= limit || (await accessOf(reader, read, caps)).scanned <= limit) continue;
    const dataset = await reader.outline(read.collection);
    const subject = dataset ? quote(dataset.name) : "a collection that a definition rests on";
    const indexes = dataset ? (await visibleIndexes(reader, dataset)).map(indexText) : [];
    throw new LargeScanError(
      `The query would scan all of ${subject}, and full scans are allowed only up to ${limit} documents. Filter or join on an indexed field. Its indexes: ${indexes.join(", ") || "none"}.`,
    );
  }
}

/** The documents that a full scan would go through, whoever may see them. Never to be shown under a row filter. */
export async function storedSize(reader: Collections, name: string, { signal }: Caps): Promise<number> {
  const view = await reader.viewOf(name);
  if (view) return storedSize(reader, view.collection, { signal, maxTimeMS: PLANNING_MS });
  return (await unlessRefused(reader.whole.count(name, { signal, maxTimeMS: PLANNING_MS }))) ?? Infinity;
}

async function accessOf(reader: Collections, read: Read, { signal, collation }: Caps): Promise<Access> {
  const { collection, pipeline, variables } = read;
  const explaining = reader.explain(collection, pipeline, variables, {
    signal,
    collation,
    maxTimeMS: PLANNING_MS,
  });
  // A join's pipeline may make no sense with the stand-ins, and then no index can serve it either.
  const reply = await (variables ? unlessRefused(explaining) : explaining);
  if (!reply) return { scanned: Infinity, indexes: [] };
  const { chosen, rejected } = accessesIn(reply);
  if (!reader.visibility.restrictsRows(collection)) return together(chosen);
  // Which plan wins depends on all of the rows, so under a row filter every candidate counts alike.
  const all = [...chosen, ...rejected];
  return { ...together(all), scanned: Math.min(...all.map(({ scanned }) => scanned)) };
}

/** The server does not plan a join until it runs, so each is planned as a query for one key. */
async function readsOf(reader: Collections, read: Read): Promise<Read[]> {
  const { collection } = await reader.locate(read.collection);
  const prefix = read.collection.slice(0, -collection.length);
  const inherited: Document[] = [];
  for (let view = await reader.viewOf(read.collection); view; view = await reader.viewOf(view.collection))
    inherited.push(...view.pipeline);
  const joins = joinsIn([...inherited, ...read.pipeline], prefix, read.variables ?? {});
  return [read, ...(await Promise.all(joins.map((join) => readsOf(reader, join)))).flat()];
}

function joinsIn(pipeline: Document[], prefix: string, outer: Document): Read[] {
  return pipeline.flatMap((stage): Read[] => {
    if (stage.$facet)
      return Object.values(stage.$facet as Document).flatMap((branch) => joinsIn(branch, prefix, outer));
    const { from, options } = joinIn(stage) ?? {};
    if (!options || typeof from !== "string") return [];
    const key: string | undefined = options.foreignField ?? options.connectToField;
    return [
      {
        collection: prefix + from,
        pipeline: [...(key ? [{ $match: { [key]: 0 } }] : []), ...(options.pipeline ?? [])],
        variables: { ...outer, ...mapValues(options.let ?? {}, () => 0) },
      },
    ];
  });
}
