import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { lastNameOf, shorten } from "../../base/text.js";
import { inWords } from "../../english/names.js";
import { conditionsOf } from "../../mongo/language/values.js";
import { dimensionInWords } from "../kinds/traits.js";

const MOST_VALUES = 6;
const RELATIONS: Record<string, string | undefined> = {
  $eq: "is",
  $in: "is",
  $ne: "is not",
  $nin: "is not",
  $gt: "is above",
  $gte: "is at least",
  $lt: "is below",
  $lte: "is at most",
  $period: "is in",
  $regex: "matches",
};

/** A request's filter as a reader would say it. `labelOf` gives the label of a field's code. */
export function filterText(filter: Document, labelOf: (path: string, value: unknown) => unknown): string {
  const textOf = (each: Document): string => filterText(each, labelOf);
  const clauses = conditionsOf(filter).flatMap((condition) => {
    const [key = "", test] = Object.entries(condition)[0] ?? [];
    if (key === "$segment") return `it is ${inWords(lastNameOf(String(test)))}`;
    if (key === "$or" && Array.isArray(test)) return `(${test.map(textOf).join(" or ")})`;
    if (key === "$nor" && Array.isArray(test)) return `not (${test.map(textOf).join(" or ")})`;
    if (key.startsWith("$")) return shorten(JSON.stringify(condition), 120);
    const name = dimensionInWords(key, []).replace(/ (name|title)$/, "");
    const valueText = (value: unknown): string => {
      if (isDocument(value) && "$me" in value) return `your ${String(value.$me)}`;
      const plain: unknown = isDocument(value)
        ? (Object.values(value)[0] ?? value)
        : (labelOf(key, value) ?? "empty");
      return shorten(typeof plain === "string" ? plain : JSON.stringify(plain), 80);
    };
    const tests =
      isDocument(test) && Object.keys(test).some((each) => RELATIONS[each] ?? each === "$exists")
        ? test
        : { $eq: test };
    return Object.entries(tests).flatMap(([operator, operand]) => {
      if (operator === "$options") return [];
      if (operator === "$exists") return `${name} is ${operand ? "set" : "not set"}`;
      const values: unknown[] = [operand].flat();
      const more = values.length > MOST_VALUES ? [`${values.length - MOST_VALUES} more`] : [];
      return `${name} ${RELATIONS[operator] ?? operator} ${[...values.slice(0, MOST_VALUES).map(valueText), ...more].join(" or ")}`;
    });
  });
  return clauses.join(" and ");
}
