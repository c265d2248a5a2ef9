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
} from "discord.js";
import { MangoError } from "../../src/base/errors.js";
import { COMMANDS } from "../../src/chat/commands/list.js";
import type { Inbox, Interaction } from "../../src/chat/port/platform.js";
import { failure } from "../../src/chat/port/reply.js";
import { acknowledgingLast } from "../shared/clicks.js";
import { actionOf } from "../shared/draw-buttons.js";
import { typedText } from "../shared/typed-text.js";
import { explained, isRefusal } from "./api.js";
import type { Directory } from "./directory.js";
import { drawPages } from "./draw.js";
import { menuOf } from "./menu.js";
import { bodyOf } from "./publisher.js";

type Use = APIChatInputApplicationCommandInteraction | APIApplicationCommandAutocompleteInteraction;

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
  const interaction = await interactionOf(use, directory, responderFor(use, rest));
  if (interaction)
    await inbox.command({ ...interaction, text: typedText(wordsOf(use).join(" "), () => false) });
}

async function answerClick(
  use: APIMessageComponentInteraction,
  rest: REST,
  directory: Directory,
  inbox: Inbox,
): Promise<void> {
  const action = actionOf(use.data.custom_id);
  if (!action) return;
  const respond = responderFor(use, rest);
  const defer = (): Promise<boolean> =>
    acknowledge(use, rest, { type: InteractionResponseType.DeferredMessageUpdate });
  await acknowledgingLast(defer, async (acknowledged) => {
    const interaction = await interactionOf(use, directory, async (reply) => {
      // Discord takes a response only after the acknowledgement.
      if (await acknowledged()) await respond(reply);
    });
    return interaction !== undefined && inbox.click({ ...interaction, id: use.id, action });
  });
}

/** Undefined if it cannot be served, in which case the person has been told why. */
async function interactionOf(
  use: APIInteraction,
  directory: Directory,
  respond: Interaction["respond"],
): Promise<Interaction | undefined> {
  try {
    if (!directory.allows(use.guild_id))
      throw new MangoError("Mango is not set up to answer in this server.");
    const { channel, user } = await originOf(use, directory);
    return { channel, user, respond };
  } catch (error) {
    await respond(failure(explained(error, "to describe the channel").message));
    return undefined;
  }
}

function responderFor({ type, application_id, token }: APIInteraction, rest: REST): Interaction["respond"] {
  // A command's first page replaces its placeholder. For a click, that would replace the message with the button.
  let hasPlaceholder = type === InteractionType.ApplicationCommand;
  return async (reply) => {
    for (const page of drawPages(reply, "command")) {
      const flags = MessageFlags.SuppressEmbeds | MessageFlags.Ephemeral;
      await (hasPlaceholder
        ? rest.patch(Routes.webhookMessage(application_id, token), { body: bodyOf(page), auth: false })
        : rest.post(Routes.webhook(application_id, token), {
            body: { ...bodyOf(page), flags },
            auth: false,
          }));
      hasPlaceholder = false;
    }
  };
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
  { id, token }: APIInteraction,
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
