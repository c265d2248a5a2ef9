import { isDeepStrictEqual } from "node:util";
import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { isWithin } from "../../base/paths.js";
import { quote } from "../../base/text.js";
import type { Warning } from "../../results/table.js";
import type { BoundQuery } from "../bind/query.js";
import { stagesWithin } from "../language/stages.js";
import { typeOf } from "../language/values.js";
import type { DefaultsRule } from "./restrictions.js";

/** A query filters or groups on a field that a default tests, and so sees only some of its values. */
export interface Clash extends Warning {
  /** The query's own filter rules out the same values, so the reader has nothing to be told. */
  isHarmless: boolean;
}

export function clashOf(
  { declared, filter, findings }: DefaultsRule["own"][number],
  bound: BoundQuery,
): Clash | undefined {
  const used = [...bound.findings.selectors];
  const fields = [...findings.selectors].filter((tested) => used.some((each) => isWithin(each, tested)));
  const [field] = fields;
  if (!field) return undefined;
  const { name, description, collection } = declared;
  const meaning = description?.trim().replace(/\.$/, "");
  const asked = filterOn(collection, bound);
  const paths = fields.map((each) => each.slice(collection.length + 1));
  return {
    code: "default-tested",
    subject: name,
    forModel: `The default ${quote(name)}${meaning ? ` (${meaning})` : ""} already tests ${field}, so the documents that it leaves out are not here. If the question is about them, add "ignore_defaults":[${quote(name)}].`,
    forReader: `This asks about ${paths[0]}, but a default leaves out some of its values (${meaning ?? name}).`,
    isHarmless: paths.every((path) => implies(conditionsOn(path, asked), conditionsOn(path, filter))),
  };
}

/** The filter that all of the query's documents of this collection pass first. */
function filterOn(collection: string, { query, pipeline }: BoundQuery): Document {
  const isJoined = [...stagesWithin(pipeline)].some(({ joins }) => joins?.from === collection);
  return (query.collection === collection && !isJoined && pipeline[0]?.$match) || {};
}

/** Each as one operator with its operand. */
function conditionsOn(path: string, filter: Document): [operator: string, operand: unknown][] {
  const own: unknown = filter[path];
  const conditions = Object.hasOwn(filter, path) ? Object.entries(isDocument(own) ? own : { $eq: own }) : [];
  return [...conditions, ...((filter.$and ?? []) as Document[]).flatMap((part) => conditionsOn(path, part))];
}

function implies(asked: [string, unknown][], required: [string, unknown][]): boolean {
  return (
    required.length > 0 &&
    required.every((each) => asked.some((own) => isDeepStrictEqual(own, each) || narrows(own, each)))
  );
}

function narrows(asked: [string, unknown], required: [string, unknown]): boolean {
  const [own, other] = [valuesOf(asked), valuesOf(required)];
  if (!own || !other) return false;
  if (own.areWanted) return own.values.every((value) => other.values.includes(value) === other.areWanted);
  return !other.areWanted && other.values.every((value) => own.values.includes(value));
}

/** The plain values that a condition wants or rules out, if that is all that it does. */
function valuesOf([operator, operand]: [string, unknown]):
  | { values: unknown[]; areWanted: boolean }
  | undefined {
  const values = /^\$n?in$/.test(operator) ? (operand as unknown[]) : [operand];
  const arePlain = values.every((value) => ["String", "Number", "Boolean", "Null"].includes(typeOf(value)));
  if (!arePlain || !/^\$(eq|ne|n?in)$/.test(operator)) return undefined;
  return { values, areWanted: operator === "$eq" || operator === "$in" };
}
