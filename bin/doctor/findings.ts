import { messageOf } from "../../src/base/errors.js";
import type { Finding } from "../../src/chat/port/platform.js";

export function ok(subject: string, detail: string): Finding {
  return { subject, state: "ok", detail };
}

export function warning(subject: string, detail: string, fix: string): Finding {
  return { subject, state: "warning", detail, fix };
}

export function failed(subject: string, error: unknown, fix: string): Finding {
  return { subject, state: "failed", detail: messageOf(error), fix };
}
