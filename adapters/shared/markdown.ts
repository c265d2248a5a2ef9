import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { alignedLines } from "../../src/render/table/text-table.js";
import { inert, type Part, type Span, textOf } from "./parts.js";

type Style = Omit<Span, "text">;

// Clients drop ordinary spaces from the start of a line.
const INDENT = "\u2003";

/** Reads untrusted Markdown. Only the addresses in `links` stay links; images and HTML become text. */
export function markdownParts(markdown: string, links: ReadonlySet<string>): Part[] {
  function inline(tokens: Token[], style: Style): Span[] {
    return known(tokens).flatMap((token, index): Span[] => {
      switch (token.type) {
        case "strong":
        case "em":
          if (!isEmphasis(token.raw, tokens[index - 1]?.raw)) return [{ ...style, text: token.raw }];
          return inline(token.tokens, { ...style, [token.type === "em" ? "italic" : "bold"]: true });
        case "del":
          // In an answer about numbers, one tilde means "about".
          return token.raw.startsWith("~~")
            ? inline(token.tokens, { ...style, strike: true })
            : [{ ...style, text: token.raw }];
        case "codespan":
          return [{ ...style, text: token.text, code: true }];
        case "br":
          return [{ text: "\n" }];
        case "link":
        case "image":
          return link(token, style);
        case "text":
          return token.tokens ? inline(token.tokens, style) : [{ ...style, text: token.text }];
        case "escape":
          return [{ ...style, text: token.text }];
        default:
          return [{ ...style, text: token.raw }];
      }
    });
  }

  function link(token: Tokens.Link | Tokens.Image, style: Style): Span[] {
    const label = textOf(inline(token.tokens, style));
    if (token.type === "link" && links.has(token.href)) {
      return [{ ...style, text: label || token.href, url: token.href }];
    }
    const bare = !/^!?\[/.test(token.raw);
    if (bare || label === "" || label === token.href) {
      return [{ ...style, text: bare ? label : token.href, code: true }];
    }
    return [
      { ...style, text: `${label} (` },
      { ...style, text: token.href, code: true },
      { ...style, text: ")" },
    ];
  }

  function list(token: Tokens.List, depth: number): Span[] {
    return joined(
      token.items.map((item) => {
        // Dates, tied ranks and signs look like a list's markers, so they stay as they were written.
        const marker = `${/^\s*(\d+[.)]|\+(?= \d))/.exec(item.raw)?.[1] ?? "•"} `;
        const box = item.task ? (item.checked ? "☑ " : "☐ ") : "";
        return [{ text: INDENT.repeat(depth) + marker + box }, ...nested(item.tokens, depth + 1)];
      }),
    );
  }

  /** The blocks inside a list item or a quote, as lines of one paragraph. */
  function nested(tokens: Token[], depth: number): Span[] {
    return joined(known(tokens).map((token) => prose(token, depth)));
  }

  function prose(token: MarkedToken, depth: number): Span[] {
    switch (token.type) {
      case "space":
      case "hr":
      case "checkbox":
        return [];
      case "heading":
        return inline(token.tokens, { bold: true });
      case "paragraph":
        return inline(token.tokens, {});
      case "text":
        return inline([token], {});
      case "list":
        return list(token, depth);
      case "blockquote":
        return [{ text: /^\s*>\s*[\d=]/.test(token.raw) ? "> " : "▏" }, ...nested(token.tokens, depth)];
      case "code":
        return joined(token.text.split("\n").map((text) => [{ text, code: true }]));
      default:
        return [{ text: token.raw.trim() }];
    }
  }

  function table(token: Tokens.Table): Part {
    const cells = (row: Tokens.TableCell[]): string[] => row.map((cell) => textOf(inline(cell.tokens, {})));
    const { header, rows } = alignedLines(
      {
        columns: cells(token.header),
        numeric: token.align.map((align) => align === "right"),
        rows: token.rows.map(cells),
      },
      { maxCellWidth: Infinity, maxLineWidth: Infinity },
    );
    return { kind: "code", text: [...header, ...rows].join("\n") };
  }

  function block(token: MarkedToken): Part {
    if (token.type === "code")
      return { kind: "code", text: token.text, ...(token.lang === "js" && { script: true }) };
    if (token.type === "table") return table(token);
    return { kind: token.type === "heading" ? "heading" : "paragraph", spans: settled(prose(token, 0)) };
  }

  try {
    return known(Lexer.lex(markdown)).map(block);
  } catch {
    // Nesting thousands deep overflows the parser's stack, and the answer must still be shown.
    return [{ kind: "paragraph", spans: inert(markdown) }];
  }
}

/** In an answer about data, `12*3 + 4*5` is arithmetic and `_id` is a name. */
function isEmphasis(raw: string, before = ""): boolean {
  return raw.startsWith("*") && !/[\w)]$/.test(before);
}

/** The lexer has no extensions, so it yields only its own kinds of token. */
function known(tokens: Token[]): MarkedToken[] {
  return tokens as MarkedToken[];
}

function joined(lines: Span[][]): Span[] {
  return lines
    .filter((line) => line.length > 0)
    .flatMap((line, index) => (index === 0 ? line : [{ text: "\n" }, ...line]));
}

/** Joins neighbours of one style before looking for addresses, since `https\://` arrives in three pieces. */
function settled(spans: Span[]): Span[] {
  const runs: Span[] = [];
  for (const span of spans) {
    const last = runs.at(-1);
    if (last && sameStyle(last, span)) last.text += span.text;
    else if (span.text !== "") runs.push({ ...span });
  }
  return runs.flatMap(({ text, ...style }) =>
    style.code || style.url ? { ...style, text } : inert(text, style),
  );
}

function sameStyle(a: Span, b: Span): boolean {
  return (["bold", "italic", "strike", "code", "url"] as const).every((key) => a[key] === b[key]);
}
