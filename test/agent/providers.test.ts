import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { checkModel } from "../../bin/doctor/services.js";
import { runAgent } from "../../src/agent/loop.js";
import { openModel } from "../../src/agent/model.js";
import { readConfig } from "../../src/config.js";
import { modelSettingsOf } from "../../src/model-settings.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { tool } from "../../src/tools/tool.js";
import { calls, fails, says, startModel } from "../support/model.js";

/** Each has a loopback address and a stub credential, so that no SDK looks for a real one. */
const PROVIDERS = [
  { name: "anthropic", key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL", path: "/v1/messages" },
  { name: "anthropic", key: "ANTHROPIC_AUTH_TOKEN", url: "ANTHROPIC_BASE_URL", path: "/v1/messages" },
  {
    name: "bedrock",
    key: "AWS_BEARER_TOKEN_BEDROCK",
    url: "ANTHROPIC_BEDROCK_BASE_URL",
    path: "/model/global.anthropic.claude-sonnet-5-6/invoke-with-response-stream",
  },
  {
    name: "vertex",
    key: "ANTHROPIC_VERTEX_ACCESS_TOKEN",
    url: "ANTHROPIC_VERTEX_BASE_URL",
    path: "/projects/acme/locations/eu/publishers/anthropic/models/claude-sonnet-5-6:streamRawPredict",
  },
  {
    name: "foundry",
    key: "ANTHROPIC_FOUNDRY_API_KEY",
    url: "ANTHROPIC_FOUNDRY_BASE_URL",
    path: "/v1/messages",
  },
];
const echo = tool({ name: "echo", description: "Echo", input: z.object({}), handler: () => "Echoed" });

async function setUp({ name, key, url }, env = {}, stallMs?) {
  const server = await startModel();
  onTestFinished(server.stop);
  const place = { CLOUD_ML_REGION: "eu", ANTHROPIC_VERTEX_PROJECT_ID: "acme" };
  const { settings } = await readConfig({
    MANGO_PROVIDER: name,
    [key]: server.apiKey,
    [url]: server.url,
    ...place,
    ...env,
  });
  const agent = {
    model: await openModel({ ...modelSettingsOf(settings), stallMs }),
    tools: new ToolRegistry().add(echo),
  };
  const ask = async () => {
    const events = [];
    const history = [{ question: "Hello", calls: [], answer: "Hi" }];
    const prompt = { catalog: "orders", standing: "Rules", history, briefing: "Now", question: "How many?" };
    await runAgent(agent, prompt, { signal: new AbortController().signal }, (event) => events.push(event));
    return events.at(-1).text;
  };
  return { server, settings, ask };
}

describe.each(PROVIDERS)("$name with $key", (provider) => {
  it("runs a tool round, cached to the end of each request, and passes the doctor", async () => {
    const { server, settings, ask } = await setUp(provider);
    server.script(calls(["echo", {}]), says("Three."), says("OK"));

    expect(await ask()).toBe("Three.");
    expect(server.envelopes[0].path).toBe(provider.path);
    for (const { messages, system } of server.requests) {
      expect([messages.at(-1).content.at(-1), system.at(-1)]).toMatchObject([
        { cache_control: {} },
        { cache_control: {} },
      ]);
    }
    expect(await checkModel(settings)).toMatchObject([{ state: "ok" }]);
  });

  it("gives the API's reason for a refusal, and names the credential", async () => {
    const { server, ask } = await setUp(provider);
    server.script(fails(403, "permission_error", "This region is not enabled."));
    await expect(ask()).rejects.toThrow(new RegExp(`refused ${provider.key} .*This region is not enabled`));

    const wrong = await setUp(provider, { [provider.key]: "sk-wrong" });
    await expect(wrong.ask()).rejects.toThrow(
      new RegExp(`^The model's API rejected the key; check ${provider.key}\\.$`),
    );
  });
});

it("waits longer for Bedrock, which is silent while the model thinks", async () => {
  const { server, ask } = await setUp(PROVIDERS[2], {}, 500);
  server.script({ ...says("Three."), thinksMs: 600 });
  expect(await ask()).toBe("Three.");
});

it.each([
  ["us.anthropic.claude-opus-4-6-v1", 2],
  ["arn:aws:bedrock:eu-west-1:1:application-inference-profile/older", 3],
])("gives %s on Bedrock the version of the API that it takes", async (MANGO_MODEL, requests) => {
  const { server, ask } = await setUp(PROVIDERS[2], { MANGO_MODEL });
  server.script(calls(["echo", {}]), says("Three."));
  expect([await ask(), server.requests.length]).toEqual(["Three.", requests]);
});

it("does not retry a spend cap, or promise that it passes", async () => {
  const { server, ask } = await setUp(PROVIDERS[0]);
  const details = { error_code: "enforced_spend_limit_reached" };
  server.always({ ...fails(429, "rate_limit_error", "Access resumes on 1 January."), details });

  await expect(ask()).rejects.toThrow(/spend limit.*: Access resumes on 1 January\.$/);
  expect(server.requests).toHaveLength(1);
});

it("names the workspace", async () => {
  const { server, ask } = await setUp(PROVIDERS[0], { ANTHROPIC_WORKSPACE_ID: "wrkspc_1" });
  server.script(says("Three."));
  await ask();
  expect(server.envelopes[0].headers["anthropic-workspace-id"]).toBe("wrkspc_1");
});

it.each([
  ["azure", "MANGO_PROVIDER must be anthropic, bedrock, vertex, foundry or openai"],
  ["openai", "needs MANGO_MODEL; MANGO_PROVIDER=openai needs OPENAI_API_KEY or OPENAI_BASE_URL"],
  ["Bedrock", "MANGO_PROVIDER=bedrock needs AWS_REGION"],
  ["vertex", "needs CLOUD_ML_REGION; MANGO_PROVIDER=vertex needs ANTHROPIC_VERTEX_PROJECT_ID"],
  ["foundry", "needs ANTHROPIC_FOUNDRY_API_KEY"],
])("says what MANGO_PROVIDER=%s lacks", async (MANGO_PROVIDER, problem) => {
  await expect(readConfig({ MANGO_PROVIDER })).rejects.toThrow(problem);
});
