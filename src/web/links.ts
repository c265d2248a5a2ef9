import { z } from "zod";

const MAX_SOURCES = 5;
const MAX_UNCITED_SOURCES = 3;
/** A shorter title, such as "Pricing", turns up in an answer by chance. */
const MIN_CITED_TITLE = 16;

const URL_CHARACTER = String.raw`[^\s\p{Cc}()[\]<>"\x60|“”‘’«»…、。，；：！？（）「」]`;
const URL_IN_TEXT = new RegExp(
  String.raw`(?:https?://|(?<![\w.@/-])www\.)` +
    // Brackets belong to a URL only in pairs, and a comma not when another URL follows it.
    String.raw`(?:(?![,;]https?:)${URL_CHARACTER}|\(${URL_CHARACTER}*\)|\[${URL_CHARACTER}*\])+` +
    String.raw`(?<![.,;:!?'*~])`,
  "giu",
);

interface Link {
  title: string;
  url: string;
}

/** The URLs in a person's text, without the punctuation around them. */
export function urlsIn(text: string): string[] {
  const urls = [...text.matchAll(URL_IN_TEXT)].map(({ 0: found, index }) => {
    // An underscore can end a real URL, so it goes only when it closes emphasis.
    const url = text[index - 1] === "_" ? found.replace(/__?$/, "") : found;
    return /^www/i.test(url) ? `https://${url}` : url;
  });
  return [...new Set(urls.filter(isWebUrl))];
}

export function isWebUrl(url: string): boolean {
  return /^https?:\/\/\S+$/i.test(url) && URL.canParse(url);
}

/** Spellings that parse alike, such as with and without a host's last slash, are one URL. */
export function isAmong(url: string, urls: Iterable<string>): boolean {
  const href = URL.parse(url)?.href;
  return href !== undefined && [...urls].some((other) => URL.parse(other)?.href === href);
}

/** The pages fetched and the search results that the answer cites. With neither, the top results. */
export function sourcesOf(calls: { name: string; data: unknown }[], answer: string): Link[] {
  const linksFrom = (tool: string): Link[][] =>
    calls.filter(({ name }) => name === tool).map(({ data }) => linksIn(data));
  const searches = linksFrom("web_search");
  const urls = urlsIn(answer);
  const cited = searches
    .flat()
    .filter(
      ({ title, url }) => isAmong(url, urls) || (title.length >= MIN_CITED_TITLE && answer.includes(title)),
    );
  const used = [...linksFrom("web_fetch").flat(), ...cited];
  if (used.length > 0) return distinct(used).slice(0, MAX_SOURCES);

  const ranked = searches
    .flatMap((links) => links.map((link, rank) => ({ link, rank })))
    .sort((a, b) => a.rank - b.rank);
  return distinct(ranked.map(({ link }) => link)).slice(0, MAX_UNCITED_SOURCES);
}

const linkLike = z.object({ url: z.string().refine(isWebUrl), title: z.string().trim().catch("") });
const resultList = z.object({ results: z.array(z.unknown()) });

/** A team's tool of the same name may return anything: a link, a list of them, `{results}` or none. */
function linksIn(data: unknown): Link[] {
  const items = resultList.safeParse(data).data?.results ?? [data].flat();
  return items.flatMap((item) => {
    const link = linkLike.safeParse(item).data;
    return link ? [{ title: link.title || new URL(link.url).hostname, url: link.url }] : [];
  });
}

function distinct(links: Link[]): Link[] {
  const byUrl = new Map<string, Link>();
  for (const link of links) {
    const { href } = new URL(link.url);
    if (!byUrl.has(href)) byUrl.set(href, link);
  }
  return [...byUrl.values()];
}
