import type { UpgradeStep } from "../../store/upgrade.js";
import { admit } from "../access/policy.js";
import type { AnswerPlan } from "../answering/plan.js";
import { labelOf } from "../answering/ways.js";
import { memoryUnder } from "../teaching/services.js";
import type { Schedule } from "./schedules.js";
import type { ScheduleServices } from "./services.js";

export const SCHEDULE_UPGRADES: UpgradeStep[] = [
  {
    to: 2,
    stages: [{ $set: { seat: "$slot", revision: 0 } }, { $unset: "slot" }],
    dropIndexes: ["platform_1_channel.id_1_slot_1"],
  },
];

/** No example has this id, so the watch's next run pauses it and says why. */
const WITHDRAWN: AnswerPlan = { kind: "verified", calls: [], example: "withdrawn", label: { text: "" } };

/** A watch of format 1 looked its question up at each run. It takes the queries that it would find now. */
export async function adoptPlans(services: ScheduleServices): Promise<void> {
  for (const watch of await services.schedules.watches({ plan: { $exists: false } }))
    await services.schedules.change(watch._id, { plan: (await planOf(watch, services)) ?? WITHDRAWN });
}

async function planOf(
  { platform, channel, owner, question }: Schedule,
  services: ScheduleServices,
): Promise<AnswerPlan | undefined> {
  const policy = admit(services.access, { platform, channel, user: { memberOf: [], ...owner } });
  if ("refusal" in policy) return undefined;
  const { inspector } = await memoryUnder(services, policy);
  // Each run applies the policy. To do so here would need the data, which may be out of reach at start-up.
  const recall = await services.memory.recall(policy.scope, "unchecked");
  const example = await recall.sameQuestion(question);
  if (!example || example.obstacle) return undefined;
  const label = labelOf(example, platform, services.timeZone);
  return { kind: "verified", calls: inspector.callsOf(example), example: example._id, label };
}
