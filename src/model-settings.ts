import type { ModelSettings } from "./agent/model.js";
import type { Provider } from "./agent/providers.js";
import type { Settings } from "./settings.js";

/** Undefined when there is no key, and so no model. */
export function modelSettingsOf(settings: Settings): ModelSettings | undefined {
  const provider = providerOf(settings);
  return provider && { provider, name: settings.MANGO_MODEL };
}

function providerOf(settings: Settings): Provider | undefined {
  const name = settings.MANGO_PROVIDER;
  switch (name) {
    case "anthropic": {
      const { ANTHROPIC_API_KEY: apiKey, ANTHROPIC_AUTH_TOKEN: authToken } = settings;
      const credential = apiKey ? { apiKey } : authToken && { authToken };
      if (!credential) return undefined;
      return {
        name,
        baseUrl: settings.ANTHROPIC_BASE_URL,
        credential,
        workspaceId: settings.ANTHROPIC_WORKSPACE_ID,
      };
    }
    case "bedrock":
      return {
        name,
        baseUrl: settings.ANTHROPIC_BEDROCK_BASE_URL,
        region: settings.AWS_REGION,
        apiKey: settings.AWS_BEARER_TOKEN_BEDROCK,
      };
    case "vertex":
      return {
        name,
        baseUrl: settings.ANTHROPIC_VERTEX_BASE_URL,
        region: settings.CLOUD_ML_REGION,
        projectId: settings.ANTHROPIC_VERTEX_PROJECT_ID,
        accessToken: settings.ANTHROPIC_VERTEX_ACCESS_TOKEN,
      };
    case "foundry":
      return {
        name,
        baseUrl: settings.ANTHROPIC_FOUNDRY_BASE_URL,
        resource: settings.ANTHROPIC_FOUNDRY_RESOURCE,
        apiKey: settings.ANTHROPIC_FOUNDRY_API_KEY,
      };
    case "openai":
      return { name, baseUrl: settings.OPENAI_BASE_URL, apiKey: settings.OPENAI_API_KEY };
  }
}
