import { parentPort, workerData } from "node:worker_threads";
import type { Converted, HtmlJob } from "./convert.js";
import { mainContent } from "./main-content.js";
import { toMarkdown, withTitle } from "./markdown.js";

const { html, url, maxChars } = workerData as HtmlJob;
const { title, baseUrl, content, partial } = mainContent(html, url, maxChars);
const markdown = withTitle(toMarkdown(content, baseUrl), title);
// Merged cells can make a small page a huge text, which the main thread should not have to copy.
parentPort?.postMessage({ title, markdown: markdown.slice(0, maxChars + 1), partial } satisfies Converted);
