import { UNTITLED } from "../../results/table.js";
import { answer } from "../answering/answer.js";
import { planFor, runPlan } from "../answering/saved.js";
import { literal, type Reply, replyOf } from "../port/reply.js";
import type { Outcome, Question } from "../turns/outcome.js";
import { isOfMetrics, withPreviousPeriod } from "./plans.js";
import type { Schedule } from "./schedules.js";
import type { ScheduleServices } from "./services.js";
import type { Finding, Run } from "./verdict.js";

/** The questions between a report's semicolons, if none needs the model. In other text a semicolon is only prose. */
export async function partsOf(services: ScheduleServices, question: Question): Promise<string[] | undefined> {
  const parts = split(question.text);
  if (parts.length < 2 || (await planFor(services, question))) return undefined;
  const plans = await Promise.all(parts.map((text) => planFor(services, { ...question, text })));
  return plans.every((plan) => plan && !("obstacle" in plan)) ? parts : undefined;
}

/** Answers a report's question, or each of its questions in one reply. */
export async function runReport(
  services: ScheduleServices,
  { hasParts }: Pick<Schedule, "hasParts">,
  question: Question,
  signal: AbortSignal,
): Promise<Run> {
  const parts = hasParts ? split(question.text) : ((await partsOf(services, question)) ?? [question.text]);
  const outcomes = await Promise.all(
    parts.map((text) => answerPart(services, { ...question, text }, signal)),
  );
  // Half a report now and all of it after the retry would be two reports.
  const spoiled = outcomes.find(({ passing }) => passing);
  if (spoiled) return { outcome: spoiled, finding: { kind: "outage" } };
  const finding: Finding = outcomes.every(hasFailed)
    ? { kind: "failed" }
    : { kind: "ran", heading: "Scheduled", summary: "posted" };
  return { outcome: merged(outcomes, parts), finding };
}

function split(text: string): string[] {
  return text.split(";").flatMap((part) => part.trim() || []);
}

async function answerPart(
  services: ScheduleServices,
  question: Question,
  signal: AbortSignal,
): Promise<Outcome> {
  const plan = await planFor(services, question);
  const isVerifiedMetric = plan && !("obstacle" in plan) && plan.kind !== "metric" && isOfMetrics(plan);
  const outcome = isVerifiedMetric
    ? (await runPlan(services, withPreviousPeriod(plan), question, { signal })).outcome
    : await answer(services, question, { signal });
  if (outcome.source === "model" || outcome.reply.status === "failed") return outcome;

  const { reply } = outcome;
  // An imported query may have no title, and in a report nothing else says what its figure is.
  const tables = reply.tables.map((table) =>
    table.title && table.title !== UNTITLED ? table : { ...table, title: question.text },
  );
  // The badge says all that a replay's own sentence would, but a pattern's also names the values that it filled in.
  const isPlain =
    plan && "kind" in plan && (plan.kind === "metric" || (plan.kind === "verified" && reply.verified));
  return { ...outcome, reply: { ...reply, tables, text: isPlain ? "" : reply.text } };
}

/** A model whose query failed may still end its turn well, with an apology. */
function hasFailed({ reply, queries, isUnsure }: Outcome): boolean {
  // To say why a figure is withheld is no failure, and must not pause the report.
  if (isUnsure) return false;
  const last = queries.at(-1);
  return (
    reply.status === "failed" ||
    (last !== undefined && last.rows == null && !reply.tables.some(({ title }) => title))
  );
}

/** It has no lesson: a vote on several answers at once would not say which of them is meant. */
function merged(outcomes: Outcome[], parts: string[]): Outcome {
  const [first, second] = outcomes as [Outcome, Outcome?];
  if (!second) return first;
  const sum = (of: (outcome: Outcome) => number): number =>
    outcomes.reduce((total, each) => total + of(each), 0);
  const pasts = outcomes.flatMap(({ past }) => past ?? []);
  const exchange = {
    question: parts.join("; "),
    calls: pasts.flatMap((past) => past.exchange.calls),
    answer: [...new Set(pasts.map((past) => past.exchange.answer))].join("\n"),
  };
  return {
    reply: mergedReply(
      outcomes.map(({ reply }) => reply),
      parts,
    ),
    source: outcomes.some(({ source }) => source === "model") ? "model" : first.source,
    queries: outcomes.flatMap(({ queries }) => queries),
    modelCalls: sum(({ modelCalls }) => modelCalls),
    tokens: {
      input: sum(({ tokens }) => tokens.input),
      cached: sum(({ tokens }) => tokens.cached),
      output: sum(({ tokens }) => tokens.output),
    },
    past: pasts[0] && { ...pasts[0], exchange, failed: pasts.every(({ failed }) => failed) },
    notes: [],
  };
}

function mergedReply(replies: Reply[], parts: string[]): Reply {
  const texts = replies.map(({ status, text }, index) =>
    status === "failed" ? `${literal(parts[index] ?? "")} got no answer. ${text}` : text,
  );
  const badges = replies.flatMap(({ verified }) => verified ?? []);
  const on = badges
    .map((badge) => badge.on)
    .sort()
    .at(-1);
  return replyOf({
    status: replies.every(({ status }) => status === "failed") ? "failed" : "answered",
    text: texts.filter(Boolean).join("\n\n"),
    tables: replies.flatMap(({ tables }) => tables),
    notices: [...new Set(replies.flatMap(({ notices }) => notices))],
    sources: replies.flatMap(({ sources }) => sources),
    // One badge stands under the whole message, so every part must have earned it.
    ...(on &&
      badges.length === replies.length && {
        verified: { by: [...new Set(badges.flatMap(({ by }) => by))], on },
      }),
  });
}
