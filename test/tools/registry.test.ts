import { pino } from "pino";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { ToolExecutionError } from "../../src/base/tool-error.js";
import { inBatches } from "../../src/tools/batches.js";
import { ToolRegistry } from "../../src/tools/registry.js";
import { tool } from "../../src/tools/tool.js";

const weather = (overrides = {}) =>
  tool({
    name: "get_weather",
    description: "Current weather in a city.",
    input: z.strictObject({ city: z.string() }),
    handler: ({ city }) => `${city}: 19°C`,
    ...overrides,
  });
const run = (overrides, context?) =>
  new ToolRegistry().add(weather(overrides)).execute("get_weather", { city: "Oslo" }, context);

describe("the registry", () => {
  it("defines and runs a tool", async () => {
    const tools = new ToolRegistry().register(weather());
    expect(tools.getDefinitions()[0].input_schema).toEqual({
      type: "object",
      properties: { city: { type: "string" } },
      required: ["city"],
      additionalProperties: false,
    });
    const result = await tools.execute("get_weather", { city: "Oslo" });
    expect(result).toMatchObject({ success: true, data: "Oslo: 19°C" });
    expect(result.asText()).toBe("Oslo: 19°C");
  });

  it("validates the input of a hand-written tool", async () => {
    const tools = new ToolRegistry().add({
      name: "double",
      description: "Doubles a number.",
      inputSchema: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
      handler: ({ n }) => n * 2,
    });
    expect((await tools.execute("double", { n: 4 })).data).toBe(8);
    expect((await tools.execute("double", { n: "4" })).error).toMatch(/n: .*expected number/);
  });

  it("refuses a duplicate or malformed tool, and fails a call to an unknown one", async () => {
    const tools = new ToolRegistry().add(weather());
    expect(() => tools.add(weather())).toThrow("already registered");
    expect(() => tools.add(weather({ name: "get weather" }))).toThrow("letters, digits");
    expect(() => tools.add(weather({ name: "b", input: z.string() }))).toThrow("must describe an object");
    expect((await tools.execute("nope")).error).toContain("get_weather");
  });

  it("passes on a tool error, and throws a fatal one", async () => {
    const throwing = (fatal) => ({
      handler: () => Promise.reject(new ToolExecutionError("Closed.", { fatal })),
    });
    expect(await run(throwing(false))).toMatchObject({ success: false, error: "Closed." });
    await expect(run(throwing(true))).rejects.toThrow("Closed.");
  });

  it("logs an unexpected exception and keeps its details from the model", async () => {
    const lines = [];
    const logger = pino({}, { write: (line) => lines.push(line) });
    const broken = weather({ handler: () => JSON.parse("hunter2") });
    const result = await new ToolRegistry({ logger }).add(broken).execute("get_weather", { city: "Oslo" });
    expect(result.asText()).toBe("The tool get_weather failed unexpectedly.");
    expect(lines.join()).toContain("hunter2");
  });

  it("stops a handler at its time limit, or when the caller aborts", async () => {
    const signals = [];
    const handler = (_input, { signal }) => new Promise(() => signals.push(signal));
    expect((await run({ handler, timeoutMs: 10 })).error).toContain("stopped after");

    const caller = new AbortController();
    const running = run({ handler }, { signal: caller.signal });
    await expect.poll(() => signals.length).toBe(2);
    caller.abort(new Error("Turn over"));
    await expect(running).rejects.toThrow("Turn over");
    expect(signals.map((signal) => signal.aborted)).toEqual([true, true]);
  });

  it("cuts a long result to the budget, and says so", async () => {
    const text = (await run({ handler: () => "😀".repeat(20_000) })).asText();
    expect(text.length).toBeLessThanOrEqual(12_000);
    expect(text).toContain("40000 characters");
    expect(text.isWellFormed()).toBe(true);
  });
});

it("batches adjacent safe calls and leaves an unsafe one alone", () => {
  const calls = ["a", "b", "unsafe", "unsafe", "c", "d"].map((name) => ({ id: name, name, input: {} }));
  const batches = inBatches(calls, (name) => name !== "unsafe");
  expect(batches.map((batch) => batch.map(({ name }) => name).join())).toEqual([
    "a,b",
    "unsafe",
    "unsafe",
    "c,d",
  ]);
});
