import type { types } from "@slack/bolt";
import { clip } from "../../src/base/text.js";
import type { Action, Reply, ReplyTable } from "../../src/chat/port/reply.js";
import type { Readable } from "../../src/render/table/readable.js";
import { alignedLines, keptColumns } from "../../src/render/table/text-table.js";
import { buttonsOf } from "../shared/draw-buttons.js";
import { type Excerpt, showsWhole } from "../shared/layout-tables.js";
import { layout, queryParts } from "../shared/layout.js";
import { firstPages, type Fits, largest, paginate } from "../shared/pages.js";
import {
  type Code,
  type Grid,
  hasContent,
  linkList,
  oneLine,
  type Part,
  type Span,
  textOf,
} from "../shared/parts.js";
import { escapeMarkup } from "./markup.js";

/** One message. Without blocks, `text` is what people see; with them, it is the notification. */
export interface Page {
  text: string;
  blocks: types.KnownBlock[];
}

/** When Slack refuses a message's blocks, the next of these is tried: without containers, then tables, then any. */
export const STYLES = ["newest", "older", "oldest", "plain"] as const;
export type Style = (typeof STYLES)[number];

/** Matches the `action_id` of each of Mango's buttons. */
export const BUTTON_ID = /^mango_button_\d+$/;

export interface Drawing {
  /** A command has no CSV to fall back on, and at most five messages. */
  purpose: "turn" | "command";
  style: Style;
  names: ReadonlyMap<string, string>;
}

const MAX_ROWS = { turn: 25, command: 99 };
const MAX_COLUMNS = 20;
const MAX_CELL_LENGTH = 200;
const MAX_TABLE_LENGTH = 8000;
const MAX_ASIDE_LENGTH = 3000;
const MAX_BUTTONS = 25;
const MAX_BUTTON_VALUE_LENGTH = 2000;
const MAX_TEXT_LENGTH = 3900;
// Slack refuses about 12,000 characters of blocks, markup included. The charge per block also keeps them under 50.
const MAX_PAGE_WEIGHT = 10_000;
const BLOCK_WEIGHT = 210;
const SPAN_WEIGHT = 40;

export function drawReply(reply: Reply, drawing: Drawing): Page[] {
  return drawWithFallbacks(reply, drawing).map(({ page }) => page);
}

/** `asText` is for a page that is refused when earlier ones are out: in another style, the pages would break elsewhere. */
export function drawWithFallbacks(
  reply: Reply,
  { purpose, style, names }: Drawing,
): { page: Page; asText: () => Page[] }[] {
  const laidOut = layout(reply, { maxRows: MAX_ROWS[purpose], excerpt }).map((part) => named(part, names));
  // A message may hold one table block, so several tables are drawn as text to stay together.
  const hasSeveral = purpose === "turn" && laidOut.filter(({ kind }) => kind === "grid").length > 1;
  const parts =
    hasSeveral || style === "oldest" || style === "plain" ? laidOut.flatMap(withoutGrid) : laidOut;
  const { pages: all, actions } = withQueries(reply, parts, style);
  let pages = purpose === "command" ? firstPages(all, 5) : all;
  if (reply.status === "working") pages = pages.slice(0, 1);
  return pages.map((page, index) => {
    const asText = (): Page[] => paginate(page.flatMap(withoutGrid), fitsText).map(textPage);
    if (style === "plain") return { page: textPage(page), asText };
    const blocks = [...page.map(block), ...(index === pages.length - 1 ? buttonBlocks(actions) : [])];
    return { page: { text: notification(page), blocks }, asText };
  });
}

/** Queries that would take a message of their own lose their line breaks, or failing that go behind a button. */
function withQueries(reply: Reply, parts: Part[], style: Style): { pages: Part[][]; actions: Action[] } {
  const fits: Fits = style === "plain" ? fitsText : fitsBlocks;
  const { actions = [], showQuery } = reply;
  const others = actions.filter(({ kind }) => kind !== "query");
  const bare = paginate(parts, fits);
  const queries = queryParts(reply).map((part) => ({ ...part, folded: style === "newest" && !showQuery }));
  if (queries.length === 0) return { pages: bare, actions: others };

  const spacious = paginate([...parts, ...queries], fits);
  if (showQuery || spacious.length === bare.length) return { pages: spacious, actions: others };
  // A line with a comment keeps its break, or the comment would swallow the next one.
  const oneLiners = queries.map((part) => ({
    ...part,
    text: part.text.replaceAll(/\n(?<!\/\/.*\n) +/g, " "),
  }));
  const compact = paginate([...parts, ...oneLiners], fits);
  const needsButton = compact.length > bare.length && others.length < actions.length && style !== "plain";
  return needsButton ? { pages: bare, actions } : { pages: compact, actions: others };
}

function buttonBlocks(actions: Action[]): types.ActionsBlock[] {
  const elements = buttonsOf(actions, MAX_BUTTON_VALUE_LENGTH)
    .slice(0, MAX_BUTTONS)
    .map(({ label, code, isDanger }, index): types.Button => ({
      type: "button",
      action_id: `mango_button_${index}`,
      text: { type: "plain_text", text: label, emoji: false },
      value: code,
      ...(isDanger && { style: "danger" }),
    }));
  return elements.length > 0 ? [{ type: "actions", elements }] : [];
}

export function showsWholeTable(table: ReplyTable): boolean {
  return showsWhole(table, { maxRows: MAX_ROWS.turn, excerpt });
}

