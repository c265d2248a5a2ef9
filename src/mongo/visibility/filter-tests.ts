import type { Document } from "mongodb";
import { isDocument } from "../../base/documents.js";
import { pathsInExpression } from "../../base/paths.js";
import type { CollectionDefinition } from "../../definitions/definitions.js";
import { joinPath, listOf, LOGIC } from "../language/values.js";

/** A stored field that a row filter names, or a text that it compares one with. */
export interface FilterTest {
  path: string;
  text?: string;
  /** Whether misspelling it would let more rows through, as under `$ne`, and not fewer. */
  showsMore: boolean;
}

/** Follows segments and computed fields to the stored fields behind them. */
export function testsIn(whole: Document, definition: CollectionDefinition | undefined): FilterTest[] {
  function* inFilter(filter: unknown, parent: string, isNegated: boolean): Generator<FilterTest> {
    for (const [key, value] of isDocument(filter) ? Object.entries(filter) : []) {
      if (LOGIC.has(key))
        for (const part of listOf(value)) yield* inFilter(part, parent, isNegated !== (key === "$nor"));
      else if (key === "$expr") yield* inExpression(value, isNegated);
      else if (key === "$segment")
        yield* inFilter(definition?.segments.find(({ name }) => name === value)?.filter, "", isNegated);
      else if (!key.startsWith("$")) yield* inCondition(joinPath(parent, key), value, isNegated);
    }
  }

  function* inCondition(path: string, condition: unknown, isNegated: boolean): Generator<FilterTest> {
    const { expression, values: labels } = definition?.fields.get(path) ?? {};
    if (expression !== undefined)
      return yield* inExpression(
        expression,
        typeof condition === "boolean" ? isNegated === condition : undefined,
      );
    for (const [operator, operand] of Object.entries(
      isDocument(condition) ? condition : { $eq: condition },
    )) {
      const excludes = isNegated !== /^\$(ne|nin|not)$/.test(operator);
      if (operator === "$not") yield* inCondition(path, operand, excludes);
      else if (operator === "$exists") yield { path, showsMore: isNegated === Boolean(operand) };
      else if (operator === "$elemMatch") {
        yield* inCondition(path, operand, isNegated);
        yield* inFilter(operand, path, isNegated);
      } else if (/^\$(eq|ne|in|nin|all)$/.test(operator)) {
        const values = listOf(operand);
        // A field that is stored nowhere equals null.
        yield { path, showsMore: excludes !== values.includes(null) };
        // Under `$ne` a list is one value, which no text equals.
        const isList = operator === "$ne" && Array.isArray(operand) && operand.length > 0;
        // The binder refuses a label that does not exist.
        for (const text of labels ? [] : isList ? [JSON.stringify(operand)] : values)
          if (typeof text === "string") yield { path, text, showsMore: excludes };
      } else yield { path, showsMore: isNegated };
    }
  }

  /** `isNegated` is undefined where there is no telling, and a slip is then taken to show more. */
  function* inExpression(expression: unknown, isNegated: boolean | undefined): Generator<FilterTest> {
    const [operator, operand] = Object.entries(isDocument(expression) ? expression : {})[0] ?? [""];
    const operands = listOf(operand);
    const [path, ...others] = pathsInExpression(expression);
    if (/^\$(and|or|not)$/.test(operator) && isNegated !== undefined) {
      for (const part of operands) yield* inExpression(part, isNegated !== (operator === "$not"));
    } else if (
      /^\$(eq|ne|in)$/.test(operator) &&
      path &&
      others.length === 0 &&
      operands.includes(`$${path}`)
    ) {
      const condition = { [operator]: operands.find((each) => each !== `$${path}`) };
      for (const each of isNegated === undefined ? [true, false] : [isNegated])
        yield* inCondition(path, condition, each);
    } else if (typeof expression === "string") {
      if (path) yield* inCondition(path, { $ne: 0 }, false);
    } else if (isDocument(expression) || Array.isArray(expression)) {
      if (operator !== "$literal")
        for (const part of Object.values(expression)) yield* inExpression(part, undefined);
    }
  }

  return [...inFilter(whole, "", false)];
}
