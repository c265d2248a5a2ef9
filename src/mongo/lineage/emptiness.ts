import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { constantOf, originOf } from "./origin.js";
import { child, itemsOf, type Shape } from "./shape.js";

/** A sum of one of these adds up a test's outcomes. */
const TALLIES = new Set(["$cond", "$switch", "$toInt"]);

/** Whether there are no rows, or only counts of zero. Any other zero, such as the lowest stock, is a finding. */
export function foundNothing([row, another]: Document[], shape: Shape): boolean {
  if (!row || another) return !row;
  const columns = Object.entries(row).map(([name, value]) => [child(shape, name), value] as const);
  const hasCount = columns.some(([column]) => isCount(column));
  return columns.every(([column, value]) => {
    if (value === null) return true;
    // A facet has rows of its own.
    const isNested =
      column.length > 0 && itemsOf(column).every((each) => each.kind === "built" && each.base.length === 0);
    if (isNested) return foundNothing([value].flat(), column);
    return isCount(column) ? Number(value) === 0 : hasCount && typeof constantOf(column) === "string";
  });
}

function isCount(value: Shape): boolean {
  // The least of some counts, or a group's key, is a finding even at 0.
  if (value.some(({ isKey }) => isKey !== undefined)) return false;
  const { operator = "", written, operands: [operand = []] = [], isAccumulator } = originOf(value) ?? {};
  if (operator === "$count" || operator === "$size") return true;
  if (operator !== "$sum" || !isAccumulator)
    return /^\$to(Int|Long|Double)$/.test(operator) && isCount(operand);
  return (
    written === 1 || (isDocument(written) && TALLIES.has(Object.keys(written).join())) || isCount(operand)
  );
}
