import { clip } from "../../src/base/text.js";
import type { ReplyTable } from "../../src/chat/port/reply.js";
import { readableParts } from "../../src/render/parts/parts.js";
import { lastWord } from "../../src/render/table/number.js";
import {
  type Field,
  type Readable,
  readableFields,
  readablePivot,
  readableRows,
} from "../../src/render/table/readable.js";
import { withRows } from "../../src/render/table/table.js";
import { cellText } from "../../src/render/table/text-table.js";
import { aside, inert, isLinkable, label, linkList, paragraph, type Part, type Span } from "./parts.js";

/** As much of a table as a platform has room for. */
export interface Excerpt {
  part: Part;
  rows: number;
  /** Whether a cell was shortened. */
  clipped: boolean;
  /** The headings of the columns that were left out. */
  dropped: string[];
}

/** How a platform draws rows. */
export interface TableStyle {
  maxRows: number;
  excerpt(table: Readable): Excerpt;
}

interface Shown extends Excerpt {
  /** How many rows there are to show, which in a pivot is fewer than the result has. */
  total: number;
  /** What `rows` and `total` count, if the table is turned. */
  of?: "columns";
  about?: string;
  /** The links that the part itself cannot hold. */
  linked?: Part;
  /** Whether it is one line that carries its own title. */
  isFigure?: boolean;
}

const MAX_FIELDS = 30;
/** For a record's values together, though each may have `MIN_VALUE_LENGTH`. */
const MAX_RECORD_LENGTH = 800;
const MIN_VALUE_LENGTH = 200;
const NAMED_COLUMNS = 12;
const UNIT_WORD =
  /^(?:ms|(?:milli)?seconds|secs|minutes|mins|hours|days|weeks|months|years|kg|km|bytes|[kmgt]b|cents)$/;

/** Single figures that follow one another become one list. */
export function tableParts(tables: ReplyTable[], style: TableStyle): Part[] {
  const parts: Part[] = [];
  let list: Span[] | undefined;
  for (const table of tables) {
    const shown = show(table, style);
    const spans = shown.isFigure && "spans" in shown.part ? shown.part.spans : undefined;
    if (!spans) parts.push({ kind: "heading", spans: inert(label(table.title ?? ""), { bold: true }) });
    if (spans && list) list.push({ text: "\n" }, ...spans);
    else parts.push(shown.part, ...(shown.linked ? [shown.linked] : []));

    const footnotes = [caption(table, shown), ...ownNotes(table)].filter(Boolean);
    parts.push(...footnotes.map(aside));
    list = spans && footnotes.length === 0 ? (list ?? spans) : undefined;
  }
  return parts;
}

export function showsWhole(table: ReplyTable, style: TableStyle): boolean {
  const { rows, total, clipped, dropped } = show(table, style);
  return rows >= total && !clipped && dropped.length === 0;
}

/** Dates, basis, details and warnings are said once for the whole reply. Any other note stays under its table. */
function ownNotes({ notes, dates = [], basis = [], details = [], warnings = [] }: ReplyTable): string[] {
  const shared = new Set([...dates, ...basis, ...details, ...warnings]);
  return notes.filter((note) => !shared.has(note));
}

function show(table: ReplyTable, style: TableStyle): Shown {
  const { rows, rowCount, columns, query, truncated } = table;
  const whole = { rows: rowCount, total: rowCount, clipped: false, dropped: [] };
  if (rowCount === 0) {
    const title = label(table.title ?? "");
    return {
      ...whole,
      part: paragraph(`${title && `${title}: `}${table.emptyText ?? "No rows."}`),
      isFigure: true,
    };
  }
  if (rows.length === 0) return { ...whole, part: paragraph(""), rows: 0 };
  if (columns.length === 0) return { ...whole, part: paragraph("The rows have no fields.") };
  const end = table.isSeries ? "last" : "first";
  const few = withRows(table, style.maxRows, end);
  const parts = readableParts(few);
  if (parts?.isTurned) {
    // Its rows have become columns, so every line of it is needed.
    const shown = fitted({ ...parts, total: undefined }, style, "first");
    if (shown.rows < parts.rows.length) return { ...shown, total: parts.rows.length };
    if (!table.isSeries) return { ...shown, rows: few.rows.length, total: rowCount };
    return {
      ...shown,
      rows: few.rows.length - shown.dropped.length,
      total: rowCount,
      dropped: [],
      of: "columns",
    };
  }
  if (parts) return { ...fitted(parts, style, end), total: rowCount };
  // A command's list stays a list when it has one entry.
  if (rowCount === 1 && (columns.length === 1 || query !== undefined)) return record(table);

  const pivot = query !== undefined && rows.length === rowCount && !truncated && readablePivot(table);
  if (pivot) return { ...fitted(pivot, style, end), total: pivot.rows.length };
  return { ...fitted(readableRows(few), style, end), total: rowCount };
}

