import {
  type APIActionRowComponent,
  type APIButtonComponent,
  ButtonStyle,
  ComponentType,
  MessageFlags,
} from "discord.js";
import type { Reply, ReplyTable } from "../../src/chat/port/reply.js";
import { alignedLines } from "../../src/render/table/text-table.js";
import { buttonsOf } from "../shared/draw-buttons.js";
import { showsWhole, type TableStyle } from "../shared/layout-tables.js";
import { layout, queryParts } from "../shared/layout.js";
import { firstPages, largest, paginate } from "../shared/pages.js";
import { toMarkdown } from "./markup.js";

// Of a message's 2,000 characters, the rest is left for the publisher's mark.
const MAX_PAGE_LENGTH = 1960;
/** Longer lines wrap in a window of ordinary width, which undoes the alignment. */
const MAX_LINE_WIDTH = 88;
const MAX_COMMAND_PAGES = 6;
/** A turn's table leaves room for its sentence. A command has no CSV, so its table runs on. */
const TABLE_LIMITS = { turn: { rows: 15, length: 1400 }, command: { rows: 100, length: 8000 } };

const MAX_CUSTOM_ID_LENGTH = 100;
const BUTTONS_IN_A_ROW = 5;
const MAX_BUTTON_ROWS = 5;

type Purpose = keyof typeof TABLE_LIMITS;

/** One message. An edit must send `components` even when there are none, or the old buttons stay. */
export interface Page {
  content: string;
  components: APIActionRowComponent<APIButtonComponent>[];
}

/** The buttons go under the last message. */
export function drawPages(reply: Reply, purpose: Purpose): Page[] {
  return contentsOf(reply, purpose).map((content, index, all) => ({
    content,
    components: index === all.length - 1 ? buttonRows(reply) : [],
  }));
}

function hasQueryButton({ actions = [], showQuery }: Reply): boolean {
  return showQuery !== "inline" && actions.some(({ kind }) => kind === "query");
}

function buttonRows(reply: Reply): Page["components"] {
  const actions = (reply.actions ?? []).filter(({ kind }) => kind !== "query" || hasQueryButton(reply));
  const buttons = buttonsOf(actions, MAX_CUSTOM_ID_LENGTH).map(
    ({ label, code, isDanger }): APIButtonComponent => ({
      type: ComponentType.Button,
      style: isDanger ? ButtonStyle.Danger : ButtonStyle.Secondary,
      label,
      custom_id: code,
    }),
  );
  const length = Math.min(MAX_BUTTON_ROWS, Math.ceil(buttons.length / BUTTONS_IN_A_ROW));
  return Array.from({ length }, (_, row) => ({
    type: ComponentType.ActionRow,
    components: buttons.slice(row * BUTTONS_IN_A_ROW, (row + 1) * BUTTONS_IN_A_ROW),
  }));
}

/** The content of each message. */
function contentsOf(reply: Reply, purpose: Purpose): string[] {
  const parts = [...layout(reply, tableStyle(purpose)), ...(hasQueryButton(reply) ? [] : queryParts(reply))];
  let pages = paginate(parts, (page) => toMarkdown(page).length <= MAX_PAGE_LENGTH);
  if (purpose === "command") pages = firstPages(pages, MAX_COMMAND_PAGES);
  if (reply.status === "working") pages = pages.slice(0, 1);
  return pages.map(toMarkdown);
}

export function showsWholeTable(table: ReplyTable): boolean {
  return showsWhole(table, tableStyle("turn"));
}

function tableStyle(purpose: Purpose): TableStyle {
  const limits = TABLE_LIMITS[purpose];
  return {
    maxRows: limits.rows,
    excerpt(table) {
      const { header, rows, ...losses } = alignedLines(table, {
        maxCellWidth: MAX_LINE_WIDTH,
        maxLineWidth: MAX_LINE_WIDTH,
      });
      const count = largest(
        rows.length,
        (n) => [...header, ...rows.slice(0, n)].join("\n").length <= limits.length,
      );
      const text = rows.slice(0, count).join("\n");
      return { part: { kind: "code", head: header.join("\n"), text }, rows: count, ...losses };
    },
  };
}

/** Every message and edit needs this: without it, Discord looks for mentions and previews links. */
export function quietly(content: string) {
  return {
    content,
    allowed_mentions: { parse: [], replied_user: false },
    flags: MessageFlags.SuppressEmbeds,
  };
}
