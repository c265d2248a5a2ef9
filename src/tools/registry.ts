import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import { z } from "zod";
import { describeIssues, messageOf } from "../base/errors.js";
import { isTooDeep, TOO_DEEP } from "../base/nesting.js";
import { isToolError, ToolExecutionError } from "../base/tool-error.js";
import type { ResultTable } from "../results/table.js";
import type { Hide, ToolContext, TurnContext } from "./context.js";
import { plainText, ToolResult } from "./result.js";
import type { InputSchema, Tool } from "./tool.js";

export const DEFAULT_TIMEOUT_MS = 60_000;

export interface ToolDefinition {
  name: string;
  description: string;
  input_schema: InputSchema;
}

interface Entry {
  tool: Tool;
  validator: z.ZodType;
}

const wellFormedTool = z.object({
  name: z.string().regex(/^[\w-]{1,64}$/, "must be 1 to 64 letters, digits, _ or -"),
  description: z.string().min(1),
  inputSchema: z
    .looseObject({ type: z.literal("object", "must describe an object") })
    .refine((root) => !(root.anyOf ?? root.oneOf ?? root.allOf), "cannot be a union at its root"),
  handler: z.function(),
  parallelSafe: z.boolean().optional(),
  progress: z.function().optional(),
  toText: z.function().optional(),
  timeoutMs: z.int32().positive().optional(),
  resultBudget: z.int().min(100).optional(),
});

export class ToolRegistry {
  readonly #entries = new Map<string, Entry>();
  readonly #logger: Logger | undefined;

  /** `logger` gets the exceptions whose details are kept from the model. */
  constructor({ logger }: { logger?: Logger } = {}) {
    this.#logger = logger;
  }

  add(tool: Tool): this {
    const shape = wellFormedTool.safeParse(tool);
    if (!shape.success) {
      const name = typeof tool?.name === "string" ? ` "${tool.name}"` : "";
      throw new TypeError(`The tool${name} is malformed: ${describeIssues(shape.error)}`);
    }
    if (this.#entries.has(tool.name)) throw new Error(`A tool named "${tool.name}" is already registered.`);
    const validator = tool.validator ?? z.fromJSONSchema(tool.inputSchema);
    this.#entries.set(tool.name, { tool, validator });
    return this;
  }

  register(tool: Tool): this {
    return this.add(tool);
  }

  addMany(tools: Iterable<Tool>): this {
    for (const tool of tools) this.add(tool);
    return this;
  }

  list(): Tool[] {
    return [...this.#entries.values()].map(({ tool }) => tool);
  }

  get(name: string): Tool | undefined {
    return this.#entries.get(name)?.tool;
  }

  /** A registry of only the tools that can work under `hide`. */
  async offeredUnder(hide: Hide, turn?: TurnContext): Promise<ToolRegistry> {
    const offered = new ToolRegistry({ logger: this.#logger });
    for (const [name, entry] of this.#entries) {
      if ((await entry.tool.offered?.(hide, turn)) ?? true) offered.#entries.set(name, entry);
    }
    return offered;
  }

  /** The `run_mql` requests that a call stands for, or undefined if its tool does not say. */
  async readsOf(name: string, input: unknown, hide: Hide): Promise<unknown[] | undefined> {
    const entry = this.#entries.get(name);
    if (!entry?.tool.reads) return undefined;
    return entry.tool.reads(await parsedInput(entry, input), hide);
  }

  /** The tables that a call's result puts before the reader. */
  tablesOf(name: string, { success, data }: ToolResult): ResultTable[] {
    return (success && this.get(name)?.tables?.(data)) || [];
  }

  getDefinitions(): ToolDefinition[] {
    return this.list().map(({ name, description, inputSchema }) => ({
      name,
      description,
      input_schema: inputSchema as InputSchema,
    }));
  }

  isParallelSafe(name: string): boolean {
    return this.#entries.get(name)?.tool.parallelSafe !== false;
  }

  /** A call in plain words, for the progress lines. */
  describeCall(name: string, input: unknown): string {
    const entry = this.#entries.get(name);
    const fallback = `Using ${name.replaceAll(/[_-]/g, " ")}`;
    try {
      return entry?.tool.progress?.(entry.validator.parse(input)) ?? fallback;
    } catch {
      // Bad input is reported when the call runs.
      return fallback;
    }
  }

  /** Throws only for a fatal `ToolExecutionError`, or when the caller's own signal aborts. */
  async execute(name: string, input: unknown = {}, context: Partial<ToolContext> = {}): Promise<ToolResult> {
    const entry = this.#entries.get(name);
    if (!entry) {
      return ToolResult.failed(
        `No tool named "${name}". Use one of: ${[...this.#entries.keys()].join(", ")}.`,
      );
    }
    const { tool } = entry;
    try {
      const data: unknown = await runInTime(tool, await parsedInput(entry, input), context);
      return ToolResult.of(data, tool.toText ? tool.toText(data) : plainText(data), tool.resultBudget);
    } catch (error) {
      context.signal?.throwIfAborted();
      if (isToolError(error)) {
        if (error.fatal) throw error;
        return ToolResult.failed(messageOf(error), error);
      }
      this.#logger?.error({ err: error, tool: name, turn: context.turn?.id }, "A tool threw");
      return ToolResult.failed(`The tool ${name} failed unexpectedly.`);
    }
  }
}

async function parsedInput({ tool, validator }: Entry, input: unknown): Promise<unknown> {
  if (isTooDeep(input)) throw new ToolExecutionError(`The input of ${tool.name} is ${TOO_DEEP}.`);
  const parsed = await validator.safeParseAsync(input);
  if (parsed.success) return parsed.data;
  throw new ToolExecutionError(`Bad input for ${tool.name}: ${describeIssues(parsed.error)}`);
}

/** Stops waiting at the limit even for a handler that ignores its signal. */
async function runInTime(tool: Tool, input: unknown, context: Partial<ToolContext>): Promise<unknown> {
  context.signal?.throwIfAborted();
  const timeoutMs = tool.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const controller = new AbortController();
  const { signal } = controller;
  // A handler may run many queries at once, and each listens.
  setMaxListeners(0, signal);
  const timer = setTimeout(() => {
    controller.abort(new ToolExecutionError(`${tool.name} was stopped after ${timeoutMs / 1000} s.`));
  }, timeoutMs);
  const abortWithCaller = (): void => controller.abort(context.signal?.reason);
  context.signal?.addEventListener("abort", abortWithCaller);
  try {
    return await new Promise((resolve, reject) => {
      signal.addEventListener("abort", () => reject(signal.reason));
      Promise.resolve(tool.handler(input, { ...context, signal })).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    context.signal?.removeEventListener("abort", abortWithCaller);
  }
}
