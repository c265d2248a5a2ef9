import { ToolExecutionError } from "../base/tool-error.js";
import type { ToolContext, TurnContext } from "../tools/context.js";
import type { InputSchema, Tool } from "../tools/tool.js";
import { type AllowedHost, parseAllowedHost } from "./address.js";
import { convertHtml } from "./convert.js";
import { isAmong } from "./links.js";
import { withinTimeLimit } from "./time-limit.js";

const MAX_FETCHES_PER_TURN = 5;
/** Room in the model's text for the notice that a page was cut. */
const NOTICE_ROOM = 100;

const fetchesIn = new WeakMap<TurnContext, number>();

export interface WebPage {
  /** As it was asked for, before any redirect. */
  url: string;
  /** Empty for plain text and JSON. */
  title: string;
  markdown: string;
  truncated: boolean;
}

export class WebFetch implements Tool<{ url: string }, WebPage> {
  readonly name = "web_fetch";
  readonly description =
    "Read a web page as markdown. Takes only an exact URL that a person typed or web_search returned.";
  readonly inputSchema: InputSchema = {
    type: "object",
    properties: { url: { type: "string" } },
    required: ["url"],
    additionalProperties: false,
  };
  readonly parallelSafe = true;
  readonly resultBudget: number;
  readonly #maxChars: number;
  readonly #allowed: AllowedHost[];

  /** `allowHosts` may be fetched although they are private: `wiki.corp`, `wiki.corp:8080` or `*.corp`. */
  constructor({ maxChars = 50_000, allowHosts = [] }: { maxChars?: number; allowHosts?: string[] } = {}) {
    if (!Number.isInteger(maxChars) || maxChars < 1)
      throw new RangeError("maxChars must be a whole number above 0.");
    this.#maxChars = maxChars;
    this.#allowed = allowHosts.map(parseAllowedHost);
    this.resultBudget = maxChars + NOTICE_ROOM;
  }

  readonly progress = ({ url }: { url: string }): string =>
    `Reading ${URL.parse(url)?.hostname || "a web page"}`;

  readonly handler = async (
    { url }: { url: string },
    { signal, turn }: Partial<ToolContext> = {},
  ): Promise<WebPage> => {
    const target = URL.parse(url);
    if (!target) throw new ToolExecutionError("That is not a URL. Give all of it, from https:// on.");
    if (turn) admit(url, turn);

    const { download } = await import("./download.js");
    const maxChars = this.#maxChars;
    return withinTimeLimit("Reading the page", signal, async (stop) => {
      const page = await download(target, this.#allowed, stop);
      const { title, markdown, partial } = page.isHtml
        ? await convertHtml({ html: page.text, url: page.url, maxChars }, stop)
        : { title: "", markdown: page.text, partial: false };
      const truncated = partial || markdown.length > maxChars;
      return { url, title, markdown: markdown.slice(0, maxChars).toWellFormed(), truncated };
    });
  };

  readonly toText = ({ markdown, truncated }: WebPage): string => {
    if (truncated) return `${markdown}\n\n[Truncated: the page was cut at ${this.#maxChars} characters.]`;
    return markdown.trim() === ""
      ? "The page has no text. It may need JavaScript, which is not run."
      : markdown;
  };
}

export const webFetch = new WebFetch();

/** A URL of the model's own making could carry data out. Synchronous, so parallel calls cannot share a slot. */
function admit(url: string, turn: TurnContext): void {
  if (!isAmong(url, turn.urls)) {
    throw new ToolExecutionError(
      "Refused: only an exact URL that a person typed in this thread or web_search returned can be fetched. " +
        "Search for the page, or ask for its URL.",
    );
  }
  const fetches = fetchesIn.get(turn) ?? 0;
  if (fetches >= MAX_FETCHES_PER_TURN) {
    throw new ToolExecutionError(
      `Refused: at most ${MAX_FETCHES_PER_TURN} pages can be fetched for one question. Answer from what you have.`,
    );
  }
  fetchesIn.set(turn, fetches + 1);
}
