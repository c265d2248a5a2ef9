import { DateTime } from "luxon";
import type { AgentEvent } from "../../agent/loop.js";
import { type Example, firstVoteAt, type Lesson } from "../../memory/entry.js";
import type { Recall } from "../../memory/recall.js";
import { isUnreachable } from "../../store/connect.js";
import type { Hide, ToolContext } from "../../tools/context.js";
import { isToolError } from "../../tools/tool.js";
import type { Policy } from "../access/policy.js";
import type { Reply } from "../port/reply.js";
import { FIXED_DATE, MOMENTARY, OTHER_TOOLS } from "./lesson.js";
import type { AnsweringServices } from "./services.js";
import { RUN_MQL } from "./transcript.js";

/** The verified example for some words, and why it cannot be replayed now, if it cannot. */
export interface Match {
  example: Example;
  obstacle: string | undefined;
}

const ORIGINS: Record<string, string> = {
  import: "from an imported file",
  sample: "that comes with the sample",
  terminal: "from the terminal",
  slack: "from Slack",
  discord: "from Discord",
};

export async function matchFor(
  services: AnsweringServices,
  recall: Recall,
  text: string,
  { hide }: Policy,
): Promise<Match | undefined> {
  const example = await recall.sameQuestion(text);
  return (
    example && { example, obstacle: example.obstacle ?? (await obstacleNow(services, recall, example, hide)) }
  );
}

/** Checks again what the turn checked, since an imported example had no turn. */
async function obstacleNow(
  services: AnsweringServices,
  recall: Recall,
  example: Example,
  hide: Hide,
): Promise<string | undefined> {
  const noteChange = recall.noteChange(example);
  if (noteChange) return noteChange;
  const requests = requestsOf(example);
  if (requests.length < example.calls.length) return OTHER_TOOLS;
  if (requests.some(({ show }) => show?.reusable === false)) return MOMENTARY;
  const { misfit, hasLiteralDate } = await fitOf(services, example, hide);
  return misfit ?? (hasLiteralDate ? FIXED_DATE : undefined);
}

/** How an example's queries fit today's schema. */
export async function fitOf(
  { database }: AnsweringServices,
  example: Lesson,
  hide: Hide,
): Promise<{ misfit?: string | undefined; hasLiteralDate?: boolean }> {
  try {
    const changed = await database.changedSince(example.reads, hide);
    if (changed) return { misfit: changed };
    const checks = await Promise.all(requestsOf(example).map((request) => database.check(request, hide)));
    const missing = checks.flatMap((check) => check.missing).join(", ");
    if (missing) return { misfit: `it reads ${missing}, which I cannot find` };
    return { hasLiteralDate: checks.some((check) => check.hasLiteralDate) };
  } catch (error) {
    if (!isToolError(error) || isUnreachable(error)) throw error;
    return { misfit: `its query is refused (${error.message})` };
  }
}

function requestsOf({ calls }: Lesson): { show?: { reusable?: unknown } | null }[] {
  return calls.filter(({ tool }) => tool === RUN_MQL).map(({ input }) => JSON.parse(input) as object);
}

/** Runs an example's queries on live data, and returns the first error, if any. */
export async function replay(
  { tools }: AnsweringServices,
  { calls }: Pick<Example, "calls">,
  context: ToolContext,
  emit: (event: AgentEvent) => void,
): Promise<string | undefined> {
  const errors = await Promise.all(
    calls.map(async ({ tool, input }, index) => {
      const request = JSON.parse(input) as { show?: unknown };
      // An imported query may have no `show`, and would then return only a preview's rows.
      const call = {
        id: `replay_${index}`,
        name: tool,
        input: { ...request, show: request.show ?? { title: "Result" } },
      };
      emit({ type: "tool_started", call, round: 1 });
      const result = await tools.execute(call.name, call.input, context);
      emit({ type: "tool_finished", call, result });
      return result.error;
    }),
  );
  return errors.find(Boolean);
}

/** Says who vouched for a replay. Only people of the asker's own platform can be named. */
export function labelOf(
  example: Example,
  platform: string,
  timeZone: string,
): Pick<Reply, "text" | "verified"> {
  const voters = [...new Set(example.votes.map(({ user }) => user))];
  const by = voters
    .filter((user) => user.startsWith(`${platform}:`))
    .map((user) => user.slice(platform.length + 1));
  const origin = by.length === 0 ? ORIGINS[voters[0]?.split(":")[0] ?? ""] : undefined;
  return {
    text: `Live result of a verified query${origin ? ` ${origin}` : ""}.`,
    verified: { by, on: DateTime.fromMillis(firstVoteAt(example), { zone: timeZone }).toISODate() ?? "" },
  };
}
