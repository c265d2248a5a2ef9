import type { Document } from "mongodb";
import { indexText, visibleIndexes } from "../catalog/indexes.js";
import { plansOf, storedSize } from "../catalog/plan.js";
import { plannedSteps, type Running } from "../run/run.js";

export interface Explanation {
  collections: {
    name: string;
    /** Whether all of it would be read. */
    isScanned: boolean;
    /** The indexes that would be used, without any that covers a hidden field. */
    indexes: { name: string; key: Document }[];
    /** Its stored documents, or for a view those of what it reads. Left out under a row filter. */
    count?: number;
  }[];
}

export async function explainQuery(input: unknown, reading: Running): Promise<Explanation> {
  const { reader, caps } = reading;
  const plans = await plansOf(reader, await plannedSteps(input, reading), caps);
  const collections = [...plans].map(async ([name, { scanned, indexes: used }]) => {
    const dataset = await reader.outline(name);
    if (!dataset) return [];
    const indexes = (await visibleIndexes(reader, dataset)).filter((index) => used.includes(index.name));
    const count = reader.visibility.restrictsRows(name) ? Infinity : await storedSize(reader, name, caps);
    return {
      name,
      isScanned: scanned === Infinity,
      indexes: indexes.map((index) => ({ name: index.name, key: index.key })),
      ...(count < Infinity && { count }),
    };
  });
  return { collections: (await Promise.all(collections)).flat() };
}

export function explanationText({ collections }: Explanation): string {
  return collections
    .map(({ name, isScanned, indexes, count }) => {
      const size = count === undefined ? "" : ` (${count} documents)`;
      const used = indexes.length > 0 ? `, using ${indexes.map(indexText).join(", ")}` : "";
      return `${name}${size}: ${isScanned ? "full scan" : "no full scan"}${used}`;
    })
    .join("\n");
}
