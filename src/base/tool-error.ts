/** A failure that the model may read and act on. A fatal one ends the turn instead. */
export class ToolExecutionError extends Error {
  override readonly name = "ToolExecutionError";
  readonly fatal: boolean;

  constructor(message: string, { fatal = false, ...options }: { fatal?: boolean; cause?: unknown } = {}) {
    super(message, options);
    this.fatal = fatal;
  }
}

/** Goes by name, since a team's tools may import another copy of this package. */
export function isToolError(error: unknown): error is ToolExecutionError {
  return error instanceof Error && error.name === "ToolExecutionError";
}