/** As many rows from one end as there is room for, above the total. */
function fitted(table: Readable, style: TableStyle, end: "first" | "last"): Omit<Shown, "total"> {
  const last = table.total ? [table.total] : [];
  for (let count = Math.min(table.rows.length, style.maxRows); ;) {
    const from = end === "first" ? 0 : table.rows.length - count;
    const rows = [...table.rows.slice(from, from + count), ...last];
    const links = table.links
      ?.slice(from, from + count)
      .map((urls) => urls.map((url) => (isLinkable(url) ? url : null)));
    const excerpt = style.excerpt({ ...table, rows, links });
    if (excerpt.rows >= rows.length || count <= 1) {
      const linked = links && excerpt.part.kind === "code" ? linkList({ rows, links }) : undefined;
      return { ...excerpt, rows: Math.min(count, excerpt.rows), about: table.about, linked };
    }
    count = Math.max(1, excerpt.rows - last.length);
  }
}

function record(table: ReplyTable): Shown {
  const all = readableFields(table);
  const isFigure = all.length === 1;
  const fields = all.slice(0, MAX_FIELDS).map((field) => (isFigure ? titled(field, table) : field));
  const room = Math.max(MIN_VALUE_LENGTH, Math.floor(MAX_RECORD_LENGTH / fields.length));
  const spans = fields.flatMap((field, index) => [
    ...(index > 0 ? [{ text: "\n" }] : []),
    ...line(field, room),
  ]);
  return {
    part: { kind: "paragraph", spans },
    rows: 1,
    total: 1,
    clipped: fields.some(({ text }) => text.length > room),
    dropped: all.slice(MAX_FIELDS).map((field) => field.label),
    isFigure,
  };
}

/** A lone figure goes under its title, and keeps the name or the unit that the title lacks. */
function titled(field: Field, { title, kinds: [kind] = [] }: ReplyTable): Field {
  if (!title) return field;
  const lacks = (words: string): boolean => !title.toLowerCase().includes(words.toLowerCase());
  const name = kind?.heading && lacks(kind.heading) ? ` · ${field.label}` : "";
  const unit = lastWord(field.label);
  const needsUnit =
    !name && !kind?.format && UNIT_WORD.test(unit) && lacks(unit) && /^-?[\d,.]+$/.test(field.text);
  return {
    ...field,
    label: clip(cellText(title), 100 - Math.min(name.length, 50)) + name,
    text: field.text + (needsUnit ? ` ${unit}` : ""),
  };
}

function line(field: Field, room: number): Span[] {
  return [
    ...inert(`${label(field.label)}: `),
    ...(isLinkable(field.link)
      ? [{ text: clip(field.text, room) || field.link, url: field.link }]
      : inert(clip(field.text, room), { bold: true })),
    ...inert(field.change ? ` (${field.change})` : ""),
    ...inert(field.remark ? ` · ${field.remark}` : ""),
  ];
}

function caption(
  { truncated, isSeries }: ReplyTable,
  { rows, total, clipped, dropped, about = "", of }: Shown,
): string {
  const count = total.toLocaleString("en-US");
  const names = dropped.slice(0, NAMED_COLUMNS).map((name) => clip(name, 40));
  const unnamed = dropped.length - names.length;
  return [
    clip(about, 400),
    truncated && `Showing ${rows} of more than ${count} rows. The result and any CSV stop at ${count}.`,
    !truncated &&
      rows < total &&
      `Showing ${isSeries ? "the newest " : ""}${rows} of ${count} ${of ?? "rows"}.`,
    names.length > 0 && `Columns left out: ${names.join(", ")}${unnamed > 0 ? ` and ${unnamed} more` : ""}.`,
    clipped && "Some values are shortened.",
  ]
    .filter(Boolean)
    .join(" ");
}
