import { type ListToolsResult, McpServer } from "@modelcontextprotocol/server";
import { type Policy, turnContext } from "../../src/chat/access/policy.js";
import type { ToolRegistry } from "../../src/tools/registry.js";

const READ_ONLY = { readOnlyHint: true, destructiveHint: false, openWorldHint: false };

export interface Offer {
  /** Under the definitions of the moment. */
  tools(this: void): Promise<ToolRegistry>;
  policy: Policy;
  instructions: string;
  version: string;
}

export function mcpServer({ tools, policy, instructions, version }: Offer): McpServer {
  const mcp = new McpServer({ name: "mango", version }, { instructions });
  // `registerTool` would check the input itself, and refuse forms that the registry accepts.
  const { server } = mcp;
  server.registerCapabilities({ tools: {} });
  server.setRequestHandler("tools/list", async () => ({
    tools: (await tools()).getDefinitions().map(({ name, description, input_schema: inputSchema }) => ({
      name,
      description,
      inputSchema,
      annotations: READ_ONLY,
    })) as ListToolsResult["tools"],
  }));
  server.setRequestHandler("tools/call", async ({ params }, { mcpReq: { signal } }) => {
    const result = await (
      await tools()
    ).execute(params.name, params.arguments, { signal, turn: turnContext(policy) });
    return { content: [{ type: "text", text: result.asText() }], isError: !result.success };
  });
  return mcp;
}
