import TurndownService from "turndown";
import { all, type DomElement } from "./dom.js";
import { collapsed } from "./text.js";

/** No real table is wider, and a span is filled with that many cells. */
const MAX_SPAN = 50;

export function toMarkdown(html: string, baseUrl: string): string {
  const service = new TurndownService({ headingStyle: "atx", bulletListMarker: "-", hr: "---" });
  // The reader is a model, for which order\_id would be another name than order_id.
  service.escape = (text) => text;

  const absolute = (reference: string | null): string | undefined => {
    const url = reference === null || reference.startsWith("#") ? null : URL.parse(reference, baseUrl);
    if (!url || !/^(https?|mailto):$/.test(url.protocol)) return undefined;
    return url.href.replaceAll("(", "%28").replaceAll(")", "%29");
  };
  service.addRule("link", {
    filter: "a",
    replacement: (content, node: DomElement) => {
      const url = absolute(node.getAttribute("href"));
      if (!url) return /^[#¶§]$/.test(content) ? "" : content;
      return content.trim() === "" ? "" : `[${collapsed(content)}](${url})`;
    },
  });
  service.addRule("image", {
    filter: "img",
    replacement: (_, node: DomElement) => {
      const [alt, url] = [collapsed(node.getAttribute("alt") ?? ""), absolute(node.getAttribute("src"))];
      return alt && url ? `![${alt}](${url})` : alt;
    },
  });
  service.addRule("code", { filter: "pre", replacement: (_, node: DomElement) => codeBlock(node) });
  // A struck-out price is not the price.
  service.addRule("struck", { filter: ["del", "s"], replacement: (content) => `~~${content}~~` });
  addTableRules(service);
  return service.turndown(html);
}

export function withTitle(markdown: string, title: string): string {
  // Readability turns a page's h1 into an h2.
  if (markdown.split("\n", 1)[0] === `## ${title}`) return markdown.slice(1);
  return title === "" || markdown === "" || markdown.startsWith("# ")
    ? markdown
    : `# ${title}\n\n${markdown}`;
}

function codeBlock(pre: DomElement): string {
  for (const lineBreak of all(pre, "br")) lineBreak.textContent = "\n";
  const code = pre.textContent.trimEnd();
  const classes = [pre.querySelector("code"), pre, pre.parentElement].map((node) =>
    node?.getAttribute("class"),
  );
  const language = /\b(?:lang|language|highlight-source)-([\w+#-]+)/.exec(classes.join(" "))?.[1] ?? "";
  const longestRun = (code.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longestRun + 1);
  return `\n\n${fence}${language}\n${code}\n${fence}\n\n`;
}

function addTableRules(service: TurndownService): void {
  // Turndown converts the cells before their table, and skips the empty ones.
  const contents = new Map<DomElement, string>();
  service.addRule("cell", {
    filter: ["th", "td"],
    replacement: (content, node: DomElement) => {
      contents.set(node, content);
      return `\n\n${content}\n\n`;
    },
  });
  service.addRule("table", {
    filter: "table",
    replacement: (content, table: DomElement) => {
      const rows = all(table, "tr");
      const isLayout =
        table.getAttribute("role") === "presentation" || table.querySelector("table, pre, h1, h2");
      if (isLayout || rows.length === 0) return `\n\n${content}\n\n`;
      const [heading = [], ...body] = gridOf(rows, (cell) =>
        collapsed(contents.get(cell) ?? "").replaceAll("|", "\\|"),
      );
      const width = body.reduce((most, row) => Math.max(most, row.length), heading.length);
      const fullHeading = Array.from({ length: width }, (_, column) => heading[column] ?? "");
      const lines = [fullHeading, fullHeading.map(() => "---"), ...body].map(
        (row) => `| ${row.join(" | ")} |`,
      );
      return `\n\n${collapsed(table.querySelector("caption")?.textContent ?? "")}\n\n${lines.join("\n")}\n\n`;
    },
  });
}

/** Repeats a merged cell in each place that it covers, so that every value stays under its heading. */
function gridOf(rows: DomElement[], textOf: (cell: DomElement) => string): string[][] {
  const grid = rows.map((): string[] => []);
  const span = (cell: DomElement, name: string): number =>
    Math.max(1, Math.trunc(Number(cell.getAttribute(name))) || 1);
  for (const [top, row] of rows.entries()) {
    let left = 0;
    for (const cell of Array.from(row.children)) {
      while (grid[top]?.[left] !== undefined) left++;
      const text = textOf(cell);
      const right = left + Math.min(span(cell, "colspan"), MAX_SPAN);
      for (const covered of grid.slice(top, top + span(cell, "rowspan"))) {
        for (let column = left; column < right; column++) covered[column] = text;
      }
    }
  }
  return grid;
}
