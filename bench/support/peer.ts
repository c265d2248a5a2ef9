import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import type { Document } from "mongodb";
import type { Rig } from "./rig.js";

const NAME = "mongodb-mcp-server";
export const PEER = `${NAME}@2.1.1`;

export interface Peer {
  /** Its instructions and tool definitions, in the form of a Messages API request. */
  opening(): Promise<{ system: Document[]; tools: Document[] }>;
  /** Calls a tool on the shop's orders, and gives the text that a model would get. */
  call(tool: string, input: Document): Promise<string>;
}

export async function installPeer(folder: string): Promise<void> {
  // Among its optional packages is one that connects to the machine's Docker when it starts.
  const flags = ["--omit=optional", "--ignore-scripts", "--no-audit", "--no-fund"];
  await promisify(execFile)("npm", ["install", "--prefix", folder, ...flags, PEER], { cwd: folder });
}

/** Starts the installed server on the rig's mongod, and speaks MCP to it over its standard streams. */
export async function startPeer(rig: Rig, folder: string): Promise<Peer> {
  const child = spawn(process.execPath, [join(folder, "node_modules", NAME, "dist/esm/index.js")], {
    cwd: folder,
    stdio: ["pipe", "pipe", "inherit"],
    env: {
      HOME: folder,
      MDB_MCP_CONNECTION_STRING: rig.mongod.uri,
      MDB_MCP_READ_ONLY: "true",
      MDB_MCP_TELEMETRY: "disabled",
      MDB_MCP_LOGGERS: "mcp",
      MDB_MCP_MCP_CLIENT_LOG_LEVEL: "error",
      MDB_MCP_API_BASE_URL: rig.model.url,
      MDB_MCP_ASSISTANT_BASE_URL: rig.model.url,
    },
  });
  const exited = once(child, "close");
  rig.atEnd(() => child.kill() && exited);

  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const send = (message: object): unknown =>
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let id = 0;
  async function request(method: string, params: object): Promise<Document> {
    send({ id: ++id, method, params });
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = JSON.parse(line.value) as Document;
      if (message.id !== id) continue;
      if (message.error || message.result.isError)
        throw new Error(`${PEER} refused ${method}: ${line.value}`);
      return message.result;
    }
    throw new Error(`${PEER} ended before it answered ${method}.`);
  }

  const clientInfo = { name: "mango-bench", version: "1" };
  const { instructions } = await request("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo,
  });
  send({ method: "notifications/initialized" });
  return {
    async opening() {
      const { tools } = await request("tools/list", {});
      return {
        system: [{ type: "text", text: instructions }],
        tools: (tools as Document[]).map(({ name, description, inputSchema }) => ({
          name,
          description,
          input_schema: inputSchema,
        })),
      };
    },
    async call(name, input) {
      const place = { connectionId: "preconfigured", database: rig.shop.databaseName, collection: "orders" };
      const { content } = await request("tools/call", { name, arguments: { ...place, ...input } });
      return (content as Document[]).map(({ text }) => text).join("\n");
    },
  };
}
