import type { z } from "zod";

/** A failure whose message is one plain sentence, safe to show to whoever asked. */
export class MangoError extends Error {
  override readonly name: string = "MangoError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function describeIssues(error: z.ZodError): string {
  return error.issues
    .map(({ path, message }) => (path.length > 0 ? `${path.map(String).join(".")}: ${message}` : message))
    .join("; ");
}
