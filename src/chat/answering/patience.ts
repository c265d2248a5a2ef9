import pRetry from "p-retry";
import { messageOf } from "../../base/errors.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { isUnreachable } from "../../store/connect.js";
import { DEFAULT_TIMEOUT_MS } from "../../tools/registry.js";
import type { Tool } from "../../tools/tool.js";

/** Outlasts a restart or an election, and still tells the asker within a minute that the database is down. */
const OUTAGE_MS = 40_000;
const LONGEST_PAUSE_MS = 5_000;

interface Patience {
  signal?: AbortSignal;
  forMs?: number;
  /** When the wait began, if not now. */
  since?: number;
  /** Which errors may pass. Default: a database outage. */
  passing?: (error: unknown) => boolean;
}

export function patiently<Result>(
  work: () => Promise<Result>,
  { signal, forMs = OUTAGE_MS, since = Date.now(), passing = isUnreachable }: Patience = {},
): Promise<Result> {
  return pRetry(work, {
    retries: Infinity,
    minTimeout: 250,
    maxTimeout: LONGEST_PAUSE_MS,
    maxRetryTime: Math.max(0, since + forMs - Date.now()),
    shouldRetry: ({ error }) => passing(error),
    signal,
  });
}

/** In a turn, the tool waits out a database outage, and a lasting one ends the turn: the model cannot mend it. */
export function patientTool(tool: Tool): Tool {
  return {
    ...tool,
    timeoutMs: (tool.timeoutMs ?? DEFAULT_TIMEOUT_MS) + OUTAGE_MS,
    async handler(input, context) {
      const work = async (): Promise<unknown> => tool.handler(input, context);
      if (!context.turn) return work();
      return patiently(work, context).catch((cause: unknown) => {
        throw isUnreachable(cause) ? new ToolExecutionError(messageOf(cause), { fatal: true, cause }) : cause;
      });
    },
  };
}
