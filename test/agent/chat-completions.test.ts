import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeEach, expect, it } from "vitest";
import { z } from "zod";
import { checkModel } from "../../bin/doctor/services.js";
import { runAgent } from "../../src/agent/loop.js";
import { openModel } from "../../src/agent/model.js";
import { readConfig } from "../../src/config.js";
import { modelSettingsOf } from "../../src/model-settings.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { tool } from "../../src/tools/tool.js";

/** A step is the chunks of a stream, or a status with its body. The last step repeats. */
let [steps, requests] = [[], []];
const server = createServer((request, response) => {
  void json(request).then((body: any) => {
    const step = steps[requests.length] ?? steps.at(-1);
    requests.push({ ...body, path: request.url, key: request.headers.authorization });
    if (step.status)
      return response.writeHead(step.status, { "retry-after": "0" }).end(JSON.stringify(step.body));
    response.writeHead(200, { "content-type": "text/event-stream" });
    return response.end(
      `${step.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("")}data: [DONE]\n\n`,
    );
  });
});
await once(server.listen(0, "127.0.0.1"), "listening");
afterAll(() => void server.close());
beforeEach(() => void (requests = []));

const { settings } = await readConfig({
  MANGO_PROVIDER: "openai",
  MANGO_MODEL: "local",
  OPENAI_API_KEY: "sk-loopback",
  OPENAI_BASE_URL: `http://127.0.0.1:${server.address()["port"]}/v1`,
});
const model = await openModel(modelSettingsOf(settings));
const echo = tool({
  name: "echo",
  description: "Echo",
  input: z.object({ n: z.number() }),
  handler: ({ n }) => `Got ${n}`,
});

async function ask(...script) {
  steps = script;
  const events = [];
  const history = [
    { question: "Hello", calls: [{ name: "echo", input: '{"n":0}', result: "Got 0" }], answer: "Hi" },
  ];
  const prompt = { catalog: "orders ".repeat(4000), history, briefing: "Now", question: "How many?" };
  const context = { signal: new AbortController().signal };
  await runAgent({ model, tools: new ToolRegistry().add(echo) }, prompt, context, (event) =>
    events.push(event),
  );
  return events;
}

const delta = (fields, finish_reason = null) => ({ choices: [{ index: 0, delta: fields, finish_reason }] });
const pieces = (...tool_calls) => delta({ tool_calls });
const call = (id, text, more = {}) => ({
  id,
  type: "function",
  function: { name: "echo", arguments: text },
  ...more,
});
const rest = (index, text) => pieces({ index, function: { arguments: text } });
const says = (content, finish = "stop") => [delta({ content }), delta({}, finish)];
const usage = { prompt_tokens: 9000, completion_tokens: 50, total_tokens: 9050 };
const counted = { choices: [], usage };
const signed = { extra_content: { google: { thought_signature: "c2ln" } } };

