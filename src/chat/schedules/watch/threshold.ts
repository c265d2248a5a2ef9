import { MangoError } from "../../../base/errors.js";
import { isWithin } from "../../../base/paths.js";
import { columnsOf } from "../../../render/table/columns.js";
import { findColumn } from "../../../render/table/table.js";
import type { ColumnKind, ResultTable } from "../../../results/table.js";
import type { ReplyTable } from "../../port/reply.js";
import { type Comparison, conditionText, isRelative } from "./condition.js";

/** A condition, tied to one column of a watch's result. */
export interface Threshold {
  test: Comparison["test"];
  /** In the column's own unit, or for "up" and "down" as a fraction. */
  limit: number;
  table: number;
  column: string;
  /** Whether the column is a sum or a count, which is 0 where there is no row. */
  isTotal: boolean;
  format?: string | undefined;
  /** The column that holds the previous period. Without one, "up" and "down" compare with the previous run. */
  earlier?: string | undefined;
}

interface Figure {
  table: number;
  column: string;
  kind: ColumnKind;
}

/** Throws a `MangoError` unless the condition fits exactly one column. */
export function thresholdOf(condition: Comparison, tables: ReplyTable[], results: ResultTable[]): Threshold {
  const all = tables.flatMap((table, index) => figuresIn(table, results[index], index));
  const figures = all.filter(({ kind }) => !kind.earlierOf);
  const { test, amount, isPercent, column: named } = condition;
  const names = figures.map(({ column }) => column.toLowerCase());
  // A metric with parts is the subject, unless one of those is named.
  const whole = names.find((name) => names.every((other) => isWithin(other, name)));
  const wanted = named ? names[findColumn(names, named.toLowerCase())] : whole;
  const [figure, another] = figures.filter(({ column }) => column.toLowerCase() === wanted);
  if (!figure || another) throw misfit(condition, figures);

  const { table, column, kind } = figure;
  if (tables[table]?.truncated) {
    throw new MangoError(
      "That answer has more rows than I can read, so a crossing could go unseen. Narrow the question.",
    );
  }
  if (isPercent && !isRelative(condition) && kind.format !== "percent") {
    throw new MangoError(
      `I do not know ${column} as a percentage. Write the number as the answer shows it, with no % sign.`,
    );
  }
  return {
    test,
    limit: isPercent ? Number(`${amount}e-2`) : amount,
    table,
    column,
    isTotal: isZeroIfAbsent(kind),
    format: kind.format,
    earlier: all.find((other) => other.table === table && other.kind.earlierOf === column)?.column,
  };
}

export function isZeroIfAbsent({ role, isCount }: ColumnKind): boolean {
  return role === "total" || isCount === true;
}

/** A result with no rows, or one empty row, has no columns, but its query still says which it would have. */
function figuresIn(table: ReplyTable, result: ResultTable | undefined, index: number): Figure[] {
  const isMeasured = ({ role }: ColumnKind): boolean => role === "total" || role === "figure";
  if (table.rows.length === 0 || table.columns.length === 0) {
    return [...(result?.kinds ?? [])].flatMap(([column, kind]) =>
      isMeasured(kind) ? [{ table: index, column, kind }] : [],
    );
  }
  return columnsOf(table)
    .filter(({ isNumeric, isKey, isId, kind, cells }) =>
      isNumeric
        ? !isKey && (!isId || isMeasured(kind))
        : isMeasured(kind) && cells.every((cell) => cell === null),
    )
    .map(({ name, kind }) => ({ table: index, column: name, kind }));
}

function misfit(condition: Comparison, figures: Figure[]): MangoError {
  const start = `"if ${conditionText(condition)}" needs one column of figures`;
  const [first] = figures;
  if (!first) {
    return new MangoError(
      `${start}, and that answer has none. Ask for a count, or leave the condition out to hear of new rows.`,
    );
  }
  const example = conditionText({ ...condition, column: first.column });
  const names = figures.map(({ column }) => column).join(", ");
  return new MangoError(`${start}, and that answer has: ${names}. Name one, as in "if ${example}".`);
}
