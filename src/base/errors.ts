/** A failure whose message is one plain sentence, safe to show to whoever asked. */
export class MangoError extends Error {
  override readonly name: string = "MangoError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
