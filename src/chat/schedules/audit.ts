import { randomUUID } from "node:crypto";
import { admit, type Asker, type Policy } from "../access/policy.js";
import { type PlanStanding, runPlan, standingOf } from "../answering/saved.js";
import type { Schedule } from "./schedules.js";
import { questionOf, type ScheduleServices } from "./services.js";
import { soundPlan } from "./watching.js";

const REASONS: Partial<Record<PlanStanding, string>> = {
  held: "a note or a definition has changed since its answer was verified",
  replaced: "another answer to its question has been approved",
  disputed: "its question has several verified answers",
};

export interface StaleWatch {
  id: string;
  question: string;
  reason: string;
  advice: string;
}

/** The watches that still run the query they were set up with, although memory has moved on. All, with no asker. */
export async function staleWatches(
  services: ScheduleServices,
  policy: Policy,
  asker?: Asker,
): Promise<StaleWatch[]> {
  const all = await (asker ? services.schedules.inChannel(asker) : services.schedules.watches());
  const stale: StaleWatch[] = [];
  for (const watch of all) {
    const own = asker ? policy : policyOf(services, watch);
    if (!watch.plan || watch.paused || "refusal" in own) continue;
    const reason = REASONS[await standingOf(services, watch.plan, own)];
    const advice =
      "It keeps its old query. To change that, approve the right answer and give the same watch command again.";
    if (reason) stale.push({ id: watch._id, question: watch.question, reason, advice });
  }
  return stale;
}

export interface CheckedWatch {
  id: string;
  question: string;
  /** Why it cannot run. */
  failure?: string;
  warnings: string[];
}

/** Runs each watch that is on, as its channel would, and neither posts nor records anything. */
export async function checkWatches(services: ScheduleServices, signal: AbortSignal): Promise<CheckedWatch[]> {
  const checked: CheckedWatch[] = [];
  for (const watch of await services.schedules.watches()) {
    if (!watch.paused)
      checked.push({
        id: watch._id,
        question: watch.question,
        warnings: [],
        ...(await check(services, watch, signal)),
      });
  }
  return checked;
}

async function check(
  services: ScheduleServices,
  watch: Schedule,
  signal: AbortSignal,
): Promise<Partial<CheckedWatch>> {
  const policy = policyOf(services, watch);
  if ("refusal" in policy) return { failure: policy.refusal };
  const question = questionOf(watch, policy, randomUUID());
  const plan = await soundPlan(services, watch, question);
  if ("obstacle" in plan) return { failure: plan.obstacle };
  const { reply } = (await runPlan(services, plan, question, { signal })).outcome;
  return reply.status === "failed"
    ? { failure: reply.text }
    : { warnings: reply.tables.flatMap(({ warnings = [] }) => warnings) };
}

function policyOf(
  { access }: ScheduleServices,
  { platform, channel, owner }: Schedule,
): ReturnType<typeof admit> {
  // No platform is at hand, so the owner's roles are those of when it was set up.
  return admit(access, { platform, channel, user: { memberOf: [], ...owner } });
}
