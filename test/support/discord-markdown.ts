import type { Rendered } from "../adapters/chat-server.js";

type Show = (match: RegExpExecArray, inner: (text: string) => string, links: string[]) => string;

const literal: Show = (match) => match.at(-1) ?? "";
const nested: Show = (match, inner) => inner(match[1]);
const address: Show = ([, url], _, links) => (links.push(url), url);

/** The client's Markdown: at each position the first rule that matches wins. */
const RULES: [RegExp, Show][] = [
  [/```(?:[\w+.#-]+\n)?\n*([^\n][^]*?)\n*```/y, literal],
  [/(?<=^|\n)(?:-#|#{1,3}|>{1,3}) +([^\n]+)/y, nested],
  [/\\([^\dA-Za-z\s])/y, literal],
  [/(`+)([^]*?[^`])\1(?!`)/y, literal],
  [
    /\[((?:\[[^\]]*\]|[^[\]]|\](?=[^[]*\]))*)\]\(<?(https?:\/\/[^\s>)]+)>?\)/y,
    ([, label, url], _, links) => (links.push(url), label),
  ],
  [/<(https?:\/\/[^\s>]+)>/y, address],
  [/(https?:\/\/[^\s<]+[^<.,:;"')\]\s])/y, address],
  [/<([@#])[!&]?(\d+)>/y, ([, sign, id]) => sign + id],
  [/\*\*((?:\\[^]|[^\\])+?)\*\*(?!\*)/y, nested],
  [/\*(?=\S)((?:\*\*|\\[^]|[^*\\])+?)\*(?!\*)/y, nested],
  [/__((?:\\[^]|[^\\])+?)__(?!_)/y, nested],
  [/\b_((?:__|\\[^]|[^\\_])+?)_\b/y, nested],
  [/~~([^]+?)~~(?!_)/y, nested],
  [/\|\|([^]+?)\|\|/y, () => "(spoiler)"],
];

/** What a client shows for a message. Mentions ping wherever they stand, unless the request forbids it. */
export function renderDiscord(content: string, allowed?: { parse?: string[] }): Rendered {
  const links: string[] = [];

  function parse(text: string): string {
    let shown = "";
    next: for (let at = 0; at < text.length;) {
      for (const [pattern, show] of RULES) {
        pattern.lastIndex = at;
        const match = pattern.exec(text);
        if (!match) continue;
        shown += show(match, parse, links);
        at += match[0].length;
        continue next;
      }
      shown += text[at++];
    }
    return shown;
  }

  const silent = allowed !== undefined && !allowed.parse?.length;
  const pings = silent ? [] : (content.match(/@everyone|@here|<@[!&]?\d+>/g) ?? []);
  return { text: parse(content).replaceAll(/[\u200B\u200C]/g, ""), pings, links };
}
