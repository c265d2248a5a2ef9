import { Inspector } from "../../memory/inspector.js";
import type { Memory } from "../../memory/memory.js";
import type { Recall } from "../../memory/recall.js";
import type { Database } from "../../mongo/database.js";
import type { ToolContext } from "../../tools/context.js";
import type { ToolRegistry } from "../../tools/registry.js";
import type { Access } from "../access/access.js";
import type { Policy } from "../access/policy.js";
import type { Turns } from "../turns/turns.js";

export interface MemoryServices {
  memory: Memory;
  database: Database;
  tools: ToolRegistry;
}

export interface TeachingServices extends MemoryServices {
  turns: Turns;
  access: Access;
}

/** Memory and the data, as one asker may know them. */
export interface Known {
  recall: Recall;
  inspector: Inspector;
}

export async function memoryUnder(
  { memory, database, tools }: MemoryServices,
  { scope, hide }: Policy,
  context?: ToolContext,
): Promise<Known> {
  const inspector = new Inspector(database, tools, hide, context);
  return { recall: await memory.recall(scope, inspector), inspector };
}
