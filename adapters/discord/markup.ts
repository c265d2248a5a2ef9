import type { APIMessage, Client } from "discord.js";
import type { Code, Part, Span } from "../shared/parts.js";
import { typedText } from "../shared/typed-text.js";

const INVISIBLE = "\u200B";
/** A page is measured again for each part added to it. */
const drawn = new WeakMap<Part, string>();

/** What a person typed, with names in place of Discord's ids. */
export function undoMarkup(
  { content, mentions }: Pick<APIMessage, "content" | "mentions">,
  client: Client,
  guildId?: string,
): string {
  const guild = client.guilds.cache.get(guildId ?? "");
  const self = client.user?.id;
  const own = [`<@${self}>`, `<@!${self}>`, `<@&${mangoRole(client, guildId)}>`];
  return typedText(content, (token) => own.includes(token))
    .replaceAll(/<@!?(\d+)>/g, (_, id: string) => {
      const user = mentions.find((each) => each.id === id);
      return `@${user?.global_name ?? user?.username ?? id}`;
    })
    .replaceAll(/<@&(\d+)>/g, (_, id: string) => `@${guild?.roles.cache.get(id)?.name ?? id}`)
    .replaceAll(/<#(\d+)>/g, (_, id: string) => `#${guild?.channels.cache.get(id)?.name ?? id}`)
    .replaceAll(/<t:(\d{1,11})(?::\w)?>/g, (_, time: string) => new Date(Number(time) * 1000).toISOString())
    .replaceAll(/<a?(:\w+:)\d+>/g, "$1")
    .replaceAll(/<(https?:\/\/[^\s<>]+)>/g, "$1");
}

/** The role that Discord makes for a bot. It has the bot's name, so people often mention it instead. */
export function mangoRole(client: Client, guildId: string | undefined): string | undefined {
  return client.guilds.cache.get(guildId ?? "")?.roles.botRoleFor(client.user?.id ?? "")?.id;
}

export function toMarkdown(parts: Part[]): string {
  let markdown = "";
  for (const [index, part] of parts.entries()) {
    const text = drawn.get(part) ?? partText(part);
    drawn.set(part, text);
    markdown += gap(parts[index - 1], part) + text;
  }
  return markdown;
}

function gap(before: Part | undefined, part: Part): string {
  if (!before) return "";
  return before.kind === "paragraph" && (part.kind === "paragraph" || part.kind === "heading")
    ? "\n\n"
    : "\n";
}

function partText(part: Part): string {
  if (part.kind === "grid") throw new TypeError("Discord has no tables: draw one as code.");
  if (part.kind === "code") return codeBlock(part);
  // Two marks that touch would read as a third.
  const text = part.spans
    .map(spanText)
    .reduce(
      (all, next) => all + (/^[*~`]/.test(next) && /[*~`]/.test(all.slice(-1)) ? INVISIBLE : "") + next,
      "",
    );
  return part.kind === "aside" ? `-# ${text}` : text;
}

function codeBlock({ head, text, script }: Code): string {
  const lines = (head === undefined ? text : `${head}\n${text}`).replaceAll(/`(?=`)/g, `\`${INVISIBLE}`);
  return `\`\`\`${script ? "js" : ""}\n${lines}\n\`\`\``;
}

function spanText(span: Span): string {
  if (span.user && /^\d{1,20}$/.test(span.text)) return `<@${span.text}>`;
  if (span.url) return link(span.text, span.url);
  const core = span.text.trim();
  if (core === "") return span.text;
  // Code takes no other style: a mark inside it would close that style, and the code with it.
  const marks = `${span.strike ? "~~" : ""}${span.bold ? "**" : ""}${span.italic ? "*" : ""}`;
  const marked = span.code
    ? `\`${core.replaceAll("`", "ˋ")}\``
    : marks + escaped(core) + marks.split("").reverse().join("");
  return span.text.replace(core, () => marked);
}

function escaped(text: string): string {
  return text
    .replaceAll(/[\\*_~|`<[]|:(?=\/|[\w+-]{1,40}:)/g, "\\$&")
    .replaceAll(/^( *)([#>-])/gm, "$1\\$2")
    .replaceAll(/^( *\d+)\./gm, "$1\\.")
    .replaceAll(/@(?=everyone|here)/g, `@${INVISIBLE}`);
}

/** Never `[label](url)`: the client lets a later `](` in stored text, even in code, give it another target. */
function link(text: string, url: string): string {
  const target = `<${url.replaceAll(/[<>]/g, encodeURIComponent)}>`;
  return text === url ? target : `${escaped(text)} (${target})`;
}
