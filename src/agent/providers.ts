import type Anthropic from "@anthropic-ai/sdk";
import { APIError } from "@anthropic-ai/sdk/error";
import { MangoError } from "../base/errors.js";
import type { Send } from "./request.js";

/** Where the model is reached. An absent credential is looked for in the cloud's usual places. */
export type Provider = { baseUrl?: string } & (
  | { name: "anthropic"; credential: { apiKey: string } | { authToken: string }; workspaceId?: string }
  | { name: "bedrock"; region?: string; apiKey?: string }
  | { name: "vertex"; region?: string; projectId?: string; accessToken?: string }
  | { name: "foundry"; resource?: string; apiKey?: string }
  | { name: "openai"; apiKey?: string }
);

export interface Connection {
  send: Send;
  /** For error messages: the credential in use, and the setting that says where requests go. */
  credential: string;
  address: string;
}

/** Bedrock and Chat Completions send nothing while a model thinks, so a silence may be this many times as long. */
const WHILE_THINKING = 4;
/** On Bedrock, Opus 4.6 and the models before it take only this version of the API. */
const FIRST_BEDROCK_VERSION = "bedrock-2023-05-31";
const OLDER_ON_BEDROCK = /claude-3|claude-[a-z]+-4(?:-[1-6]|-\d{8})(?!\d)/;

export function defaultModelOn({ name }: Provider): string {
  return name === "bedrock" ? "global.anthropic.claude-sonnet-5-6" : "claude-sonnet-5-6";
}

export async function connectTo(provider: Provider, stallMs: number): Promise<Connection> {
  const timeout = stallMs * (provider.name === "bedrock" || provider.name === "openai" ? WHILE_THINKING : 1);
  // No SDK retries a stream that breaks, so every retry is ours.
  const common = { baseURL: provider.baseUrl, maxRetries: 0, timeout, logLevel: "off" } as const;
  const options = { ...common, streamIdleTimeout: timeout };
  switch (provider.name) {
    case "anthropic": {
      const { credential, workspaceId } = provider;
      const defaultHeaders = workspaceId ? { "anthropic-workspace-id": workspaceId } : {};
      const open = async (): Promise<Send> => {
        const { Anthropic } = await import("@anthropic-ai/sdk");
        return through(new Anthropic({ ...options, ...credential, defaultHeaders }));
      };
      // The SDK takes a while to load, and is sure to be installed, so start-up does not wait for it.
      let opened: Promise<Send> | undefined;
      return {
        send: async (request, signal) => (await (opened ??= open()))(request, signal),
        credential: "apiKey" in credential ? "ANTHROPIC_API_KEY" : "ANTHROPIC_AUTH_TOKEN",
        address: "ANTHROPIC_BASE_URL",
      };
    }
    case "bedrock": {
      const { AnthropicBedrock } = await installed(import("@anthropic-ai/bedrock-sdk"), provider);
      const { apiKey, region: awsRegion } = provider;
      return {
        send: inEitherVersion(
          through(new AnthropicBedrock({ ...options, awsRegion, apiKey: apiKey ?? null })),
        ),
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
        send: through(
          new AnthropicVertex({ ...options, region, projectId, authClient: authClient as never }),
        ),
        credential: accessToken ? "ANTHROPIC_VERTEX_ACCESS_TOKEN" : "the Google credentials",
        address: "CLOUD_ML_REGION",
      };
    }
    case "foundry": {
      const { AnthropicFoundry } = await installed(import("@anthropic-ai/foundry-sdk"), provider);
      const { apiKey, baseUrl, resource } = provider;
      return {
        send: through(new AnthropicFoundry({ ...options, apiKey, resource: baseUrl ? null : resource })),
        credential: "ANTHROPIC_FOUNDRY_API_KEY",
        address: baseUrl ? "ANTHROPIC_FOUNDRY_BASE_URL" : "ANTHROPIC_FOUNDRY_RESOURCE",
      };
    }
    case "openai": {
      const { chatCompletions } = await installed(import("./chat-completions.js"), provider);
      // A local server needs no key, but the SDK does.
      const send = chatCompletions({ ...common, apiKey: provider.apiKey ?? "none" });
      return { send, credential: "OPENAI_API_KEY", address: "OPENAI_BASE_URL" };
    }
  }
}

function through({ messages }: { messages: Pick<Anthropic["messages"], "stream"> }): Send {
  return (request, signal) => messages.stream(request, { signal }).finalMessage();
}

/** The name of a team's own inference profile hides its model, so Bedrock's refusal can also say that it is an older one. */
function inEitherVersion(send: Send): Send {
  let isOlder = false;
  const version = { anthropic_version: FIRST_BEDROCK_VERSION };
  const sendAsOlder: Send = (request, signal) => send({ ...request, ...version }, signal);
  return async (request, signal) => {
    if (isOlder || OLDER_ON_BEDROCK.test(request.model)) return sendAsOlder(request, signal);
    return send(request, signal).catch(async (error: unknown) => {
      if (!(error instanceof APIError && error.status === 400 && /version/i.test(error.message))) throw error;
      const reply = await sendAsOlder(request, signal);
      isOlder = true;
      return reply;
    });
  };
}

function installed<Module>(loading: Promise<Module>, { name }: Provider): Promise<Module> {
  return loading.catch((cause: NodeJS.ErrnoException) => {
    if (cause.code !== "ERR_MODULE_NOT_FOUND") throw cause;
    const needed = name === "openai" ? "openai@6" : `@anthropic-ai/${name}-sdk`;
    throw new MangoError(
      `MANGO_PROVIDER=${name} needs a package that is not installed. Run: npm install ${needed}`,
      { cause },
    );
  });
}
