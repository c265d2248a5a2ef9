import { clip } from "../../src/base/text.js";
import type { Table } from "../../src/render/table/table.js";

/** A run of literal text. Markup exists only in these fields, so `text` can never become any. */
export interface Span {
  text: string;
  bold?: boolean;
  italic?: boolean;
  strike?: boolean;
  code?: boolean;
  url?: string;
  /** A user to name without a ping; `text` is their id. */
  user?: boolean;
}

export interface Prose {
  /** A heading stays with the part after it, and an aside is small print. */
  kind: "paragraph" | "heading" | "aside";
  spans: Span[];
}

export interface Code {
  kind: "code";
  text: string;
  /** A table's heading, repeated wherever its rows continue. */
  head?: string;
  /** Set for mongosh text, which must still run after it has been made safe. */
  script?: boolean;
  /** Set where it stays closed until the reader opens it. */
  folded?: boolean;
}

/** A table for the platform to draw, already cut to its limits. */
export interface Grid extends Table {
  kind: "grid";
  rows: string[][];
  /** By row and column, the address that a cell links to. */
  links?: (string | null)[][];
}

/** What a reply is made of, before it is put in any platform's markup. */
export type Part = Prose | Code | Grid;

const MAX_URL_LENGTH = 500;
const MAX_LABEL_LENGTH = 100;
const ADDRESS =
  /((?:[a-z][a-z\d+.-]{0,30}:\/\/|\bwww\.|\bdiscord(?:app)?\.(?:gg|com)\/)[^\s<>]*[^\s<>.,;:!?)])/i;

/** Text with each address set as code, where no client turns it into a link. */
export function inert(text: string, style: Omit<Span, "text"> = {}): Span[] {
  return text
    .split(ADDRESS)
    .map((piece, index) => ({ ...style, text: piece, ...(index % 2 === 1 && { code: true }) }))
    .filter((span) => span.text !== "");
}

export function textOf(spans: Span[]): string {
  return spans.map((span) => span.text).join("");
}

export function oneLine(text: string): string {
  return text.replaceAll(/\s+/g, " ").trim();
}

export function label(text: string): string {
  return clip(oneLine(text), MAX_LABEL_LENGTH);
}

export function paragraph(text: string): Part {
  return { kind: "paragraph", spans: inert(text) };
}

export function aside(text: string): Part {
  return { kind: "aside", spans: inert(oneLine(text)) };
}

export function isLinkable(url: string | null | undefined): url is string {
  return typeof url === "string" && /^https?:\/\/\S+$/.test(url) && url.length <= MAX_URL_LENGTH;
}

/** The links of a table that is drawn as code, where a cell cannot be one. */
export function linkList({ rows, links = [] }: Pick<Grid, "rows" | "links">): Part {
  const names = new Map(
    links.flatMap((urls, row) =>
      urls.flatMap((url, at) => (url ? [[url, rows[row]?.[at] ?? ""] as const] : [])),
    ),
  );
  const spans = [...names].flatMap(([url, name]) => [{ text: " · " }, { text: label(name) || url, url }]);
  return { kind: "paragraph", spans: spans.slice(1) };
}

export function hasContent(part: Part): boolean {
  return (
    part.kind === "grid" ||
    /\S/.test(part.kind === "code" ? (part.head ?? "") + part.text : textOf(part.spans))
  );
}
