import { isVerified } from "../../memory/entry.js";
import type { ResultTable } from "../../tools/table.js";
import { type Policy, turnContext } from "../access/policy.js";
import { literal } from "../port/reply.js";
import { type Outcome, plainOutcome, type Question } from "../turns/outcome.js";
import type { Plan } from "./plan.js";
import { labelOf, matchFor, replay } from "./replay.js";
import { type AnsweringServices, recallFor } from "./services.js";
import { Transcript } from "./transcript.js";

/** How a question is answered with no model, or why not as a clause. Undefined if only the model knows it. */
export async function planFor(
  services: AnsweringServices,
  { text, policy, platform }: Pick<Question, "text" | "policy" | "platform">,
): Promise<Plan | { obstacle: string } | undefined> {
  const match = await matchFor(services, await recallFor(services, policy), text, policy);
  if (!match) return undefined;
  const { example, obstacle } = match;
  if (obstacle) return { obstacle };
  const label = labelOf(example, platform, services.timeZone);
  return { kind: "verified", calls: example.calls, example: example._id, label };
}

/** Runs a plan as it is, whatever memory has learned since. Throws if the database stays out of reach. */
export async function runPlan(
  services: AnsweringServices,
  plan: Plan,
  { id, policy, asker }: Pick<Question, "id" | "policy" | "asker">,
  { signal }: { signal: AbortSignal },
): Promise<{ outcome: Outcome; tables: ResultTable[] }> {
  const transcript = new Transcript(services.tools, services.timeZone);
  const context = { signal, turn: { ...turnContext(policy, id), asker } };
  const error = await replay(services, plan, context, (event) => transcript.record(event));
  const reply = error
    ? transcript.reply("failed", { text: literal(error) })
    : transcript.reply("answered", plan.label);
  const tables = transcript.calls.flatMap(({ name, result }) =>
    result ? services.tools.tablesOf(name, result) : [],
  );
  return { outcome: { ...plainOutcome(reply), source: "memory" }, tables };
}

/** Whether a plan's example has a thumbs-down, was forgotten, or is not allowed here. */
export async function isWithdrawn(services: AnsweringServices, plan: Plan, policy: Policy): Promise<boolean> {
  if (!plan.example) return false;
  const example = await (await recallFor(services, policy)).get(plan.example);
  return !example || !isVerified(example);
}
