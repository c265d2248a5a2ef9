import type { PathRead } from "../../results/table.js";
import { parseRequest } from "../language/request.js";
import { nameOf } from "../lineage/shape.js";
import { prepare, type QueryContext, readsOf } from "./prepare.js";

/** What can be told of a request without running it. */
export interface Checked {
  /** Those that it names, joins included. */
  collections: string[];
  reads: PathRead[];
  /** The paths that it reads and that no document was found to have, as `collection.path`. */
  missing: string[];
  /** The texts that it expects a stored field to equal. */
  sought: { collection: string; path: string; text: string }[];
  /** Changes when a definition that the query rests on changes its meaning. Absent if it rests on none. */
  meaning?: string;
}

export async function check(input: unknown, reading: QueryContext): Promise<Checked> {
  const request = parseRequest(input);
  const plan = await prepare(request, reading);
  const { findings, gaps, disclosure } = plan;
  // An empty collection has no fields to miss.
  const lacking = gaps.flatMap(({ places }) => places).filter(({ dataset }) => dataset.fields.length > 0);
  return {
    collections: [...findings.datasets.keys()],
    reads: readsOf(plan),
    missing: [...new Set(lacking.map(nameOf))],
    sought: findings.sought.map(({ place: { dataset, path }, text }) => ({
      collection: dataset.name,
      path,
      text,
    })),
    ...(disclosure.meaning && { meaning: disclosure.meaning }),
  };
}