function excerpt(table: Readable): Excerpt {
  const { kept, dropped } = keptColumns(table, ({ length }) => length <= MAX_COLUMNS);
  const whole = [table.columns, ...table.rows].map((row) => kept.map((index) => row[index] ?? ""));
  // Slack refuses an empty cell.
  const lines = whole.map((row) => row.map((text) => clip(text, MAX_CELL_LENGTH) || " "));
  const links = table.links?.map((urls) => kept.map((index) => urls[index] ?? null));
  const count = largest(
    lines.length,
    (n) => gridWeight(lines.slice(0, n), links?.slice(0, n - 1)) <= MAX_TABLE_LENGTH,
  );
  const [columns = [], ...rows] = lines.slice(0, count);
  return {
    part: {
      kind: "grid",
      columns,
      rows,
      links: links?.slice(0, rows.length),
      numeric: kept.map((index) => table.numeric[index] ?? false),
    },
    rows: rows.length,
    clipped: whole.slice(0, count).some((row) => row.some((text) => text.length > MAX_CELL_LENGTH)),
    dropped,
  };
}

/** Slack has no mention that does not ping, so people are named in plain text. */
function named(part: Part, names: Drawing["names"]): Part {
  if (!("spans" in part)) return part;
  const spans = part.spans.map((span) => (span.user ? { text: names.get(span.text) ?? span.text } : span));
  return { ...part, spans };
}

function textPage(parts: Part[]): Page {
  return { text: plainText(parts), blocks: [] };
}

function fitsText(parts: Part[]): boolean {
  return plainText(parts).length <= MAX_TEXT_LENGTH;
}

function fitsBlocks(parts: Part[]): boolean {
  return (
    parts.filter((part) => part.kind === "grid").length <= 1 &&
    parts.every((part) => part.kind !== "aside" || textOf(part.spans).length <= MAX_ASIDE_LENGTH) &&
    parts.reduce((sum, part) => sum + BLOCK_WEIGHT + weight(part), 0) <= MAX_PAGE_WEIGHT
  );
}

function weight(part: Part): number {
  if (part.kind === "grid") return gridWeight([part.columns, ...part.rows], part.links);
  if (part.kind === "code") return part.text.length;
  return part.spans.reduce((sum, span) => sum + SPAN_WEIGHT + span.text.length + (span.url?.length ?? 0), 0);
}

function gridWeight(lines: string[][], links: Grid["links"] = []): number {
  return links
    .flat()
    .reduce((sum, url) => sum + (url ? SPAN_WEIGHT + url.length : 0), lines.flat().join("").length);
}

/** Only literal kinds of text are used: Slack finds no mention, link or markup in them. */
function block(part: Part): types.KnownBlock {
  switch (part.kind) {
    case "grid":
      return tableBlock(part);
    case "aside":
      return { type: "context", elements: [{ type: "plain_text", text: textOf(part.spans), emoji: false }] };
    case "code":
      return codeBlock(part);
    default:
      return richText(part.spans);
  }
}

function richText(spans: Span[]): types.RichTextBlock {
  return { type: "rich_text", elements: [{ type: "rich_text_section", elements: spans.map(element) }] };
}

function codeBlock({ text, folded }: Code): types.KnownBlock {
  const code: types.RichTextBlock = {
    type: "rich_text",
    elements: [{ type: "rich_text_preformatted", elements: [{ type: "text", text }] }],
  };
  if (!folded) return code;
  const title = { type: "plain_text", text: "Query" } as const;
  return { type: "container", title, is_collapsible: true, default_collapsed: true, child_blocks: [code] };
}

function element({ text, url, bold, italic, strike, code }: Span): types.RichTextElement {
  const style = bold || italic || strike || code ? { bold, italic, strike, code } : undefined;
  return url ? { type: "link", url, text, style } : { type: "text", text, style };
}

function tableBlock({ columns, numeric, rows, links }: Grid): types.TableBlock {
  return {
    type: "table",
    rows: [columns, ...rows].map((row, line) =>
      row.map((text, at) => {
        const url = links?.[line - 1]?.[at];
        return url ? richText([{ text, url }]) : { type: "raw_text", text };
      }),
    ),
    column_settings: numeric.map((isNumber) => (isNumber ? { align: "right" } : { is_wrapped: true })),
  };
}

function withoutGrid(part: Part): Part[] {
  if (part.kind !== "grid") return [part];
  const { header, rows } = alignedLines(part, { maxCellWidth: Infinity, maxLineWidth: Infinity });
  const code: Part = { kind: "code", text: [...header, ...rows].join("\n") };
  return [code, linkList(part)].filter(hasContent);
}

function plainText(parts: Part[]): string {
  return parts
    .map((part) => {
      if (part.kind === "grid") return "";
      if (part.kind === "code") return `\`\`\`\n${harmless(part.text)}\n\`\`\``;
      return harmless(textOf(part.spans));
    })
    .join("\n\n");
}

function notification(parts: Part[]): string {
  const [lead] = parts.flatMap((part) => ("spans" in part ? oneLine(textOf(part.spans)) : []));
  return harmless(clip(lead ?? "Result", 300));
}

/** A message's `text` is parsed, and an edit cannot turn off link previews, so addresses are broken. */
function harmless(text: string): string {
  return escapeMarkup(text)
    .replaceAll("://", "[:]//")
    .replaceAll(/\b(www)\./gi, "$1[.]")
    .replaceAll("`", "ˋ");
}
