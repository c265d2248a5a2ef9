import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { ToolExecutionError } from "../../base/tool-error.js";

/** The stages that a query may use. */
export const STAGE_NAMES = [
  "$match",
  "$project",
  "$addFields",
  "$set",
  "$unset",
  "$group",
  "$sort",
  "$limit",
  "$skip",
  "$sample",
  "$count",
  "$unwind",
  "$sortByCount",
  "$bucket",
  "$bucketAuto",
  "$facet",
  "$lookup",
  "$graphLookup",
  "$unionWith",
  "$replaceRoot",
  "$replaceWith",
  "$setWindowFields",
  "$densify",
  "$fill",
  "$redact",
  "$geoNear",
] as const;
export type StageName = (typeof STAGE_NAMES)[number];

/** Stages that use indexes only while nothing precedes them. */
export const LEADING = new Set(["$match", "$sort", "$skip", "$limit", "$sample", "$geoNear"]);
const JOINS = new Set(["$lookup", "$graphLookup", "$unionWith"]);

export function isAllowedStage(name: string): name is StageName {
  return STAGE_NAMES.includes(name as StageName);
}

export function partsOf(stage: unknown): [name: string, argument: unknown] {
  const [only, second] = isDocument(stage) ? Object.entries(stage) : [];
  if (!only || second) throw new ToolExecutionError("Each stage must be an object with exactly one key.");
  return only;
}

export function pipelineIn(value: unknown): Document[] {
  if (!Array.isArray(value)) throw new ToolExecutionError("A pipeline must be an array of stages.");
  return value;
}

/** Every stage, those of nested pipelines too, with the collection that it brings in if it does. */
export function* stagesWithin(pipeline: unknown): Generator<{ name: string; joins?: { from: unknown } }> {
  for (const stage of pipelineIn(pipeline)) {
    const [name, argument] = partsOf(stage);
    const options = isDocument(argument) ? argument : {};
    if (JOINS.has(name) && "db" in options) yield { name, joins: { from: options } };
    else if (name === "$lookup" || name === "$graphLookup") yield { name, joins: { from: options.from } };
    else if (name === "$unionWith") yield { name, joins: { from: options.coll ?? argument } };
    else yield { name };

    if (name === "$facet") for (const branch of Object.values(options)) yield* stagesWithin(branch);
    else if (options.pipeline && (name === "$lookup" || name === "$unionWith")) {
      yield* stagesWithin(options.pipeline);
    }
  }
}

/** A stage that reads another collection. */
export interface Join {
  name: "$lookup" | "$graphLookup" | "$unionWith";
  from: string;
  options: Document;
}

export function joinIn(stage: Document): Join | undefined {
  const name = (["$lookup", "$graphLookup", "$unionWith"] as const).find((each) => each in stage);
  if (!name) return undefined;
  const options: Document = isDocument(stage[name]) ? stage[name] : { coll: stage[name] };
  return { name, from: name === "$unionWith" ? options.coll : options.from, options };
}

/** The binder writes a join on a computed `foreignField` with a `let` of this one variable. */
export const COMPUTED_KEY = "mangoKey";
