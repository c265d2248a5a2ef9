import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import type { Query } from "../language/query.js";
import { partsOf } from "../language/stages.js";

/** A count says "nothing" when it is 0, and a label whatever it is. A facet has columns of its own. */
type Role = "count" | "label" | Roles;
type Roles = Map<string, Role | undefined>;

/** A sum of one of these adds up a test's outcomes. */
const TALLIES = new Set(["$cond", "$switch", "$toInt", "$size"]);
/** These give a count when their first operand is one, or is a facet that holds one. */
const PASSES_ON = new Set(["$ifNull", "$first", "$last", "$arrayElemAt", "$toInt", "$toLong", "$toDouble"]);

/** Whether there are no rows, or only counts of zero. Any other zero, such as the lowest stock, is a finding. */
export function foundNothing({ operation, pipeline = [] }: Query, rows: Document[]): boolean {
  return saysNothing(rows, rolesAfter(operation === "count" ? [{ $count: "count" }] : pipeline, new Map()));
}

function saysNothing([row, another]: Document[], roles: Roles): boolean {
  if (!row || another) return !row;
  const hasCount = [...roles.values()].includes("count");
  return Object.entries(row).every(([column, value]) => {
    const role = roles.get(column);
    if (value === null) return true;
    if (role instanceof Map) return saysNothing([value].flat(), role);
    return role === "count" ? Number(value) === 0 : role === "label" && hasCount;
  });
}

function rolesAfter(pipeline: Document[], start: Roles): Roles {
  return pipeline.reduce((roles: Roles, stage): Roles => {
    const [name, argument] = partsOf(stage);
    const each = (roleOfField: (value: unknown, column: string) => Role | undefined): Roles =>
      new Map(Object.entries(argument as Document).map(([key, value]) => [key, roleOfField(value, key)]));
    switch (name) {
      case "$count":
        return new Map([[argument as string, "count"]]);
      case "$facet":
        return each((branch) => rolesAfter(branch as Document[], roles));
      case "$group":
        return each((value, column) => (column === "_id" ? roleOf(value, roles) : totalRole(value, roles)));
      case "$project":
        return new Map([...roles, ...each((value, key) => roleOf(isFlag(value) ? `$${key}` : value, roles))]);
      case "$set":
      case "$addFields":
        return new Map([...roles, ...each((value) => roleOf(value, roles))]);
      default:
        return roles;
    }
  }, start);
}

function isFlag(value: unknown): boolean {
  return typeof value === "number" || typeof value === "boolean";
}

function totalRole(accumulator: unknown, roles: Roles): Role | undefined {
  const [operator, operand] = operatorIn(accumulator);
  const addsCounts =
    operand === 1 || TALLIES.has(operatorIn(operand)[0]) || roleOf(operand, roles) === "count";
  return operator === "$count" || (operator === "$sum" && addsCounts) ? "count" : undefined;
}

function roleOf(expression: unknown, roles: Roles): Role | undefined {
  if (typeof expression === "string") {
    if (!expression.startsWith("$")) return "label";
    return expression
      .slice(1)
      .split(".")
      .reduce<Role | undefined>((role, key) => (role instanceof Map ? role.get(key) : undefined), roles);
  }
  const [operator, operand] = operatorIn(expression);
  if (operator === "$size") return "count";
  if (operator === "$literal") return "label";
  return PASSES_ON.has(operator) ? roleOf([operand].flat()[0], roles) : undefined;
}

function operatorIn(expression: unknown): [operator: string, operand: unknown] {
  return (isDocument(expression) && Object.entries(expression)[0]) || ["", undefined];
}
