import type Anthropic from "@anthropic-ai/sdk";
import type { ClientOptions } from "@anthropic-ai/sdk";
import { MangoError } from "../base/errors.js";

/** Where Claude is reached. An absent credential is looked for in the cloud's usual places. */
export type Provider = { baseUrl?: string } & (
  | { name: "anthropic"; credential: { apiKey: string } | { authToken: string }; workspaceId?: string }
  | { name: "bedrock"; region?: string; apiKey?: string }
  | { name: "vertex"; region?: string; projectId?: string; accessToken?: string }
  | { name: "foundry"; resource?: string; apiKey?: string }
);

export interface Connection {
  messages: Pick<Anthropic["messages"], "stream">;
  /** For error messages: the credential in use, and the setting that says where requests go. */
  credential: string;
  address: string;
}

export function defaultModelOn({ name }: Provider): string {
  return name === "bedrock" ? "global.anthropic.claude-sonnet-5-6" : "claude-sonnet-5-6";
}

export async function connectTo(
  provider: Provider,
  common: Omit<ClientOptions, "apiKey">,
): Promise<Connection> {
  const options = { ...common, baseURL: provider.baseUrl };
  switch (provider.name) {
    case "anthropic": {
      const { Anthropic } = await import("@anthropic-ai/sdk");
      const { credential, workspaceId } = provider;
      const defaultHeaders = workspaceId ? { "anthropic-workspace-id": workspaceId } : {};
      return {
        messages: new Anthropic({ ...options, ...credential, defaultHeaders }).messages,
        credential: "apiKey" in credential ? "ANTHROPIC_API_KEY" : "ANTHROPIC_AUTH_TOKEN",
        address: "ANTHROPIC_BASE_URL",
      };
    }
    case "bedrock": {
      const { AnthropicBedrock } = await installed(import("@anthropic-ai/bedrock-sdk"), provider);
      const { apiKey, region: awsRegion } = provider;
      return {
        messages: new AnthropicBedrock({ ...options, awsRegion, apiKey: apiKey ?? null }).messages,
        credential: apiKey ? "AWS_BEARER_TOKEN_BEDROCK" : "the AWS credentials",
        address: "AWS_REGION",
      };
    }
    case "vertex": {
      const { AnthropicVertex } = await installed(import("@anthropic-ai/vertex-sdk"), provider);
      const { region, projectId, accessToken } = provider;
      // Without an `authClient`, the SDK searches for Google credentials even when it has a token.
      const authClient = accessToken && {
        getRequestHeaders: async () => new Headers({ authorization: `Bearer ${accessToken}` }),
      };
      return {
        messages: new AnthropicVertex({ ...options, region, projectId, authClient: authClient as never })
          .messages,
        credential: accessToken ? "ANTHROPIC_VERTEX_ACCESS_TOKEN" : "the Google credentials",
        address: "CLOUD_ML_REGION",
      };
    }
    case "foundry": {
      const { AnthropicFoundry } = await installed(import("@anthropic-ai/foundry-sdk"), provider);
      const { apiKey, baseUrl, resource } = provider;
      return {
        messages: new AnthropicFoundry({ ...options, apiKey, resource: baseUrl ? null : resource }).messages,
        credential: "ANTHROPIC_FOUNDRY_API_KEY",
        address: baseUrl ? "ANTHROPIC_FOUNDRY_BASE_URL" : "ANTHROPIC_FOUNDRY_RESOURCE",
      };
    }
  }
}

function installed<Module>(loading: Promise<Module>, { name }: Provider): Promise<Module> {
  return loading.catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new MangoError(
      `MANGO_PROVIDER=${name} needs a package that is not installed. Run: npm install @anthropic-ai/${name}-sdk`,
      { cause },
    );
  });
}
