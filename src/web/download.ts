import { lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import { decodeBuffer } from "encoding-sniffer";
import { Agent, fetch, type Response } from "undici";
import { isToolError, ToolExecutionError } from "../base/tool-error.js";
import { addressObstacle, type AllowedHost, isAllowedHost, urlObstacle } from "./address.js";

const MAX_MEGABYTES = 5;
const MAX_REDIRECTS = 5;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const HTML_TYPES = new Set(["text/html", "application/xhtml+xml"]);
const TEXT_TYPE = /^(text\/.+|application\/(.+\+)?(json|xml|yaml|x-ndjson))$/;
const HEADERS = {
  accept: "text/html, application/xhtml+xml, text/*;q=0.9, application/json;q=0.9, */*;q=0.1",
  "user-agent": "Mozilla/5.0 (compatible; mango-bot)",
};

export interface Download {
  /** Where the redirects ended. */
  url: string;
  isHtml: boolean;
  text: string;
}

/** Follows redirects itself, so that every hop passes the same checks as the first. */
export async function download(start: URL, allowed: AllowedHost[], signal: AbortSignal): Promise<Download> {
  let url = start;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const obstacle = urlObstacle(url, allowed);
    if (obstacle)
      throw new ToolExecutionError(`${redirects > 0 ? "Refused a redirect" : "Refused"}: ${obstacle}.`);
    const dispatcher = new Agent({ connect: isAllowedHost(url, allowed) ? {} : { lookup: publicLookup } });
    try {
      const response = await fetch(url, { dispatcher, signal, headers: HEADERS, redirect: "manual" });
      const location = REDIRECTS.has(response.status) ? response.headers.get("location") : null;
      if (location === null) return { url: url.href, ...(await readText(response)) };
      url = redirectTarget(location, url);
    } catch (error) {
      throw explained(error, url);
    } finally {
      await dispatcher.destroy();
    }
  }
  throw new ToolExecutionError(`The page has too many redirects: the limit is ${MAX_REDIRECTS}.`);
}

/** The socket gets the very addresses that were checked, so a name cannot change its answer in between. */
const publicLookup: LookupFunction = (hostname, options, callback) => {
  lookup(hostname, { ...options, all: true }, (error, found) => {
    if (error) return callback(error, []);
    const obstacle = addressObstacle(
      hostname,
      found.map(({ address }) => address),
    );
    if (obstacle) return callback(new ToolExecutionError(`Refused: ${obstacle}.`), []);
    const [first] = found;
    return options.all || !first ? callback(null, found) : callback(null, first.address, first.family);
  });
};

function redirectTarget(location: string, from: URL): URL {
  // Headers arrive as Latin-1, but servers write this one in UTF-8.
  const target = URL.parse(Buffer.from(location, "latin1").toString(), from.href);
  if (!target) throw new ToolExecutionError("The page redirects to something that is not a URL.");
  return target;
}

async function readText(response: Response): Promise<Omit<Download, "url">> {
  if (!response.ok) throw new ToolExecutionError(`The server answered HTTP ${response.status}.`);
  const contentType = response.headers.get("content-type")?.toLowerCase() ?? "";
  const type = /^[\w.+-]{1,40}\/[\w.+-]{1,100}/.exec(contentType)?.[0] ?? "of no stated type";
  const isHtml = HTML_TYPES.has(type);
  if (!isHtml && !TEXT_TYPE.test(type)) {
    throw new ToolExecutionError(`The content is ${type}. Only HTML, text and JSON can be read.`);
  }

  const chunks: Uint8Array[] = [];
  let bytes = 0;
  // The chunks are already decompressed, so a small archive cannot hide a large page.
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_MEGABYTES * 2 ** 20) {
      throw new ToolExecutionError(`The page is too large: the limit is ${MAX_MEGABYTES} MB.`);
    }
    chunks.push(chunk);
  }
  const transportLayerEncodingLabel = /charset="?([\w-]+)/.exec(contentType)?.[1];
  return {
    isHtml,
    text: decodeBuffer(Buffer.concat(chunks), { transportLayerEncodingLabel, defaultEncoding: "utf-8" }),
  };
}

/** fetch says only "fetch failed", and keeps the reason as its cause. */
function explained(error: unknown, url: URL): ToolExecutionError {
  const cause = error instanceof Error && !isToolError(error) ? (error.cause ?? error) : error;
  if (isToolError(cause)) return cause;
  const reason =
    cause instanceof Error ? String("code" in cause ? cause.code : cause.message) : "no reason given";
  return new ToolExecutionError(`Could not fetch from ${url.host} (${reason}).`, { cause });
}
