export const RESULT_BUDGET = 12_000;

export class ToolResult<Data = any> {
  readonly #text: string;
  #cause: Error | undefined;

  private constructor(
    readonly success: boolean,
    readonly data: Data | undefined,
    readonly error: string | undefined,
    text: string,
  ) {
    this.#text = text;
  }

  static of<Data>(data: Data, text: string, budget = RESULT_BUDGET): ToolResult<Data> {
    return new ToolResult(true, data, undefined, withinBudget(text, budget));
  }

  static failed(error: string, cause?: Error): ToolResult<never> {
    const result = new ToolResult<never>(false, undefined, error, withinBudget(error, RESULT_BUDGET));
    result.#cause = cause;
    return result;
  }

  /** The `ToolExecutionError` that it failed with, if any. */
  get cause(): Error | undefined {
    return this.#cause;
  }

  /** What the model reads. */
  asText(): string {
    return this.#text;
  }
}

export function plainText(data: unknown): string {
  if (typeof data === "string") return data;
  const json = JSON.stringify(data, (_key, value: unknown) => {
    if (typeof value === "bigint") return value.toString();
    if (value instanceof Map) return Object.fromEntries(value) as unknown;
    return value instanceof Set ? [...value] : value;
  });
  return json ?? "Done.";
}

function withinBudget(text: string, budget: number): string {
  const notice = `\n[Cut: the whole result has ${text.length} characters.]`;
  const fitted = text.length <= budget ? text : text.slice(0, Math.max(0, budget - notice.length)) + notice;
  // The Messages API refuses half a surrogate pair, which any cut may leave.
  return fitted.toWellFormed();
}
