import { setMaxListeners } from "node:events";
import type { Logger } from "pino";
import { z } from "zod";
import { describeIssues, messageOf } from "../base/errors.js";
import type { ToolContext } from "./context.js";
import { plainText, ToolResult } from "./result.js";
import { type InputSchema, isToolError, type Tool, ToolExecutionError } from "./tool.js";

const DEFAULT_TIMEOUT_MS = 60_000;

export interface ToolDefinition {
  name: string;
  description: string;
  input_schema: InputSchema;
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
  readonly #entries = new Map<string, { tool: Tool; validator: z.ZodType }>();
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
    const { tool, validator } = entry;
    try {
      const parsed = await validator.safeParseAsync(input);
      if (!parsed.success) return ToolResult.failed(`Bad input for ${name}: ${describeIssues(parsed.error)}`);
      const data: unknown = await runInTime(tool, parsed.data, context);
      return ToolResult.of(data, tool.toText ? tool.toText(data) : plainText(data), tool.resultBudget);
    } catch (error) {
      context.signal?.throwIfAborted();
      if (isToolError(error)) {
        if (error.fatal) throw error;
        return ToolResult.failed(messageOf(error));
      }
      this.#logger?.error({ err: error, tool: name, turn: context.turn?.id }, "A tool threw");
      return ToolResult.failed(`The tool ${name} failed unexpectedly.`);
    }
  }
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
