import { parseDefinitions } from "../../src/definitions/parse.js";
import { metricTools } from "../../src/metrics/tools.js";
import { Database } from "../../src/mongo/database.js";
import { mongoTools } from "../../src/mongo/tools/tools.js";
import { ToolRegistry } from "../../src/tools/registry.js";

/** The data tools over a database. `definitions` is YAML, or an object of the same shape. */
export function metricsOn(db, definitions, { now = new Date(), limits, ...options } = {}) {
  const text = typeof definitions === "string" ? definitions : JSON.stringify(definitions);
  const database = new Database(db, { ...options, definitions: parseDefinitions(text) });
  const tools = new ToolRegistry({ logger: { error: ({ err }) => console.error(err) } }).addMany([
    ...mongoTools(database),
    ...metricTools(database, limits),
  ]);
  const call = (tool, input, hide = {}) => tools.execute(tool, input, { turn: { id: "test", now, hide } });
  const dataOf = async (tool, input, hide) => {
    const { data, error } = await call(tool, input, hide);
    if (error) throw new Error(error);
    return data;
  };
  return {
    database,
    mongoTools: tools,
    call,
    query: (input, hide) => dataOf("query_metrics", input, hide),
    rowsOf: async (input, hide) => (await dataOf("query_metrics", input, hide)).rows,
    errorOf: async (input, hide) => (await call("query_metrics", input, hide)).error,
    explain: (input, hide) => dataOf("explain_change", input, hide),
  };
}
