import { clip } from "../../src/base/text.js";
import {
  type ProgressLine,
  type Reply,
  type ReplyTable,
  scriptOf,
  type Source,
} from "../../src/chat/port/reply.js";
import { tableParts, type TableStyle } from "./layout-tables.js";
import { markdownParts } from "./markdown.js";
import {
  aside,
  type Code,
  hasContent,
  inert,
  isLinkable,
  label,
  oneLine,
  paragraph,
  type Part,
  type Span,
} from "./parts.js";

const LIVE_STEPS = 6;
const NAMED_VERIFIERS = 5;
const STEP_MARKS = { running: "⏳", done: "✓", failed: "✗" };

/** A reply's parts in reading order, the same on every platform. Each places the queries in its own way. */
export function layout(reply: Reply, style: TableStyle): Part[] {
  const sources = reply.sources.filter(({ url }) => isLinkable(url));
  const text = markdownParts(reply.text, new Set(sources.map(({ url }) => url)))
    .filter(hasContent)
    .map((part) => naming(part, reply.people ?? []));
  const tables = tableParts(reply.tables, style);
  const notices = reply.notices.map((notice) => naming(aside(notice), reply.people ?? []));
  if (reply.status === "working") {
    return [liveSteps(reply.steps), ...text, ...tables, ...notices].filter(hasContent);
  }

  const parts = [
    ...(reply.status === "failed" ? flagged(text) : text),
    ...tables,
    aside(saidOnce(reply.tables, ({ dates = [] }) => dates).join(" ")),
    basisLine(reply),
    paragraph(
      saidOnce(reply.tables, ({ warnings = [] }) => warnings)
        .map((warning) => `⚠️ ${warning}`)
        .join("\n"),
    ),
    sourceList(sources),
    ...notices,
    stepSummary(reply.status === "failed" ? reply.steps : []),
  ].filter(hasContent);
  return parts.length > 0 ? parts : [paragraph("There is nothing to show.")];
}

/** A finished reply's queries as one script, or nothing if it has none. */
export function queryParts({ tables, status }: Reply): Code[] {
  const queried = status === "working" ? [] : tables.filter(({ query }) => query?.trim());
  const scripts = queried.map(
    (table) => (table.title && queried.length > 1 ? `// ${label(table.title)}\n` : "") + scriptOf(table),
  );
  return scripts.length > 0 ? [{ kind: "code", text: scripts.join("\n\n"), script: true }] : [];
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

/** What is counted, and who verified the query. */
function basisLine({ tables, verified }: Reply): Part {
  const grounds = saidOnce(tables, ({ basis = [] }) => basis).join(" ");
  const gap = grounds && verified ? " · " : "";
  return { kind: "aside", spans: [...inert(grounds + gap), ...verification(verified)] };
}

/** Each sentence once. Those that hold for only some tables come later, after the titles of those tables. */
function saidOnce(tables: ReplyTable[], sentencesOf: (table: ReplyTable) => string[]): string[] {
  const groups = new Map<string, string[]>([["", []]]);
  for (const sentence of new Set(tables.flatMap(sentencesOf))) {
    const titles = tables.flatMap((table, index) =>
      sentencesOf(table).includes(sentence) ? label(table.title ?? "") || `Table ${index + 1}` : [],
    );
    const needsTitles =
      titles.length < tables.length && !tables.some((table) => namesColumn(sentence, table));
    const prefix = needsTitles ? `For ${titles.join(", ")}: ` : "";
    groups.set(prefix, [...(groups.get(prefix) ?? []), oneLine(sentence).replace(/(?<![.!?…])$/, ".")]);
  }
  return [...groups].flatMap(([prefix, sentences]) =>
    sentences.length > 0 ? prefix + sentences.join(" ") : [],
  );
}

/** A sentence such as "Revenue: paid invoices" already says which figure it is about. */
function namesColumn(sentence: string, { columns, kinds }: ReplyTable): boolean {
  return columns.some((name, index) =>
    sentence.toLowerCase().startsWith(`${kinds?.[index]?.heading ?? name}:`.toLowerCase()),
  );
}

function liveSteps(steps: ProgressLine[]): Part {
  const lines = steps.slice(-LIVE_STEPS);
  if (!lines.some(({ state }) => state === "running"))
    lines.push({ label: "Working on it…", state: "running" });
  return paragraph(lines.map((step) => `${STEP_MARKS[step.state]} ${label(step.label)}`).join("\n"));
}

function stepSummary(steps: ProgressLine[]): Part {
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

function verification(verified: Reply["verified"]): Span[] {
  if (!verified) return [];
  const names = verified.by
    .slice(0, NAMED_VERIFIERS)
    .flatMap((id, index): Span[] => [{ text: index === 0 ? " by " : ", " }, { text: id, user: true }]);
  const others = verified.by.length - NAMED_VERIFIERS;
  const ending = `${others > 0 ? ` and ${others} more` : ""} on ${label(verified.on)}`;
  return [{ text: "✓ Verified" }, ...names, ...inert(ending)];
}
