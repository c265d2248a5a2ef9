import type { Logger } from "pino";
import type { Model } from "../../agent/model.js";
import type { Memory } from "../../memory/memory.js";
import type { Database } from "../../mongo/database.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Access } from "../access/access.js";
import type { Quotas } from "../access/quotas.js";

export interface AnsweringServices {
  database: Database;
  memory: Memory;
  quotas: Quotas;
  /** What the model may call. */
  tools: ToolRegistry;
  /** Absent without a key. */
  model: Model | undefined;
  access: Access;
  timeZone: string;
  logger: Logger;
}
