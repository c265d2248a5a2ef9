import { z } from "zod";
import { MangoError } from "../base/errors.js";
import { ToolExecutionError } from "../base/tool-error.js";
import type { ToolContext } from "../tools/context.js";
import type { InputSchema, Tool } from "../tools/tool.js";
import { isAmong, isWebUrl, urlsIn } from "./links.js";
import { MAX_TITLE, oneLine } from "./text.js";
import { withinTimeLimit } from "./time-limit.js";

const MAX_RESULTS = 100;
const MAX_SNIPPET = 800;
/** Room in the model's text for one result: its title, its snippet and a long URL. */
const RESULT_ROOM = MAX_TITLE + MAX_SNIPPET + 1000;

export interface ExaOptions {
  /** Default: `EXA_API_KEY`, read at first use. */
  apiKey?: string;
  /** Default: `EXA_BASE_URL`, else Exa's own. */
  baseUrl?: string;
}

export interface SearchResult {
  title: string;
  url: string;
  snippet: string;
}

const exaAnswer = z.object({
  results: z.array(
    z.object({
      url: z.string(),
      title: z.string().nullish(),
      highlights: z.array(z.string()).nullish(),
      text: z.string().nullish(),
    }),
  ),
});

export class WebSearch implements Tool<{ query: string }, { results: SearchResult[] }> {
  readonly name = "web_search";
  readonly description = "Search the public web. The query leaves the company: put no private data in it.";
  readonly inputSchema: InputSchema = {
    type: "object",
    properties: { query: { type: "string", minLength: 1, maxLength: 500 } },
    required: ["query"],
    additionalProperties: false,
  };
  readonly parallelSafe = true;
  readonly resultBudget: number;
  readonly #numResults: number;
  readonly #exa: ExaOptions;

  constructor({ numResults = 5, ...exa }: ExaOptions & { numResults?: number } = {}) {
    if (!Number.isInteger(numResults) || numResults < 1 || numResults > MAX_RESULTS) {
      throw new RangeError(`numResults must be a whole number from 1 to ${MAX_RESULTS}.`);
    }
    this.#numResults = numResults;
    this.#exa = exa;
    this.resultBudget = numResults * RESULT_ROOM;
  }

  readonly progress = ({ query }: { query: string }): string => `Searching the web for "${query}"`;

  readonly handler = async (
    { query }: { query: string },
    { signal, turn }: Partial<ToolContext> = {},
  ): Promise<{ results: SearchResult[] }> => {
    // An engine may visit or return a URL that it is asked for, which would undo the rule of web_fetch.
    if (turn && urlsIn(query).some((url) => !isAmong(url, turn.urls))) {
      throw new ToolExecutionError("Search with words: a query may hold only a URL that a person typed.");
    }
    const results = await search(query, this.#numResults, this.#exa, signal);
    for (const { url } of results) turn?.urls.add(url);
    return { results };
  };

  readonly toText = ({ results }: { results: SearchResult[] }): string =>
    results
      .map(({ title, url, snippet }, index) => `${index + 1}. ${title}\n${url}\n${snippet}`.trim())
      .join("\n\n") || "No results. Try other words.";
}

export const webSearch = new WebSearch();

/** Runs one search, since Exa has no cheaper way to try a key. */
export async function checkExa(options: ExaOptions): Promise<void> {
  try {
    await search("MongoDB", 1, options);
  } catch (error) {
    throw error instanceof ToolExecutionError ? new MangoError(error.message, { cause: error.cause }) : error;
  }
}

async function search(
  query: string,
  numResults: number,
  options: ExaOptions,
  signal?: AbortSignal,
): Promise<SearchResult[]> {
  const apiKey = options.apiKey || process.env.EXA_API_KEY;
  const baseUrl = options.baseUrl || process.env.EXA_BASE_URL || undefined;
  if (!apiKey) throw new ToolExecutionError("Web search has no API key: set EXA_API_KEY.");

  const { Exa } = await import("exa-js");
  const contents = { highlights: { maxCharacters: MAX_SNIPPET } };
  const { results } = await withinTimeLimit("The search", signal, async (stop) => {
    try {
      const exa = new Exa(apiKey, baseUrl?.replace(/\/$/, ""), { warnings: "silent" });
      return exaAnswer.parse(await exa.search(query, { numResults, contents }, { signal: stop }));
    } catch (cause) {
      throw new ToolExecutionError(reasonOf(cause), { cause });
    }
  });
  return results
    .filter(({ url }) => isWebUrl(url))
    .slice(0, numResults)
    .map(({ url, title, highlights, text }) => ({
      title: oneLine(title ?? "", MAX_TITLE) || new URL(url).hostname,
      url,
      snippet: oneLine(highlights?.join(" … ") || (text ?? ""), MAX_SNIPPET),
    }));
}

/** In our own words: Exa's may quote the key. */
function reasonOf(error: unknown): string {
  const status = error instanceof Error && "statusCode" in error ? Number(error.statusCode) : undefined;
  if (error instanceof z.ZodError || status === 200)
    return "Exa's answer held no search results: check EXA_BASE_URL.";
  if (status === undefined) return "Exa could not be reached: check the network and EXA_BASE_URL.";
  if (status === 401 || status === 403)
    return `Exa rejected the API key (HTTP ${status}): check EXA_API_KEY.`;
  if (status === 402) return "The Exa account is out of credits (HTTP 402).";
  if (status === 429) return "Exa's rate limit was reached (HTTP 429): try again later.";
  return `Exa could not run the search (HTTP ${status}).`;
}
