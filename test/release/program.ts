// A program written against e7f47f7. It must keep compiling and running, so never adapt it to a change.
import {
  buildMongoTools,
  createMango,
  MangoError,
  openMemory,
  tool,
  ToolExecutionError,
  ToolRegistry,
  ToolResult,
  WebFetch,
  webFetch,
  WebSearch,
  webSearch,
} from "mango-bot";
import type {
  Answer,
  AskOptions,
  Attachment,
  Hide,
  Mango,
  MangoOptions,
  Memory,
  MongoToolOptions,
  QueryResult,
  Reply,
  ReplyTable,
  Tool,
  ToolContext,
} from "mango-bot";
import type { Db } from "mongodb";
import { z } from "zod";

const hide: Hide = { collections: ["payroll"], fields: ["orders.total"], secrets: true };

const weather: Tool = tool({
  name: "get_weather",
  description: "The weather.",
  input: z.strictObject({ city: z.string() }),
  handler: ({ city }, { turn }: ToolContext) => {
    if (!turn) throw new ToolExecutionError("It needs a turn.");
    return `${city}: 19°C`;
  },
});

export async function askAgent(options: MangoOptions, question: string) {
  const mango: Mango = await createMango({ ...options, hide, tools: [weather], timeZone: "Europe/Berlin" });
  const progress: Reply[] = [];
  const how: AskOptions = { thread: "one", onProgress: (reply) => progress.push(reply) };
  const { status, text, tables, charts, thread }: Answer = await mango.ask(question, how);
  await mango.close();
  const { columns, rows, numeric, notes, query, rowCount, truncated } = tables[0] as ReplyTable;
  const files = charts.map(({ kind }: Attachment) => kind);
  return {
    status,
    text,
    thread,
    columns,
    rows,
    numeric,
    notes,
    query,
    rowCount,
    truncated,
    files,
    hadProgress: progress.length > 0,
  };
}

export async function useTools(db: Db, state: Db) {
  const memory: Memory = await openMemory(state);
  const note = await memory.remember("Lunch is at noon.");
  const options: MongoToolOptions = { memory, hide, timeZone: "UTC", queryTimeoutMs: 10_000 };
  const tools = new ToolRegistry().addMany(buildMongoTools(db, options)).register(weather);
  const data = async (name: string, input: object) => (await tools.execute(name, input)).data;
  const counted: ToolResult<QueryResult> = await tools.execute("run_mql", {
    operation: "count",
    collection: "orders",
    filter: { status: "Open" },
  });
  const warnings: string[] | undefined = counted.data?.warnings;
  return {
    note: note.text,
    counted: { rows: counted.data?.rows, warnings },
    listed: await data("list_collections", {}),
    searched: await data("search_collections", { pattern: "ord*" }),
    described: await data("describe_collection", { collection: "orders" }),
    stats: await data("collection_stats", { collection: "orders" }),
    inspected: await data("inspect_field", { collection: "orders", field: "status", top_k: 1 }),
    examples: await data("search_saved_correct_tool_uses", { question: "How many?", limit: 1 }),
    proposed: await data("save_text_memory", { content: "Tea is at four." }),
    refused: (await tools.execute("get_weather", { city: "Oslo" })).error,
    others: [MangoError, ToolResult, WebFetch, WebSearch]
      .map(({ name }) => name)
      .concat(webFetch.name, webSearch.name),
  };
}
