import { z } from "zod";
import type { ResultTable } from "../results/table.js";
import type { Hide, ToolContext, TurnContext } from "./context.js";

export type InputSchema = { type: "object"; [keyword: string]: unknown };

interface ToolBehaviour<Input, Data> {
  name: string;
  description: string;
  /** Returns data or throws. Only a `ToolExecutionError` reaches the model with its message. */
  handler(input: Input, context: ToolContext): Data | Promise<Data>;
  /** Whether it may run beside other calls. Default: true. */
  parallelSafe?: boolean;
  /** The line that people see while it runs, such as "Counting orders". */
  progress?(input: Input): string;
  /** What the model reads. Default: a string as it is, anything else as JSON. */
  toText?(data: Data): string;
  /** The tables that a result puts before the reader. */
  tables?(data: Data): ResultTable[];
  /**
   * What a call reads, as `run_mql` requests. A saved call is kept from whoever may not run them all.
   * Throws a `ToolExecutionError` for a call that would be refused.
   */
  reads?(input: Input, hide: Hide): unknown[] | Promise<unknown[]>;
  /** Whether an approved call may run again with no model. It needs `tables` and `reads`. Default: false. */
  replayable?: boolean;
  /** The input as an approval saves it, if that differs from what the model sent. */
  savedInput?(data: Data): Record<string, unknown>;
  /** False if its results hold no stored value, so that a later query cannot have copied one. Default: true. */
  showsValues?: boolean;
  /** Whether it can work for an asker from whom this is hidden, and in their turn. Default: always. */
  offered?(hide: Hide, turn?: TurnContext): boolean | Promise<boolean>;
  /** Default: 60 seconds. */
  timeoutMs?: number;
  /** The most characters of a result that the model gets. Default: 12,000. */
  resultBudget?: number;
}

// The defaults are `any` so that one array can hold tools of different inputs, hand-written ones too.
export interface Tool<Input = any, Data = any> extends ToolBehaviour<Input, Data> {
  /** A JSON Schema whose `type` is "object". */
  inputSchema: Record<string, unknown>;
  /** Checks the input in place of `inputSchema`, which cannot express refinements or transforms. */
  validator?: z.ZodType<Input>;
}

export function tool<Schema extends z.ZodType, Data>({
  input,
  ...behaviour
}: ToolBehaviour<z.output<Schema>, Data> & { input: Schema }): Tool<z.output<Schema>, Data> {
  if (!(input instanceof z.core.$ZodType)) {
    throw new TypeError(
      `The tool "${behaviour.name}" needs a zod 4 schema as its input, such as z.object({}).`,
    );
  }
  const { $schema: _dialect, ...inputSchema } = z.toJSONSchema(input, { io: "input" });
  return {
    parallelSafe: true,
    ...behaviour,
    inputSchema,
    validator: input as z.ZodType<z.output<Schema>>,
  };
}
