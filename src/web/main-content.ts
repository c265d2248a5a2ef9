import { Readability } from "@mozilla/readability";
import { parseHTML } from "linkedom";
import { all, type DomElement, type DomNode } from "./dom.js";
import { collapsed, MAX_TITLE, oneLine } from "./text.js";

const TEXT_NODE = 3;
/** The converters recurse, so deeper elements are reduced to their text. */
const MAX_DEPTH = 100;
/** Readability's time grows with each element's depth squared. This much takes it about a second. */
const MAX_READABILITY_WORK = 600_000;
const MAX_READABILITY_HTML = 400_000;

const NOT_CONTENT = `
  title, meta, link, base, script, style, noscript, template, svg, canvas, iframe, object, video, audio,
  button, input, select, textarea, dialog, nav, [role=navigation], [role=search], [role=dialog],
  [hidden], [aria-hidden=true], [style*="display:none"], [style*="display: none"]`.trim();
/** Around the content these are the site's furniture. Within it they are its headings and notes. */
const FURNITURE = "header, footer, aside, [role=banner], [role=contentinfo], [role=complementary]";
/** Numbers in these are not what the page is about. */
const INCIDENTAL = ["footer", "sidebar", "comment", "cookie", "related", "byline"]
  .flatMap((name) => [`[class*=${name} i]`, `[id*=${name} i]`])
  .concat("a", "time", "h1")
  .join();
const LANDMARKS = ["main, [role=main]", "article"];

export interface MainContent {
  title: string;
  baseUrl: string;
  /** HTML. */
  content: string;
  /** Whether text beyond `maxChars` was dropped. */
  partial: boolean;
}

export function mainContent(html: string, url: string, maxChars: number): MainContent {
  const { body } = parse(html);
  const heading = all(body, "title").find((title) => !title.closest("svg")) ?? body.querySelector("h1");
  const title = oneLine(heading?.textContent ?? "", MAX_TITLE);
  const baseUrl = URL.parse(body.querySelector("base[href]")?.getAttribute("href") ?? "", url)?.href ?? url;

  for (const element of all(body, NOT_CONTENT)) element.remove();
  const work = limitDepth(body);
  for (const element of all(body, FURNITURE)) {
    const isContent =
      element.closest([...LANDMARKS, "section"].join()) ?? element.querySelector("main, pre, table");
    if (!isContent) element.remove();
  }

  const root = landmark(body) ?? (work <= MAX_READABILITY_WORK ? readable(body) : undefined) ?? body;
  const partial = keepFirst(root, maxChars);
  return { title, baseUrl, content: root.innerHTML, partial };
}

/** linkedom does not supply the html and body that a page may leave out, so the page goes inside a pair of ours. */
function parse(html: string): { body: DomElement } {
  const content = html.replaceAll(/<\/?(?:!doctype|\?xml|html|head|body)(?=[\s>])[^<>]*>/gi, "");
  return parseHTML(`<html><head></head><body>${content}</body></html>`).document;
}

/** Returns the sum of the remaining elements' depths squared. */
function limitDepth(element: DomElement, depth = 0): number {
  if (depth < MAX_DEPTH) {
    return Array.from(element.children).reduce(
      (work, child) => work + limitDepth(child, depth + 1),
      depth ** 2,
    );
  }
  element.textContent = textsIn(element).join(" ");
  return depth ** 2;
}

function textsIn(element: DomElement): string[] {
  return [...inOrder(element)].flatMap((node) => (node.nodeType === TEXT_NODE ? [node.textContent] : []));
}

function* inOrder(root: DomNode): Generator<DomNode> {
  const stack = [root];
  for (let node = stack.pop(); node; node = stack.pop()) {
    yield node;
    for (const child of Array.from(node.childNodes).reverse()) stack.push(child);
  }
}

function textLength(element: DomElement): number {
  return collapsed(element.textContent).length;
}

/** What the page itself marks as its content. One article among several, or a teaser, is not that. */
function landmark(body: DomElement): DomElement | undefined {
  const [mains = [], articles = []] = LANDMARKS.map((selector) => all(body, selector));
  const [main] = mains;
  if (main && textLength(main) > 0) return main;
  const [article] = articles;
  return article && articles.length === 1 && isMostOf(article, body) ? article : undefined;
}

/** Readability's pick, unless it lost much: it is made for prose, and may drop tables, code and prices. */
function readable(body: DomElement): DomElement | undefined {
  const html = body.innerHTML;
  if (html.length > MAX_READABILITY_HTML) return undefined;
  const options = { keepClasses: true, serializer: (node: DomElement) => node };
  const article = new Readability(parse(html), options).parse()?.content;
  return article && isMostOf(article, body) && hasNumbersOf(article, html) ? article : undefined;
}

function hasNumbersOf(part: DomElement, html: string): boolean {
  const { body } = parse(html);
  for (const element of all(body, INCIDENTAL)) element.remove();
  const kept = new Set(numbersIn(part));
  return numbersIn(body).every((number) => kept.has(number));
}

function numbersIn(element: DomElement): string[] {
  return textsIn(element).join(" ").match(/\d+/g) ?? [];
}

function isMostOf(part: DomElement, whole: DomElement): boolean {
  const blocks = (element: DomElement): number => all(element, "pre, tr").length;
  return blocks(part) === blocks(whole) && textLength(part) * 2 >= textLength(whole);
}

/** Drops what the cut would drop anyway, so that a long page converts as fast as a short one. */
function keepFirst(root: DomElement, maxChars: number): boolean {
  let room = maxChars;
  const surplus: DomNode[] = [];
  for (const node of inOrder(root)) {
    if (room < 0) surplus.push(node);
    else if (node.nodeType === TEXT_NODE) room -= collapsed(node.textContent).length;
  }
  for (const node of surplus) node.remove();
  return room < 0;
}
