import { buildMongoTools, ToolRegistry } from "mango-bot";
import type { Figure } from "../support/figures.js";
import { overDriver } from "../support/overhead.js";
import type { Rig } from "../support/rig.js";

/** What `run_mql` adds to a query. */
export function queries(rig: Rig): Promise<Figure[]> {
  const tools = new ToolRegistry().addMany(buildMongoTools(rig.shop));
  return overDriver(rig, async (request) => {
    const result = await tools.execute("run_mql", request);
    if (!result.success) throw new Error(result.error);
    return result.asText();
  });
}
