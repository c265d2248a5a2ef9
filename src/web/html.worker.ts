import { parentPort, workerData } from "node:worker_threads";
import type { Converted, HtmlJob } from "./convert.js";
import { mainContent } from "./main-content.js";
import { toMarkdown } from "./markdown.js";

const { html, url, maxChars } = workerData as HtmlJob;
const { title, baseUrl, content, partial } = mainContent(html, url, maxChars);
const body = toMarkdown(content, baseUrl);
const markdown = title === "" || body === "" || body.startsWith("# ") ? body : `# ${title}\n\n${body}`;
parentPort?.postMessage({ title, markdown, partial } satisfies Converted);
