import { createHash } from "node:crypto";

/** A stable id for any JSON value, as `length` hex digits. */
export function hashOf(value: unknown, length: number): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, length);
}
