import { BSONRegExp, type Document } from "mongodb";
import { z } from "zod";
import { entriesWithin, isDocument } from "../../base/documents.js";
import { escapeRegex } from "../../base/text.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { LOGIC } from "./values.js";

/** The server refuses a pattern of more than 32 KB. */
const PATTERN_LENGTH = 4000;
const NOT_COLLATED = new Set(["$exists", "$type", "$size", "$regex", "$options", "$mod"]);

export const collationSchema = z.strictObject({
  locale: z.string().min(1).max(60),
  strength: z.int().min(1).max(5).optional(),
  caseLevel: z.boolean().optional(),
  caseFirst: z.enum(["upper", "lower", "off"]).optional(),
  numericOrdering: z.boolean().optional(),
  alternate: z.enum(["non-ignorable", "shifted"]).optional(),
  maxVariable: z.enum(["punct", "space"]).optional(),
  backwards: z.boolean().optional(),
  normalization: z.boolean().optional(),
});

/**
 * A bound filter that matches the same documents under any collation. A collation holds for a whole query, and
 * would let "emea" through a filter on "EMEA". Patterns ignore it, so each text becomes one.
 */
export function collationProof(filter: Document): Document {
  const clauses = Object.entries(filter).flatMap(([key, value]): Document[] => {
    if (LOGIC.has(key)) return [{ [key]: (value as Document[]).map(collationProof) }];
    if (key === "$expr" && !comparesText(value)) return [{ $expr: value }];
    if (key.startsWith("$")) throw cannotCollate();
    return proofOperators(isOperators(value) ? value : { $eq: value }).map((own) => ({ [key]: own }));
  });
  return clauses.length > 1 ? { $and: clauses } : (clauses[0] ?? {});
}

/** Each is a whole condition, since two of them may come to use the same operator. */
function proofOperators(operators: Document): Document[] {
  if (Object.keys(operators).every((name) => NOT_COLLATED.has(name) || !holdsText(operators[name])))
    return [operators];
  return Object.entries(operators).flatMap(([name, operand]): Document[] => {
    if (name === "$options") return [];
    if (name === "$regex") return [{ $regex: operand, $options: operators.$options ?? "" }];
    if (NOT_COLLATED.has(name) || !holdsText(operand)) return [{ [name]: operand }];
    if (name === "$eq" || name === "$in") return [{ $in: asPatterns(name === "$in" ? operand : [operand]) }];
    if (name === "$ne" || name === "$nin")
      return [{ $nin: asPatterns(name === "$nin" ? operand : [operand]) }];
    if (name === "$all") return (operand as unknown[]).map((item) => ({ $in: asPatterns([item]) }));
    if (name === "$elemMatch" && !isOperators(operand)) return [{ $elemMatch: collationProof(operand) }];
    const [inner, another] = name === "$not" || name === "$elemMatch" ? proofOperators(operand) : [];
    if (!inner || another) throw cannotCollate();
    return [{ [name]: inner }];
  });
}

function asPatterns(values: unknown[]): unknown[] {
  const others = values.filter((value) => typeof value !== "string");
  if (others.some(holdsText)) throw cannotCollate();
  const patterns: string[] = [];
  for (const text of values.filter((value) => typeof value === "string").map(escapeRegex)) {
    const last = patterns.at(-1);
    if (last === undefined || last.length + text.length > PATTERN_LENGTH) patterns.push(text);
    else patterns[patterns.length - 1] = `${last}|${text}`;
  }
  return [...others, ...patterns.map((pattern) => new BSONRegExp(`^(?:${pattern})\\z`))];
}

/** An expression may compare two stored texts, so only a comparison with a constant of another type is safe. */
function comparesText(expression: unknown): boolean {
  if (Array.isArray(expression)) return expression.some(comparesText);
  if (!isDocument(expression)) return false;
  return Object.entries(expression).some(([name, operand]) => {
    const isComparison = /^\$(eq|ne|[gl]te?|in|cmp|min|max|set[A-Z]\w+|indexOfArray|sortArray)$/.test(name);
    const hasSafeSide = Array.isArray(operand) && operand.some((side) => !holdsText(side));
    return (isComparison && !hasSafeSide) || comparesText(operand);
  });
}

function holdsText(value: unknown): boolean {
  return [...entriesWithin(value)].some(([, item]) => typeof item === "string");
}

function isOperators(value: unknown): value is Document {
  return isDocument(value) && Object.keys(value).some((key) => key.startsWith("$") && !LOGIC.has(key));
}

function cannotCollate(): ToolExecutionError {
  return new ToolExecutionError(
    "A collation would change which documents may be read here. Leave it out, and sort or group on $toLower of the text.",
  );
}
