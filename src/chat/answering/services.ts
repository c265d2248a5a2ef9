import type { Logger } from "pino";
import type { Model } from "../../agent/model.js";
import type { Memory } from "../../memory/memory.js";
import type { Recall } from "../../memory/recall.js";
import type { Database } from "../../mongo/database.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Access } from "../access/access.js";
import type { Policy } from "../access/policy.js";
import type { Quotas } from "../access/quotas.js";
import { type MemoryServices, memoryUnder } from "../teaching/services.js";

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

export function recallFor(services: MemoryServices, policy: Policy): Promise<Recall> {
  return memoryUnder(services, policy).then(({ recall }) => recall);
}
