import { expect, it } from "vitest";
import { menuOf, pathTo } from "../../adapters/discord/menu.js";
import { COMMANDS } from "../../src/chat/commands/list.js";
import { slashCommand } from "../support/discord-requests.js";

const RELEASED =
  `help stats collections describe metrics definitions remember memory forget why keep adopt review
  schedule watch schedules unschedule pause resume run reschedule confirm usage`.split(/\s+/);
const further = Array.from({ length: 20 }, (_, n) => ({ ...COMMANDS[0], name: `further${n}` }));

it.each([25, 26, 40])("fits %i commands into Discord's menu, and moves none that was released", (count) => {
  const commands = [...COMMANDS, ...further].slice(0, count);
  const { options } = slashCommand.parse({ name: "mango", description: "x", options: menuOf(commands) });
  const offered = options.flatMap((entry) =>
    entry.type === 2 ? entry.options.map(({ name }) => `${entry.name} ${name}`) : entry.name,
  );

  expect(offered).toEqual(commands.map(({ name }) => pathTo(name, commands)));
  expect(offered).toEqual(expect.arrayContaining(RELEASED));
  expect(offered.filter((path) => path.startsWith("more "))).toHaveLength(count > 25 ? count - 24 : 0);
});
