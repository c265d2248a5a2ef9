import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { runAgent } from "../../src/agent/loop.js";
import { openModel } from "../../src/agent/model.js";
import { ToolExecutionError } from "../../src/base/tool-error.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { tool } from "../../src/tools/tool.js";
import { breaks, calls, fails, resultsOf, says, startModel } from "../support/model.js";

const define = (name, handler, parallelSafe = true) =>
  tool({ name, description: name, input: z.looseObject({}), handler, parallelSafe });

async function setUp(tools = [define("echo", (input) => input)], settings = {}) {
  const server = await startModel();
  onTestFinished(server.stop);
  const model = await openModel({
    name: "m",
    provider: { name: "anthropic", baseUrl: server.url, credential: { apiKey: server.apiKey } },
    ...settings,
  });
  const events = [];
  const ask = async (history = [], signal = new AbortController().signal) => {
    const prompt = { catalog: "orders", history, briefing: "Now: today", question: "How many?" };
    await runAgent({ model, tools: new ToolRegistry().addMany(tools) }, prompt, { signal }, (e) =>
      events.push(e),
    );
    return events.at(-1);
  };
  return { server, events, ask };
}

describe("tool rounds", () => {
  it("runs safe calls together and an unsafe one alone, keeping the results in order", async () => {
    const log = [];
    let release;
    const second = new Promise((resolve) => (release = resolve));
    const { server, ask } = await setUp([
      define("slow", () => second.then(() => log.push("slow") && "slow")),
      define("quick", () => log.push("quick") && (setImmediate(() => release()), "quick")),
      define("alone", () => log.push("alone") && "alone", false),
    ]);
    server.script(calls(["slow", {}], ["quick", {}], ["alone", {}], ["missing", {}]), says("Done."));

    expect(await ask()).toEqual({ type: "answered", text: "Done.", stop: "complete" });
    expect(log).toEqual(["quick", "slow", "alone"]);
    expect(resultsOf(server.requests[1])).toMatchObject([
      { content: "slow" },
      { content: "quick" },
      { content: "alone" },
      { is_error: true },
    ]);
  });

  it("asks for a last answer without tools after 12 rounds", async () => {
    const { server, ask } = await setUp();
    server.always((request) => (request.tool_choice ? says("So far, three.") : calls(["echo", {}])));
    expect(await ask()).toMatchObject({ text: "So far, three.", stop: "step_limit" });
    expect(server.requests).toHaveLength(13);
  });

  it("throws a fatal tool error out of the loop", async () => {
    const { server, ask } = await setUp([
      define("halt", () => Promise.reject(new ToolExecutionError("Halted.", { fatal: true }))),
    ]);
    server.script(calls(["halt", {}]));
    await expect(ask()).rejects.toThrow("Halted.");
  });

  it("sends earlier turns with their queries, under a cache breakpoint", async () => {
    const { server, ask } = await setUp();
    server.script(says("Two."));
    await ask([
      { question: "Open?", calls: [{ name: "echo", input: '{"a":1}', result: "3" }], answer: "Three." },
    ]);
    const { messages, system } = server.requests[0];
    expect(messages[1].content).toMatchObject([{ type: "tool_use", input: { a: 1 } }]);
    expect(messages[3].content).toMatchObject([{ text: "Three.", cache_control: { type: "ephemeral" } }]);
    expect(system.at(-1)).toMatchObject({ cache_control: { type: "ephemeral" } });
  });
});

describe("stop reasons", () => {
  it("never runs a call that was cut off, and tries once with more room", async () => {
    const { server, events, ask } = await setUp();
    server.always({ ...calls(["echo", { half: 1 }]), stop: "max_tokens" });
    expect(await ask()).toMatchObject({ stop: "cut_off" });
    expect(events.map(({ type }) => type)).not.toContain("tool_started");
    expect(server.requests[1].max_tokens).toBeGreaterThan(server.requests[0].max_tokens);
  });

  it.each([
    ["stop_sequence", { text: "Text", stop: "complete" }],
    ["refusal", { text: "", stop: "refused" }],
    ["model_context_window_exceeded", { stop: "cut_off" }],
  ])("ends on %s", async (reason, outcome) => {
    const { server, ask } = await setUp();
    server.script(says("Text", reason));
    expect(await ask()).toMatchObject(outcome);
  });

  it("goes on after a pause", async () => {
    const { server, ask } = await setUp();
    server.script(says("", "pause_turn"), says("Done."));
    expect(await ask()).toMatchObject({ text: "Done." });
  });

  it.each(["schema_enforcement_failed", "compaction"])(
    "discards a reply that stops on %s",
    async (reason) => {
      const { server, ask } = await setUp();
      server.script(says("Text", reason));
      await expect(ask()).rejects.toThrow("please ask again");
    },
  );
});

describe("failures", () => {
  it.each(["cut", "error", "end", "stall"])("asks again when the stream breaks: %s", async (how) => {
    const { server, ask } = await setUp(undefined, how === "stall" ? { stallMs: 800 } : {});
    server.script(breaks(how), says("Whole."));
    expect(await ask()).toMatchObject({ text: "Whole." });
  });

  it.each([
    [fails(529, "overloaded_error"), "overloaded", 6],
    [fails(429, "rate_limit_error"), "rate limit", 6],
    [fails(404, "not_found_error"), "MANGO_MODEL", 1],
    [fails(400, "invalid_request_error", "Your credit balance is too low."), "credit balance", 1],
  ])("names the cause of %o", async (failure, cause, tries) => {
    const { server, ask } = await setUp();
    server.always(failure);
    await expect(ask()).rejects.toThrow(cause);
    expect(server.requests).toHaveLength(tries);
  });

  it("stops when the turn is aborted", async () => {
    const { server, ask } = await setUp();
    const turn = new AbortController();
    server.script(() => (turn.abort(new Error("Out of time")), breaks("stall")));
    await expect(ask([], turn.signal)).rejects.toThrow("Out of time");
  });
});
