import {
  type APIApplicationCommandAutocompleteInteraction,
  type APIChatInputApplicationCommandInteraction,
  type APIInteraction,
  type APIInteractionResponse,
  type APIMessageComponentInteraction,
  ApplicationCommandOptionType as OptionType,
  ApplicationCommandType,
  ApplicationIntegrationType,
  InteractionContextType,
  InteractionResponseType,
  InteractionType,
  MessageFlags,
  type REST,
  RESTJSONErrorCodes as Code,
  type RESTPostAPIChatInputApplicationCommandsJSONBody,
  Routes,
  SnowflakeUtil,
} from "discord.js";
import { MangoError } from "../../src/base/errors.js";
import { COMMANDS } from "../../src/chat/commands/list.js";
import type { Click, Inbox } from "../../src/chat/port/platform.js";
import { type Attachment, failure, type Reply } from "../../src/chat/port/reply.js";
import { actionOf } from "../shared/draw-buttons.js";
import { typedText } from "../shared/typed-text.js";
import { explained, isRefusal } from "./api.js";
import type { Directory } from "./directory.js";
import { drawPages, type Page } from "./draw.js";
import { menuOf } from "./menu.js";
import { bodyOf } from "./publisher.js";

type Use = APIChatInputApplicationCommandInteraction | APIApplicationCommandAutocompleteInteraction;

const CLICK_TAKEN = { type: InteractionResponseType.DeferredMessageUpdate } as const;
const MAX_CHOICES = 25;
const MAX_CHOICE_LENGTH = 100;

/** Global, since only a global command works in DMs. Posting replaces this command and no other. */
export async function registerCommand(rest: REST, applicationId: string): Promise<void> {
  const body: RESTPostAPIChatInputApplicationCommandsJSONBody = {
    name: "mango",
    description: "Collections, memory and schedules",
    contexts: [InteractionContextType.Guild, InteractionContextType.BotDM],
    integration_types: [ApplicationIntegrationType.GuildInstall],
    options: menuOf(COMMANDS),
  };
  await rest.post(Routes.applicationCommands(applicationId), { body });
}

export async function answerInteraction(
  use: APIInteraction,
  rest: REST,
  directory: Directory,
  inbox: Inbox,
): Promise<void> {
  if (use.type === InteractionType.MessageComponent) return answerClick(use, rest, directory, inbox);
  if (!isMango(use)) return;
  if (use.type === InteractionType.ApplicationCommandAutocomplete) {
    const choices = (await suggestions(use, directory, inbox)).map((name) => ({ name, value: name }));
    const type = InteractionResponseType.ApplicationCommandAutocompleteResult;
    await acknowledge(use, rest, { type, data: { choices } });
    return;
  }

  const type = InteractionResponseType.DeferredChannelMessageWithSource;
  if (!(await acknowledge(use, rest, { type, data: { flags: MessageFlags.Ephemeral } }))) return;
  // A command's first page replaces its placeholder.
  let hasPlaceholder = true;
  const respond = async (reply: Reply, attachments: Attachment[] = []): Promise<void> => {
    const files = attachments.map(({ name, content }) => ({ name, data: content }));
    for (const page of drawPages(reply, "command")) {
      const route = Routes.webhookMessage(use.application_id, use.token);
      await (hasPlaceholder
        ? rest.patch(route, { body: bodyOf(page), files, auth: false })
        : followUp(use, rest, page));
      hasPlaceholder = false;
    }
  };
  const origin = await servedOrigin(use, directory, respond);
  if (origin)
    await inbox.command({ ...origin, respond, text: typedText(wordsOf(use).join(" "), () => false) });
}

export async function respondToClick(address: Click["address"], rest: REST, reply: Reply): Promise<void> {
  const { id = "", application_id = "", token = "" } = address;
  // Discord takes a response only after the acknowledgement, which another replica may not have sent yet.
  await acknowledge({ id, token }, rest, CLICK_TAKEN);
  for (const page of drawPages(reply, "command")) await followUp({ application_id, token }, rest, page);
}

async function answerClick(
  use: APIMessageComponentInteraction,
  rest: REST,
  directory: Directory,
  inbox: Inbox,
): Promise<void> {
  const action = actionOf(use.data.custom_id);
  if (!action) return;
  const { id, application_id, token } = use;
  const address = { id, application_id, token };
  const origin = await servedOrigin(use, directory, (reply) => respondToClick(address, rest, reply));
  if (!origin) return;
  await inbox.click({ ...origin, id, action, address, sentAt: SnowflakeUtil.timestampFrom(id) });
  await acknowledge(use, rest, CLICK_TAKEN);
}

/** Undefined if it cannot be served, in which case the person has been told why. */
async function servedOrigin(
  use: APIInteraction,
  directory: Directory,
  respond: (reply: Reply) => Promise<void>,
): Promise<Pick<Click, "channel" | "user"> | undefined> {
  try {
    if (!directory.allows(use.guild_id))
      throw new MangoError("Mango is not set up to answer in this server.");
    const { channel, user } = await originOf(use, directory);
    return { channel, user };
  } catch (error) {
    await respond(failure(explained(error, "to describe the channel").message));
    return undefined;
  }
}

function followUp(
  { application_id, token }: Pick<APIInteraction, "application_id" | "token">,
  rest: REST,
  page: Page,
): Promise<unknown> {
  const flags = MessageFlags.SuppressEmbeds | MessageFlags.Ephemeral;
  return rest.post(Routes.webhook(application_id, token), { body: { ...bodyOf(page), flags }, auth: false });
}

function isMango(use: APIInteraction): use is Use {
  return (
    (use.type === InteractionType.ApplicationCommand ||
      use.type === InteractionType.ApplicationCommandAutocomplete) &&
    use.data.type === ApplicationCommandType.ChatInput &&
    use.data.name === "mango"
  );
}

/** Every replica may be given the interaction, and Discord takes only the first acknowledgement. */
async function acknowledge(
  { id, token }: Pick<APIInteraction, "id" | "token">,
  rest: REST,
  body: APIInteractionResponse,
): Promise<boolean> {
  try {
    await rest.post(Routes.interactionCallback(id, token), { body, auth: false });
    return true;
  } catch (error) {
    if (isRefusal(error, Code.InteractionHasAlreadyBeenAcknowledged, Code.UnknownInteraction)) return false;
    throw error;
  }
}

async function suggestions(use: Use, directory: Directory, inbox: Inbox): Promise<string[]> {
  if (!directory.allows(use.guild_id)) return [];
  const { channel, user } = await originOf(use, directory);
  const [, typed = ""] = wordsOf(use);
  const names = await inbox.suggestCollections(channel, user, typed);
  return names.filter((name) => name.length <= MAX_CHOICE_LENGTH).slice(0, MAX_CHOICES);
}

function originOf(use: APIInteraction, directory: Directory): ReturnType<Directory["origin"]> {
  return directory.origin((use.member?.user ?? use.user)?.id ?? "", use.channel?.id ?? "", use.guild_id);
}

/** The subcommand and its values, in their declared order: people may fill them in in any. */
function wordsOf({ data }: Use): string[] {
  const [entry] = data.options ?? [];
  const subcommand = entry?.type === OptionType.SubcommandGroup ? entry.options[0] : entry;
  if (subcommand?.type !== OptionType.Subcommand) return [];
  const values = new Map(subcommand.options?.map(({ name, value }) => [name, String(value)]));
  const declared = COMMANDS.find(({ name }) => name === subcommand.name)?.arguments ?? [];
  return [subcommand.name, ...declared.flatMap(({ name }) => values.get(name) ?? [])];
}
