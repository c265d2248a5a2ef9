import { z } from "zod";

/** The request bodies that this server knows, with Discord's limits. */
const content = z.string().max(2000);
const allowed_mentions = z.strictObject({ parse: z.array(z.string()), replied_user: z.boolean() }).optional();
const name = z.string().regex(/^[-_a-z\d]{1,32}$/);
const description = z.string().min(1).max(100);
const choiceText = z.string().min(1).max(100);

const button = z.strictObject({
  type: z.literal(2),
  style: z.literal([1, 2, 3, 4]),
  label: z.string().min(1).max(80),
  custom_id: z.string().min(1).max(100),
});
const components = z
  .array(z.strictObject({ type: z.literal(1), components: z.array(button).min(1).max(5) }))
  .max(5)
  .optional();

export function buttonsIn(rows: z.output<typeof components> = []) {
  const buttons = rows
    .flatMap((row) => row.components)
    .map(({ label, custom_id }) => ({ label, value: custom_id }));
  if (new Set(buttons.map(({ value }) => value)).size < buttons.length)
    throw new Refusal(50035, "a custom_id is repeated");
  return buttons;
}

export const messageEdit = z.strictObject({
  content,
  components,
  allowed_mentions,
  flags: z.literal(4).optional(),
});

export const newMessage = messageEdit.extend({
  content: content.default(""),
  nonce: z.string().max(25).optional(),
  enforce_nonce: z.boolean().optional(),
  message_reference: z
    .strictObject({ message_id: z.string(), fail_if_not_exists: z.boolean().default(true) })
    .optional(),
});

export const followUp = messageEdit.extend({ flags: z.literal([4, 64, 68]).optional() });

export const newThread = z.strictObject({
  name: z.string().trim().min(1).max(100),
  auto_archive_duration: z.literal([60, 1440, 4320, 10_080]).optional(),
});

export const callback = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal(5), data: z.strictObject({ flags: z.literal(64) }).optional() }),
  z.strictObject({ type: z.literal(6) }),
  z.strictObject({
    type: z.literal(8),
    data: z.strictObject({
      choices: z.array(z.strictObject({ name: choiceText, value: choiceText })).max(25),
    }),
  }),
]);

const argument = z.strictObject({
  type: z.literal(3),
  name,
  description,
  required: z.boolean().default(false),
  autocomplete: z.boolean().default(false),
});

const subcommand = z.strictObject({
  type: z.literal(1),
  name,
  description,
  options: z
    .array(argument)
    .max(25)
    .refine(
      (options) =>
        options.every(({ required }, index) => !required || options[index - 1]?.required !== false),
      "required options must come first",
    ),
});

const group = z.strictObject({ type: z.literal(2), name, description, options: z.array(subcommand).max(25) });

export const slashCommand = z.strictObject({
  name,
  description,
  contexts: z.array(z.literal([0, 1, 2])).optional(),
  integration_types: z.array(z.literal([0, 1])).optional(),
  options: z.array(z.discriminatedUnion("type", [subcommand, group])).max(25),
});

const REFUSALS = {
  0: [401, "401: Unauthorized"],
  10003: [404, "Unknown Channel"],
  10004: [404, "Unknown Guild"],
  10007: [404, "Unknown Member"],
  10008: [404, "Unknown Message"],
  10015: [404, "Unknown Webhook"],
  10062: [404, "Unknown interaction"],
  40004: [403, "Send messages has been temporarily disabled"],
  40005: [413, "Request entity too large"],
  40060: [400, "Interaction has already been acknowledged."],
  50001: [403, "Missing Access"],
  50005: [403, "Cannot edit a message authored by another user"],
  50006: [400, "Cannot send an empty message"],
  50008: [400, "Cannot send messages in a non-text channel"],
  50013: [403, "Missing Permissions"],
  50024: [400, "Cannot execute action on this channel type"],
  50035: [400, "Invalid Form Body"],
  50083: [400, "Thread is archived"],
  50278: [403, "Cannot send messages to this user due to having no mutual guilds"],
  160002: [403, "Cannot reply without permission to read message history"],
  160004: [400, "A thread has already been created for this message"],
  200000: [400, "Message was blocked by automatic moderation"],
  240000: [400, "Message blocked by harmful links filter"],
} as const;

export class Refusal extends Error {
  /** `violation` says what was malformed, if the request is to blame. */
  constructor(
    readonly code: keyof typeof REFUSALS,
    readonly violation?: string,
  ) {
    super(REFUSALS[code][1]);
  }

  get answer() {
    return { status: REFUSALS[this.code][0], body: { code: this.code, message: this.message } };
  }
}

export function parsed<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const result = schema.safeParse(body);
  if (!result.success) throw new Refusal(50035, z.prettifyError(result.error));
  return result.data;
}
