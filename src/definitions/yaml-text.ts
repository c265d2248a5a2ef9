import {
  type Document,
  type ErrorCode,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  parseDocument,
  Parser,
  visit,
} from "yaml";
import { MangoError, messageOf } from "../base/errors.js";
import { quote } from "../base/text.js";
import type { At, Mistake } from "./schema.js";

const MAX_DEPTH = 50;
const TOO_DEEP = `Nested more than ${MAX_DEPTH} levels deep.`;
const MAX_ALIASES = 2000;
const QUOTE_IT = "Check the indentation, and put text that has a colon in quotes.";
const FIXES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BLOCK_AS_IMPLICIT_KEY: QUOTE_IT,
  MULTILINE_IMPLICIT_KEY: "Check the indentation, and that each key ends in a colon and a space.",
  BAD_INDENT: "Check the indentation, and that each bracket is closed.",
  TAG_RESOLVE_FAILED: "Put text that starts with ! in quotes.",
  UNEXPECTED_TOKEN: "If text starts with a quotation mark, put all of it in single quotes.",
};

/** What copying from a page or a chat leaves behind. YAML would read some of it as part of a name. */
const PASTED: [RegExp, string][] = [
  [/^```/m, "This is a Markdown fence. Remove it."],
  [/^ *(?:- *|[\w$.]+: *)?\u00A0/m, "This line has a no-break space. Type an ordinary one."],
];

/** YAML as plain JSON that remembers its lines. */
export class YamlText {
  readonly value: unknown;
  readonly #lines = new LineCounter();
  readonly #document: Document;

  constructor(
    text: string,
    readonly name: string,
  ) {
    const plain = text.replace(/^\uFEFF/, "").replaceAll(/\r\n?/g, "\n");
    refuseDepth(plain, name);
    this.#document = parseDocument(plain, {
      lineCounter: this.#lines,
      prettyErrors: false,
      schema: "core",
      resolveKnownTags: false,
      merge: true,
      // Keeps a code such as 01 as it is written.
      stringKeys: true,
      // The library's own check takes quadratic time.
      uniqueKeys: false,
    });
    for (const [pattern, message] of PASTED) {
      const offset = plain.search(pattern);
      if (offset >= 0) throw this.#errorAt(offset, message);
    }
    const [fault] = [...this.#document.errors, ...this.#document.warnings];
    if (fault?.code === "MULTIPLE_DOCS")
      throw this.#errorAt(fault.pos[0], "A second document starts. Remove ---.");
    if (fault) throw this.#errorAt(fault.pos[0], `${fault.message}. ${FIXES[fault.code] ?? QUOTE_IT}`);
    this.#refuseSlips();
    try {
      this.value = this.#document.toJS({ maxAliasCount: MAX_ALIASES });
    } catch (error) {
      throw new MangoError(`${name}: ${messageOf(error)}. Check its anchors and aliases.`);
    }
  }

  errorFor({ at, message }: Mistake): MangoError {
    return this.#errorAt(this.#offsetOf(at), at.length > 0 ? `${at.join(".")}: ${message}` : message);
  }

  lineOf(at: At): number {
    return this.#lines.linePos(this.#offsetOf(at)).line;
  }

  /** Of the deepest key on the way that is in the text. */
  #offsetOf(at: At): number {
    let node: unknown = this.#document.contents;
    let offset = startOf(node);
    for (const key of at) {
      const pair = isMap(node) ? node.items.find((item) => String(item.key) === String(key)) : undefined;
      node = isSeq(node) ? node.items[Number(key)] : pair?.value;
      const mark = pair?.key ?? node;
      if (!mark) break;
      offset = startOf(mark);
    }
    return offset;
  }

  /** Valid YAML that does not say what its writer meant. */
  #refuseSlips(): void {
    const refuse = (node: unknown, message: string): never => {
      throw this.#errorAt(startOf(node), message);
    };
    const anchors = new Map<string, Node>();
    visit(this.#document, {
      Alias: (_key, alias, parents) => {
        const anchor = anchors.get(alias.source);
        if (!anchor)
          refuse(alias, `No anchor is named ${alias.source}. Put text that starts with * in quotes.`);
        else if (parents.includes(anchor)) refuse(alias, `*${alias.source} contains itself. Write it out.`);
      },
      Value: (_key, node, parents) => {
        if (node.anchor) anchors.set(node.anchor, node);
        if (parents.length > 2 * MAX_DEPTH) refuse(node, TOO_DEEP);
        if (isScalar(node) && typeof node.value === "number" && !(Math.abs(node.value) < 2 ** 53)) {
          refuse(
            node,
            `${node.source} would not stay exact. Write { $numberLong: "…" }, or put it in quotes.`,
          );
        }
        if (isScalar(node) && node.type === "PLAIN" && /^[“‘][^“‘]*[”’]$/.test(String(node.value))) {
          refuse(node, `Curly quotes would be part of the text ${node.source}. Type straight ones.`);
        }
        if (!isMap(node)) return;
        const seen = new Map<string, unknown>();
        for (const { key, value } of node.items) {
          const name = String(key);
          if (value === null) {
            const fix = name.includes(":")
              ? "Put a space after the colon."
              : "Put text with a comma in quotes.";
            refuse(key, `${quote(name)} is read as a key with no value. ${fix}`);
          }
          if (name === "__proto__") refuse(key, "__proto__ cannot be a key.");
          if (seen.has(name)) {
            const { line } = this.#lines.linePos(startOf(seen.get(name)));
            refuse(key, `${quote(name)} is used twice, first on line ${line}. Rename one, or merge the two.`);
          }
          seen.set(name, key);
        }
      },
    });
  }

  #errorAt(offset: number, message: string): MangoError {
    return new MangoError(`${this.name}, line ${this.#lines.linePos(offset).line}: ${message}`);
  }
}

/** The library builds a document by recursion, and an overflow of the stack there can end the process. */
function refuseDepth(text: string, name: string): void {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    Array.from(parser.next(lexeme));
    if (parser.stack.length <= 2 * MAX_DEPTH) continue;
    throw new MangoError(`${name}, line ${text.slice(0, parser.offset).split("\n").length}: ${TOO_DEEP}`);
  }
}

function startOf(node: unknown): number {
  return (isNode(node) ? node.range?.[0] : undefined) ?? 0;
}
