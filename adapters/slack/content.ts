import { z } from "zod";
import type { OtherMessage, SharedFile } from "../../src/chat/port/platform.js";
import { undoMarkup } from "./markup.js";

/** Apps fill these in freely, and one odd field must not cost the message. */
const optional = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);
const text = optional(z.string());
const listOf = <Schema extends z.ZodType>(schema: Schema) => z.array(schema).catch([]);

const files = listOf(
  z.object({
    id: z.string(),
    name: text,
    title: text,
    mode: text,
    url_private_download: text,
    url_private: text,
  }),
);
const blocks = listOf(z.looseObject({ type: text }));

export const slackMessage = z.object({
  ts: z.string(),
  thread_ts: text,
  subtype: text,
  user: text,
  user_team: text,
  team: text,
  bot_id: text,
  username: text,
  bot_profile: optional(z.object({ name: text })),
  edited: optional(z.object({ ts: text })),
  reply_count: optional(z.number()),
  text: z.string().catch(""),
  blocks,
  files,
  attachments: listOf(
    z.looseObject({
      is_share: optional(z.boolean()),
      is_msg_unfurl: optional(z.boolean()),
      author_name: text,
      blocks,
      files,
    }),
  ),
});

type SlackMessage = z.output<typeof slackMessage>;
type Attachment = SlackMessage["attachments"][number];

const SLACK_ITSELF = new Set(["USLACKBOT", "USLACK"]);
const WRITTEN_SUBTYPES = new Set([undefined, "file_share", "thread_broadcast"]);
const PERMALINK = /https:\/\/[\w.-]+\.slack(?:-gov)?\.com\/archives\/(\w+)\/p(\d+)(\d{6})(?:\?[^\s|>]*)?/g;
/** The keys under which blocks and attachments hold what a reader sees, in the order that it is shown. */
const SHOWN_KEYS = [
  "pretext",
  "title",
  "text",
  "value",
  "fields",
  "elements",
  "rows",
  "blocks",
  "child_blocks",
  "message_blocks",
  "message",
  "footer",
];
const INLINE_PARENTS = /^rich_text_(?:section|preformatted|quote)$/;

/** A message that a person wrote, as opposed to an app's or a notice that someone joined. */
export function isWritten(message: SlackMessage): message is SlackMessage & { user: string } {
  const { user, bot_id, subtype } = message;
  return user !== undefined && !SLACK_ITSELF.has(user) && !bot_id && WRITTEN_SUBTYPES.has(subtype);
}

/** An app's message, whose words may be in its text, its blocks or its attachments. Still in Slack's markup. */
export function appText(message: SlackMessage): string {
  const attached = message.attachments.map((each) => shownText(each) || shownText(each.fallback));
  const lines = [message.text, shownText(message.blocks), ...attached];
  return [...new Set(lines.filter(Boolean))].join("\n");
}

/** The preview of a mere link is left out: links are read only within their channel. */
export function forwardsOf({ attachments }: SlackMessage, botUserId: string): OtherMessage[] {
  return attachments
    .filter(({ is_share }) => is_share)
    .map((shared) => ({
      author: shared.author_name ?? "Someone",
      text: undoMarkup(forwardedText(shared), botUserId, new Map()),
      via: "forward",
      files: uploadsOf(shared.files),
    }));
}

function forwardedText({
  text: plain,
  blocks: own,
  message_blocks,
  attachments,
  fallback,
}: Attachment): string {
  const parts = [shownText(plain), shownText(message_blocks) || shownText(own), shownText(attachments)];
  return [...new Set(parts.filter(Boolean))].join("\n") || shownText(fallback);
}

/** Uploads, and pasted tables: those arrive as blocks, outside the text. */
export function filesOf(message: SlackMessage): SharedFile[] {
  const own = message.attachments.filter(({ is_share, is_msg_unfurl }) => !is_share && !is_msg_unfurl);
  const tables = [message, ...own].flatMap((each) => each.blocks).filter(({ type }) => type === "table");
  return [
    ...uploadsOf(message.files),
    ...tables.map(({ rows }, index) => ({
      name: index === 0 ? "Pasted table" : `Pasted table ${index + 1}`,
      rows: listOf(listOf(z.unknown()))
        .parse(rows)
        .map((row) => row.map(shownText)),
    })),
  ];
}

function uploadsOf(uploads: SlackMessage["files"]): SharedFile[] {
  return uploads.map(({ id, name, title, mode, url_private_download, url_private }) => ({
    name: name ?? title ?? "",
    location: mode === "external" ? undefined : { id, url: url_private_download ?? url_private },
  }));
}

export function linksIn(markup: string): string[] {
  return [...new Set(markup.replaceAll("&amp;", "&").match(PERMALINK))];
}

export function targetOf(link: string): { channel: string; ts: string; root: string } {
  const [, channel = "", seconds, micros] = new RegExp(PERMALINK).exec(link) ?? [];
  const ts = `${seconds}.${micros}`;
  return { channel, ts, root: new URL(link).searchParams.get("thread_ts") ?? ts };
}

function shownText(node: unknown): string {
  if (typeof node === "string" || typeof node === "number") return String(node);
  if (Array.isArray(node)) {
    const lines = node.map((each) =>
      Array.isArray(each) ? each.map(shownText).join(" | ") : shownText(each),
    );
    return lines.filter(Boolean).join("\n");
  }
  if (typeof node !== "object" || node === null) return "";
  const part = node as Record<string, unknown>;
  if (part.type === "actions") return "";
  if (part.type === "user") return `<@${shownText(part.user_id)}>`;
  if (part.type === "link") return shownText(part.text ?? part.url);
  if (part.type === "raw_number") return shownText(part.text ?? part.value);
  if (INLINE_PARENTS.test(String(part.type)) && Array.isArray(part.elements))
    return part.elements.map(shownText).join("");
  return shownText(SHOWN_KEYS.map((key) => shownText(part[key])));
}
