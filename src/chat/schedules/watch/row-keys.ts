import { hashOf } from "../../../base/hash.js";
import type { Column } from "../../../render/table/columns.js";
import type { Cell } from "../../../render/table/table.js";

const KEY_LENGTH = 12;
const ID_COLUMN = /(?:^|\.)_id(?:\.|$)/;
/** A column of times drops the parts that are zero in all of its rows, so one time has several spellings. */
const ZERO_TIME = /(?<=^\d{4}-\d\d-\d\d.*)(?: 00)?(?::00)*(?:\.000)?$/;

/** The id or the group key. Failing those, every column that is not a figure, since figures move between runs. */
export function keyColumns(columns: Column[]): Column[] {
  const declared = columns.filter(({ name, kind }) => kind.role === "key" || ID_COLUMN.test(name));
  return declared.length > 0 ? declared : columns.filter(({ isKey, isId }) => isKey || isId);
}

/** For each row, a hash that it keeps from run to run. Rows that look alike are numbered. */
export function rowKeys(keys: Column[], rowCount: number, salt = 0): string[] {
  const copies = new Map<string, number>();
  return Array.from({ length: rowCount }, (_, row) => {
    // Which columns there are, and their order, depends on the other rows.
    const cells = keys.flatMap(({ name, cells: { [row]: cell = null } }) =>
      cell === null ? [] : [JSON.stringify([name, steady(cell)])],
    );
    const text = cells.sort().join();
    copies.set(text, (copies.get(text) ?? 0) + 1);
    return hashOf([salt, text, copies.get(text)], KEY_LENGTH);
  });
}

function steady(cell: Cell): Cell {
  return typeof cell === "string" && cell.length <= "2026-01-01 00:00:00.000".length
    ? cell.replace(ZERO_TIME, "")
    : cell;
}