it.each(
  Object.entries({
    OpenAI: [
      pieces(call("a", "", { index: 0 })),
      rest(0, '{"n"'),
      pieces(call("b", "", { index: 1 })),
      rest(0, ":1}"),
      rest(1, '{"n":2}'),
      delta({}, "tool_calls"),
      { choices: [], usage: { ...usage, prompt_tokens_details: { cached_tokens: 8000 } } },
    ],
    Gemini: [
      pieces(call("", '{"n":1}')),
      pieces(signed),
      pieces(call("", '{"n":2}')),
      { ...delta({}, "stop"), usage: { ...usage, completion_tokens: 10 } },
    ],
    Ollama: [
      delta({ content: "", reasoning: "Hm" }),
      pieces(call("a", '{"n":1}', { index: 0 }), call("b", '{"n":2}', { index: 0 })),
      delta({ content: "" }, "tool_calls"),
      counted,
    ],
    vLLM: [
      delta({ content: "<think>Hm</think>" }),
      pieces(call("a", undefined, { index: 0 })),
      rest(0, '{"n":1}'),
      pieces(call("b", undefined, { index: 1 })),
      delta(
        { tool_calls: [{ index: 1, id: null, function: { name: null, arguments: '{"n":2}' } }] },
        "tool_calls",
      ),
      { choices: [], usage: { ...usage, prompt_tokens_details: null } },
    ],
  }),
)("runs two calls as %s streams them, and counts its tokens", async (name, stream) => {
  const events = await ask(stream, says("Three."));
  expect(events.at(-1)).toEqual({ type: "answered", text: "Three.", stop: "complete" });
  expect(events[0].tokens).toEqual({ input: 9000, cached: name === "OpenAI" ? 8000 : 0, output: 50 });

  const { messages, ...request } = requests[1];
  expect(request).toMatchObject({ path: "/v1/chat/completions", key: "Bearer sk-loopback", model: "local" });
  expect(messages.map(({ role }) => role).join()).toBe(
    "system,user,assistant,tool,assistant,user,assistant,tool,tool",
  );
  const [{ content, tool_calls: calls }, ...results] = messages.slice(-3);
  expect([content, calls[0].extra_content]).toEqual([
    null,
    name === "Gemini" ? signed.extra_content : undefined,
  ]);
  expect(new Set(calls.map(({ id }) => id)).size).toBe(2);
  expect(results).toEqual(
    calls.map(({ id }, at) => ({ role: "tool", tool_call_id: id, content: `Got ${at + 1}` })),
  );
  expect(JSON.stringify(requests)).not.toMatch(/cache_control|max_tokens/);
});

it("tells the model of broken arguments, in a history that stays valid", async () => {
  await ask([pieces(call("a", '{"n":')), delta({}, "tool_calls")], says("Sorry."));
  expect(requests[1].messages.slice(-2)).toMatchObject([
    { tool_calls: [{ function: { arguments: "{}" } }] },
    { content: expect.stringMatching(/^Error: /) },
  ]);
});

it.each([
  ["cut_off", [pieces(call("a", '{"n":1}')), delta({}, "length")]],
  ["refused", says("Some", "content_filter")],
  ["refused", [delta({ refusal: "No." }, "stop")]],
])("ends as %s, and runs nothing", async (stop, stream) => {
  expect(await ask(stream)).toMatchObject([{ type: "model_responded" }, { type: "answered", stop }]);
});

it("asks again when the stream ends early", async () => {
  expect((await ask([delta({ content: "Half" })], says("Whole."))).at(-1).text).toBe("Whole.");
});

const fails = (status, body) => ({ status, body });
it.each([
  [
    "check OPENAI_API_KEY",
    1,
    fails(401, { error: { message: "Incorrect API key", code: "invalid_api_key" } }),
  ],
  [
    "spend limit.*Check your plan",
    1,
    fails(429, { error: { message: "Check your plan.", type: "insufficient_quota" } }),
  ],
  ["rate limit", 6, fails(429, [{ error: { code: 429, status: "RESOURCE_EXHAUSTED" } }])],
  ["request: API key not valid", 1, fails(400, [{ error: { code: 400, message: "API key not valid." } }])],
  ["MANGO_MODEL and OPENAI_BASE_URL", 1, fails(404, { error: { message: "model 'local' not found" } })],
  ["--enable-auto-tool-choice", 1, fails(400, { object: "error", message: "Set --enable-auto-tool-choice" })],
  [
    "only 2050 tokens.*OLLAMA_CONTEXT_LENGTH",
    1,
    [...says("42."), { choices: [], usage: { prompt_tokens: 2050 } }],
  ],
])("names the cause: %s", async (cause, tries, step) => {
  await expect(ask(step)).rejects.toThrow(new RegExp(cause));
  expect(requests).toHaveLength(tries);
});

it("is checked by the doctor with a tool, which some models do not take", async () => {
  steps = [says("OK")];
  expect(await checkModel(settings)).toMatchObject([
    { state: "ok", detail: "local answers through openai." },
  ]);
  expect(requests[0].tools).toHaveLength(1);
});
