import type { DefinitionsFault } from "../../definitions/live/live-definitions.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { ChartServices } from "../answering/files.js";
import type { ScheduleServices } from "../schedules/services.js";

export interface CommandServices extends ScheduleServices, ChartServices {
  /** The built-in MongoDB tools: a team's tool may have taken their place in `tools`. */
  mongoTools: ToolRegistry;
  live: { readonly fault: DefinitionsFault | undefined };
}
