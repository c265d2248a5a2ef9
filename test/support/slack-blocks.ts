import { z } from "zod";
import type { Rendered } from "../adapters/chat-server.js";

const text = z.string().min(1);
const style = z.partialRecord(z.enum(["bold", "italic", "strike", "code"]), z.boolean()).optional();
const inline = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("text"), text, style }),
  z.strictObject({ type: z.literal("link"), url: text.max(3000), text: text.optional(), style }),
]);

const richText = z.strictObject({
  type: z.literal("rich_text"),
  elements: z
    .array(
      z.strictObject({
        type: z.enum(["rich_text_section", "rich_text_preformatted"]),
        elements: z.array(inline).min(1),
      }),
    )
    .min(1),
});
const plainText = (max: number) =>
  z.strictObject({ type: z.literal("plain_text"), text: text.max(max), emoji: z.boolean().optional() });
const button = z.strictObject({
  type: z.literal("button"),
  action_id: text.max(255),
  text: plainText(75),
  value: text.max(2000),
  style: z.enum(["primary", "danger"]).optional(),
});

/** The part of Block Kit that this server knows, with Slack's limits. */
const block = z.discriminatedUnion("type", [
  richText,
  z.strictObject({
    type: z.literal("container"),
    title: plainText(150),
    is_collapsible: z.literal(true),
    default_collapsed: z.boolean(),
    child_blocks: z.array(richText).min(1).max(10),
  }),
  z.strictObject({
    type: z.literal("actions"),
    elements: z
      .array(button)
      .min(1)
      .max(25)
      .refine(
        (all) => new Set(all.map((each) => each.action_id)).size === all.length,
        "an action_id repeats",
      ),
  }),
  z.strictObject({
    type: z.literal("context"),
    elements: z.array(plainText(3000)).min(1).max(10),
  }),
  z.strictObject({
    type: z.literal("table"),
    rows: z
      .array(
        z
          .array(z.union([z.strictObject({ type: z.literal("raw_text"), text }), richText]))
          .min(1)
          .max(20),
      )
      .min(1)
      .max(100)
      .refine((rows) => rows.every((row) => row.length === rows[0].length), "rows differ in length")
      .refine(
        (rows) =>
          rows
            .flat()
            .map((cell) =>
              "text" in cell ? cell.text : JSON.stringify(cell.elements[0].elements.map((each) => each.text)),
            )
            .join("").length <= 10_000,
        "over 10,000 characters",
      ),
    column_settings: z
      .array(
        z.strictObject({
          align: z.enum(["left", "center", "right"]).optional(),
          is_wrapped: z.boolean().optional(),
        }),
      )
      .max(20)
      .optional(),
  }),
]);

const blockList = z
  .array(block)
  .max(50)
  .refine((blocks) => blocks.filter(({ type }) => type === "table").length <= 1, "only one table is allowed");

export interface RenderedBlocks extends Rendered {
  /** What its collapsed containers show once they are opened. It is not in `text`. */
  folded: string;
  buttons: { label: string; action_id: string; value: string }[];
}

/** What a client shows for a message, or Slack's refusal of it. Table cells are joined by " | ". */
export function renderSlack(message: {
  text?: string;
  blocks?: unknown;
}): RenderedBlocks | { error: string; why: string } {
  const parsed = blockList.safeParse(message.blocks ?? []);
  if (!parsed.success) return { error: "invalid_blocks", why: z.prettifyError(parsed.error) };
  const fallback = message.text ?? "";
  if (fallback.length > 4000) return { error: "msg_too_long", why: `${fallback.length} characters` };
  if (parsed.data.length === 0 && fallback.trim() === "") return { error: "no_text", why: "empty" };

  const pings = fallback.match(/<[@!][^>]*>/g) ?? [];
  const links: string[] = fallback.match(/https?:\/\/[^\s>|]+|\bwww\.\S+/g) ?? [];
  if (parsed.data.length === 0) {
    const shown = fallback.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
    return { text: shown.replaceAll(/^```$\n?/gm, ""), pings, links, folded: "", buttons: [] };
  }

  const richLines = (rich: z.infer<typeof richText>): string[] =>
    rich.elements.map(({ elements }) => {
      links.push(...elements.flatMap((element) => (element.type === "link" ? element.url : [])));
      return elements.map((element) => element.text).join("");
    });
  const lines = parsed.data.flatMap((each) => {
    if (each.type === "table")
      return each.rows.map((row) =>
        row.map((cell) => ("text" in cell ? cell.text : richLines(cell).join(""))).join(" | "),
      );
    if (each.type === "context") return each.elements.map((element) => element.text);
    return each.type === "rich_text" ? richLines(each) : [];
  });
  const folded = parsed.data
    .flatMap((each) => (each.type === "container" ? each.child_blocks.flatMap(richLines) : []))
    .join("\n");
  const buttons = parsed.data
    .flatMap((each) => (each.type === "actions" ? each.elements : []))
    .map(({ text: label, action_id, value }) => ({ label: label.text, action_id, value }));
  const shown = lines.join("\n");
  // The separators between cells are not Slack's.
  const { length } = shown.replaceAll(" | ", "") + folded;
  if (length > 12_000) return { error: "msg_blocks_too_long", why: `${length} characters` };
  return { text: shown, pings, links, folded, buttons };
}
