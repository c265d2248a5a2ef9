import type { Document } from "mongodb";
import { cannotApply } from "../restrict/restrictions.js";
import { execute } from "./execute.js";
import type { Lane, ReadyQuery } from "./ready-query.js";

const CAPS = { rows: 300_000, bytes: 2 ** 23 };

/** A filter that needs a pipeline, as the ids that it keeps or, if those are too many, the ids that it leaves out. */
export async function idsMatching(
  filter: Document,
  ready: (pipeline: Document[]) => Promise<ReadyQuery>,
  lane: Lane,
): Promise<Document> {
  const scanning = { ...lane, caps: { ...lane.caps, mayScan: true } };
  for (const [operator, $match] of Object.entries({ $in: filter, $nin: { $nor: [filter] } })) {
    const { rows, truncated } = await execute(
      await ready([{ $match }, { $project: { _id: 1 } }]),
      scanning,
      CAPS,
    );
    if (!truncated) return { _id: { [operator]: rows.map(({ _id }) => _id as unknown) } };
  }
  const limit = CAPS.rows.toLocaleString("en-US");
  throw cannotApply(
    "A default that reads another collection",
    `It both keeps and leaves out more than ${limit} documents.`,
  );
}
