import type { Db } from "mongodb";
import type { Logger } from "pino";
import type { Model } from "../agent/model.js";
import type { Memory } from "../memory/memory.js";
import type { Recall } from "../memory/recall.js";
import type { Database } from "../mongo/database.js";
import type { ToolRegistry } from "../tools/registry.js";
import type { Access } from "./access/access.js";
import type { Quotas } from "./access/quotas.js";
import type { Policy } from "./access/policy.js";
import type { Schedules } from "./schedules/schedules.js";
import type { Turns } from "./turns/turns.js";

/** Everything that answers a question, whichever way it arrives. */
export interface Core {
  database: Database;
  state: Db;
  memory: Memory;
  turns: Turns;
  quotas: Quotas;
  schedules: Schedules;
  /** What the model may call. */
  tools: ToolRegistry;
  /** The built-in MongoDB tools, for commands: a team's tool may have taken their place in `tools`. */
  mongoTools: ToolRegistry;
  /** Absent without a key. */
  model: Model | undefined;
  access: Access;
  timeZone: string;
  chartFont: string | undefined;
  logger: Logger;
}

export function recallFor({ memory, database }: Core, { scope, hide }: Policy): Promise<Recall> {
  return memory.recall(scope, (input) => database.permits(input, hide));
}
