import { isDeepStrictEqual } from "node:util";
import { Binary, DBRef, type Document, ObjectId } from "mongodb";
import { isDocument } from "../../base/documents.js";
import type { ColumnKind, ResultTable } from "../../results/table.js";
import { isQuantity, toCell, type WallClock, wallClockOf, withoutZeroTime } from "./cell.js";
import { type Cell, type CellKind, findColumn, type Table } from "./table.js";

const MAX_COLUMNS = 200;
/** A nested document with more paths than this is keyed by data, and reads better whole. */
const MAX_NESTED_COLUMNS = 60;
const OTHER_FIELDS = "(other fields)";
const FACET = "(facet)";

/** One path's values by row number. Sparse, so that many different keys cost no more than the rows do. */
type Values = Map<number, unknown>;

interface Column {
  name: string;
  values: Values;
}

/** The table has a row for each document, except that the lists of a `$facet` become its rows. */
export function tabulate(rows: Document[], timeZone: string): Table {
  const { columns, numeric, rows: cells } = tabulateKinds({ rows, kinds: new Map() }, timeZone);
  return { columns, numeric, rows: cells };
}

/** Also says what each column means. A format from the definitions outranks the one in `show`. */
export function tabulateKinds(
  result: Pick<ResultTable, "rows" | "kinds" | "show" | "total" | "display">,
  timeZone: string,
): Table {
  const { total, display } = result;
  const documents = unfoldFacets(result.rows) ?? withoutNullId(result.rows);
  // A retention by day has a column for each day.
  const columns = topColumns(documents, display ? Infinity : MAX_COLUMNS);
  const names = distinctNames(columns.map(({ name }) => name));
  const formats = new Map(
    Object.entries(result.show?.formats ?? {}).map(([name, format]) => [findColumn(names, name), format]),
  );
  const kinds = columns.map((column, index): CellKind => {
    const declared = declaredKind(column, result.kinds, documents);
    const [format, holds] = [declared.format ?? formats.get(index), heldIn(column.values)];
    // A part that is undefined would be stored as null.
    const parts = Object.entries({ ...declared, format, holds }).filter(([, part]) => part !== undefined);
    return Object.fromEntries(parts);
  });
  const [local, utc] = [wallClockOf(timeZone), wallClockOf("UTC")];
  const cells = columns.map(({ values }, index) =>
    cellsOf(values, kinds[index]?.stored === "utc_day" ? utc : local),
  );
  return {
    columns: names,
    numeric: columns.map(({ values }) => allPresent(values, isQuantity)),
    rows: documents.map((_, row) => cells.map((column) => column[row] ?? null)),
    kinds,
    timeZone,
    ...(total && { total: columns.map(({ name }) => toCell(total[name], local)) }),
    ...(display && { display }),
  };
}

/** Facets that are stacked share a column, which has a kind only if they agree on it. */
function declaredKind({ name, values }: Column, kinds: ResultTable["kinds"], rows: Document[]): ColumnKind {
  if (!rows[0]?.[FACET]) return kinds.get(name) ?? {};
  const facets = new Set([...values.keys()].map((row) => String(rows[row]?.[FACET])));
  const [first = {}, ...others] = [...facets].map((facet) => kinds.get(`${facet}.${name}`) ?? {});
  return others.every((other) => isDeepStrictEqual(other, first)) ? first : {};
}

function heldIn(values: Values): CellKind["holds"] {
  if (allPresent(values, (value) => value instanceof ObjectId || value instanceof Binary)) return "ids";
  const isNested = (value: unknown): boolean =>
    Array.isArray(value) || isDocument(value) || value instanceof Map || value instanceof DBRef;
  return [...values.values()].some(isNested) ? "lists" : undefined;
}

/** A `$group` over everything leaves an `_id` that says nothing. */
function withoutNullId(rows: Document[]): Document[] {
  const isTotal = rows.every((row) => row._id === null && Object.keys(row).length > 1);
  return isTotal ? rows.map(({ _id, ...rest }) => rest) : rows;
}

/** One document that holds only lists of documents would otherwise be one row of JSON. */
function unfoldFacets(rows: Document[]): Document[] | undefined {
  const entries = rows.length === 1 ? Object.entries(rows[0] ?? {}) : [];
  if (!entries.every(([, list]) => Array.isArray(list) && list.every(isDocument))) return undefined;
  const facets = entries.map(([name, list]) => ({ name, list: withoutNullId(list) }));
  if (facets.every(({ list }) => list.length === 0)) return undefined;
  if (facets.every(({ list }) => list.length <= 1)) {
    return [Object.fromEntries(facets.map(({ name, list }) => [name, list[0] ?? []]))];
  }
  return facets.flatMap(({ name, list }): Document[] => {
    if (facets.length === 1) return list.map((row) => ({ [name]: row }));
    return (list.length > 0 ? list : [{}]).map((row) => ({ [FACET]: name, ...row }));
  });
}

function topColumns(documents: Document[], maxColumns: number): Column[] {
  const columns: Column[] = [];
  const others = new Map<number, Map<string, unknown>>();
  for (const [key, values] of byKey(new Map(documents.entries()))) {
    const nested = others.size === 0 ? columnsUnder(key, values) : undefined;
    if (nested && columns.length + nested.length <= maxColumns) {
      columns.push(...nested);
      continue;
    }
    for (const [row, value] of values) others.set(row, (others.get(row) ?? new Map()).set(key, value));
  }
  return others.size > 0 ? [...columns, { name: OTHER_FIELDS, values: others }] : columns;
}

function columnsUnder(name: string, values: Values): Column[] {
  const whole = [{ name, values }];
  const children = byKey(values);
  if (children.size === 0 || children.size > MAX_NESTED_COLUMNS) return whole;
  const columns = [...children].flatMap(([key, child]) => columnsUnder(`${name}.${key}`, child));
  if (columns.length > MAX_NESTED_COLUMNS) return whole;
  // A path can be a document in one row and text in the next.
  const loose = new Map([...values].filter(([, value]) => value != null && !isDocument(value)));
  return loose.size > 0 ? [{ name, values: loose }, ...columns] : columns;
}

function byKey(values: Values): Map<string, Values> {
  const keys = new Map<string, Values>();
  for (const [row, value] of values) {
    if (!isDocument(value)) continue;
    for (const key of Object.keys(value)) {
      const column = keys.get(key);
      if (column) column.set(row, value[key]);
      else keys.set(key, new Map([[row, value[key]]]));
    }
  }
  return keys;
}

function cellsOf(values: Values, clock: WallClock): Cell[] {
  const cells: Cell[] = [];
  const dated: number[] = [];
  for (const [row, value] of values) {
    if (value instanceof Date) dated.push(row);
    cells[row] = value instanceof Date ? clock(value) : toCell(value, clock);
  }
  const times = withoutZeroTime(dated.map((row) => String(cells[row])));
  for (const [index, row] of dated.entries()) cells[row] = times[index] ?? null;
  return cells;
}

function allPresent(values: Values, test: (value: unknown) => boolean): boolean {
  let isAnyPresent = false;
  for (const value of values.values()) {
    if (value != null && !test(value)) return false;
    isAnyPresent ||= value != null;
  }
  return isAnyPresent;
}

/** The key "a.b" and the path a.b would share a heading. */
function distinctNames(names: string[]): string[] {
  const taken = new Set<string>();
  for (const name of names) {
    let unique = name;
    for (let copy = 2; taken.has(unique); copy++) unique = `${name} (${copy})`;
    taken.add(unique);
  }
  return [...taken];
}
