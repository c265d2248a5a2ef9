import type { Document } from "mongodb";
import { hasOperator, hasText, isExclusion, WHOLE_DOCUMENT } from "../language/stage-facts.js";
import { partsOf } from "../language/stages.js";
import { isIndex } from "../language/values.js";
import type { JoinTable } from "./carried.js";
import { foreignKeys } from "./keys.js";
import { KEYS } from "./table.js";

/** The means to read the other side of one join. */
export interface OtherSide {
  /** This side's keys, unless all of the other side is fetched. */
  wanted: unknown[] | undefined;
  /** The filters that keep only documents with a wanted key at the path. */
  only(path: string): Document[];
  rows(stages: Document[]): Promise<Document[]>;
  /** The same, by the keys that each holds under `KEYS`. */
  table(stages: Document[]): Promise<JoinTable>;
  /** Deletes hidden fields from stored documents. */
  mask(documents: Document[]): void;
}

const CHOOSES = new Set(["$match", "$sort"]);
/** These do the same to a document whichever others come with it, and keep a field that they do not name. */
const ONE_BY_ONE = new Set([...CHOOSES, "$project", "$set", "$addFields", "$unset", "$unwind", "$lookup"]);

/**
 * A pipeline that gives each of the other side's rows once, with the keys that find it under `KEYS`.
 * Undefined if the join's own pipeline has to run apart for each key, as one that groups or limits does.
 */
export function withKeys(pipeline: Document[], foreignField: string): Document[] | undefined {
  const cut = pipeline.findIndex((stage) => !CHOOSES.has(partsOf(stage)[0]));
  const rest = cut < 0 ? [] : pipeline.slice(cut);
  const seesKeys = hasText(rest, WHOLE_DOCUMENT) || hasOperator(rest, "$jsonSchema");
  if (seesKeys || rest.some((stage) => !ONE_BY_ONE.has(partsOf(stage)[0]))) return undefined;
  if (foreignField.split(".").slice(1).some(isIndex)) return undefined;
  return [
    ...pipeline.slice(0, pipeline.length - rest.length),
    { $set: { [KEYS]: foreignKeys(foreignField) } },
    ...rest.map((stage) =>
      stage.$project && !isExclusion(stage.$project) ? { $project: { ...stage.$project, [KEYS]: 1 } } : stage,
    ),
  ];
}

/** Stages that keep only these fields, or all if there is no list. */
export function keeping(fields: string[] | undefined): Document[] {
  if (!fields) return [];
  return [{ $project: { _id: 0, [KEYS]: 1, ...Object.fromEntries(fields.map((field) => [field, 1])) } }];
}

/** Whether every field of a row is still where it is stored. */
export function keepsPlaces(pipeline: Document[]): boolean {
  return pipeline.every(
    (stage) => stage.$match ?? stage.$sort ?? stage.$unset ?? stage.$limit ?? stage.$skip,
  );
}
