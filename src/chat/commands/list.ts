import { access } from "./access.js";
import type { CommandSpec } from "./call.js";
import { DATA_COMMANDS } from "./data.js";
import { DEFINITION_COMMANDS } from "./definitions.js";
import { help } from "./help.js";
import { MEMORY_COMMANDS } from "./memory.js";
import { SCHEDULE_COMMANDS } from "./schedules.js";
import { SCORECARD_COMMAND } from "./scorecard.js";
import { usage } from "./usage.js";

/** A new command goes last: on Discord, those that find no room in the menu go under `/mango more`. */
export const COMMANDS: CommandSpec[] = [
  { name: "help", description: "What Mango can do", arguments: [], run: (caller) => help(caller, COMMANDS) },
  ...DATA_COMMANDS,
  ...DEFINITION_COMMANDS,
  ...MEMORY_COMMANDS,
  ...SCHEDULE_COMMANDS,
  { name: "usage", description: "Questions, tokens and votes", arguments: [], run: usage },
  { name: "access", description: "What you may see here", arguments: [], run: access },
  SCORECARD_COMMAND,
];
