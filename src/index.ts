export type { Attachment, Reply, ReplyTable } from "./chat/port/reply.js";
export { MangoError } from "./base/errors.js";
export {
  type Answer,
  type AskOptions,
  buildMongoTools,
  createMango,
  type Mango,
  type MangoOptions,
  type MongoToolOptions,
} from "./library.js";
export { type Memory, openMemory } from "./memory/memory.js";
export type { QueryResult } from "./mongo/language/query.js";
export type { Hide, ToolContext } from "./tools/context.js";
export { ToolRegistry } from "./tools/registry.js";
export { ToolResult } from "./tools/result.js";
export { ToolExecutionError } from "./base/tool-error.js";
export { type Tool, tool } from "./tools/tool.js";
export { WebFetch, webFetch } from "./web/fetch.js";
export { WebSearch, webSearch } from "./web/search.js";
