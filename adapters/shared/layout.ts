import { clip } from "../../src/base/text.js";
import type { Reply, ReplyTable, Source, Step } from "../../src/chat/port/reply.js";
import { singleValue } from "../../src/render/table/text-table.js";
import { markdownParts } from "./markdown.js";
import { inert, oneLine, type Part, type Span, textOf } from "./parts.js";

/** As much of a table as a platform has room for. */
export interface Excerpt {
  part: Part;
  rows: number;
  /** Whether a cell was shortened or a column left out. */
  clipped: boolean;
}

export type Excerpter = (table: ReplyTable) => Excerpt;

const MAX_VALUE_LENGTH = 800;
const MAX_LABEL_LENGTH = 100;
const MAX_URL_LENGTH = 500;
const LIVE_STEPS = 6;
const NAMED_VERIFIERS = 5;
const STEP_MARKS = { running: "⏳", done: "✓", failed: "✗" };

/** A reply's parts in reading order, the same on every platform. */
export function layout(reply: Reply, excerpter: Excerpter): Part[] {
  const sources = reply.sources.filter(
    ({ url }) => /^https?:\/\/\S+$/.test(url) && url.length <= MAX_URL_LENGTH,
  );
  const text = markdownParts(reply.text, new Set(sources.map(({ url }) => url)))
    .filter(hasContent)
    .map((part) => naming(part, reply.people ?? []));
  const tables = reply.tables.flatMap((table) => tableParts(table, excerpter));
  const notices = reply.notices.map(aside);
  if (reply.status === "working") {
    return [liveSteps(reply.steps), ...text, ...tables, ...notices].filter(hasContent);
  }

  const parts = [
    ...(reply.status === "failed" ? flagged(text) : text),
    ...tables,
    sourceList(sources),
    verification(reply.verified),
    ...notices,
    stepSummary(reply.steps),
  ].filter(hasContent);
  return parts.length > 0 ? parts : [paragraph("There is nothing to show.")];
}

export function showsWhole(table: ReplyTable, excerpter: Excerpter): boolean {
  const { rows, clipped } = excerpt(table, excerpter);
  return rows >= table.rowCount && !clipped;
}

/** The ids of everyone whom a reply names. */
export function peopleIn({ people = [], verified }: Reply): string[] {
  return [...people, ...(verified?.by ?? [])];
}

function naming(part: Part, people: string[]): Part {
  if (people.length === 0 || !("spans" in part)) return part;
  const spans = part.spans.flatMap((span) =>
    span.text.split(/(<@\w+>)/).map((text): Span => {
      const id = people.find((each) => text === `<@${each}>`);
      return id ? { text: id, user: true } : { ...span, text };
    }),
  );
  return { ...part, spans: spans.filter(({ text }) => text !== "") };
}

function excerpt(table: ReplyTable, excerpter: Excerpter): Excerpt {
  if (table.rows.length === 0)
    return { part: paragraph(table.rowCount === 0 ? "No rows." : ""), rows: 0, clipped: false };
  if (table.columns.length === 0)
    return { part: paragraph("The rows have no fields."), rows: table.rowCount, clipped: false };

  const value = table.rowCount === 1 ? singleValue(table) : undefined;
  if (!value) return excerpter(table);
  const spans = [
    ...inert(`${label(value.label)}: `),
    ...inert(clip(value.text, MAX_VALUE_LENGTH), { bold: true }),
  ];
  return { part: { kind: "paragraph", spans }, rows: 1, clipped: value.text.length > MAX_VALUE_LENGTH };
}

function tableParts(table: ReplyTable, excerpter: Excerpter): Part[] {
  const shown = excerpt(table, excerpter);
  return [
    { kind: "heading", spans: inert(label(table.title ?? ""), { bold: true }) },
    shown.part,
    aside(caption(table, shown)),
    ...table.notes.map(aside),
    { kind: "code", text: table.query ?? "", script: true },
  ];
}

function caption({ rowCount, truncated }: ReplyTable, { rows, clipped }: Excerpt): string {
  const total = rowCount.toLocaleString("en-US");
  const shortened = clipped ? " Some values are shortened or left out." : "";
  if (truncated)
    return `Showing ${rows} of more than ${total} rows. The result and any CSV stop at ${total}.${shortened}`;
  if (rows < rowCount) return `Showing ${rows} of ${total} rows.${shortened}`;
  return clipped ? `${total} ${rowCount === 1 ? "row" : "rows"}.${shortened}` : "";
}

function liveSteps(steps: Step[]): Part {
  const lines = steps.slice(-LIVE_STEPS);
  if (!lines.some(({ state }) => state === "running"))
    lines.push({ label: "Working on it…", state: "running" });
  return paragraph(lines.map((step) => `${STEP_MARKS[step.state]} ${label(step.label)}`).join("\n"));
}

function stepSummary(steps: Step[]): Part {
  if (steps.length === 0) return aside("");
  const labels = [...new Set(steps.map((step) => label(step.label)))].join(" · ");
  return aside(clip(`${steps.length} ${steps.length === 1 ? "step" : "steps"}: ${labels}`, 160));
}

function flagged(text: Part[]): Part[] {
  const [first, ...rest] = text;
  if (first?.kind !== "paragraph") return [paragraph("⚠️ That did not work."), ...text];
  return [{ ...first, spans: [{ text: "⚠️ " }, ...first.spans] }, ...rest];
}

function sourceList(sources: Source[]): Part {
  const spans = sources.flatMap(({ title, url }, index): Span[] => [
    { text: index === 0 ? "Sources: " : " · " },
    { text: label(title) || url, url },
  ]);
  return { kind: "paragraph", spans };
}

function verification(verified: Reply["verified"]): Part {
  if (!verified) return aside("");
  const names = verified.by
    .slice(0, NAMED_VERIFIERS)
    .flatMap((id, index): Span[] => [{ text: index === 0 ? " by " : ", " }, { text: id, user: true }]);
  const others = verified.by.length - NAMED_VERIFIERS;
  const ending = `${others > 0 ? ` and ${others} more` : ""} on ${label(verified.on)}`;
  return { kind: "aside", spans: [{ text: "✓ Verified" }, ...names, ...inert(ending)] };
}

function label(text: string): string {
  return clip(oneLine(text), MAX_LABEL_LENGTH);
}

function paragraph(text: string): Part {
  return { kind: "paragraph", spans: inert(text) };
}

export function aside(text: string): Part {
  return { kind: "aside", spans: inert(oneLine(text)) };
}

export function hasContent(part: Part): boolean {
  return (
    part.kind === "grid" ||
    /\S/.test(part.kind === "code" ? (part.head ?? "") + part.text : textOf(part.spans))
  );
}
