import {
  type APIApplicationCommandOption,
  type APIApplicationCommandSubcommandOption,
  ApplicationCommandOptionType as OptionType,
} from "discord.js";
import type { CommandSpec } from "../../src/chat/commands/call.js";

/** Discord refuses the whole of `/mango` if it has more entries. A group counts as one, and holds as many again. */
const MAX_ENTRIES = 25;
const MORE = "more";

/** The entries of `/mango`. Commands that find no room, which are the last of the list, go under `/mango more`. */
export function menuOf(commands: readonly CommandSpec[]): APIApplicationCommandOption[] {
  const entries = commands.map(subcommandOf);
  if (entries.length <= MAX_ENTRIES) return entries;
  const options = entries.splice(MAX_ENTRIES - 1);
  return [
    ...entries,
    { type: OptionType.SubcommandGroup, name: MORE, description: "More commands", options },
  ];
}

/** What is typed after `/mango` to reach a command. */
export function pathTo(name: string, commands: readonly CommandSpec[]): string {
  return menuOf(commands).some((entry) => entry.name === name) ? name : `${MORE} ${name}`;
}

function subcommandOf(spec: CommandSpec): APIApplicationCommandSubcommandOption {
  return {
    type: OptionType.Subcommand,
    name: spec.name,
    description: spec.description,
    options: spec.arguments.map(({ name, description, required, collection }) => ({
      type: OptionType.String,
      name,
      description,
      required,
      ...(collection && { autocomplete: true }),
    })),
  };
}
