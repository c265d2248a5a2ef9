import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { DateTime } from "luxon";
import { MangoError } from "../../base/errors.js";
import { refusalOf, type Asker } from "../access/policy.js";
import { planFor } from "../answering/saved.js";
import { PlaceGoneError } from "../port/platform.js";
import { literal, type Reply, replyOf } from "../port/reply.js";
import type { Order } from "../schedules/order.js";
import { partsOf, runReport } from "../schedules/report.js";
import { isSame, type Schedule, type Setup } from "../schedules/schedules.js";
import { questionOf } from "../schedules/services.js";
import { headed } from "../schedules/verdict.js";
import { HOW_TO_VERIFY, setUpWatch } from "../schedules/watch-setup.js";
import { isRelative } from "../schedules/watch/condition.js";
import { thresholdText } from "../schedules/watch/crossings.js";
import { soundPlan } from "../schedules/watching.js";
import { nextRuns, type When } from "../schedules/when.js";
import type { Question } from "../turns/outcome.js";
import type { Caller } from "./call.js";

const SETUP_MS = 5 * 60_000;
const ROWS_SHOWN = 10;

interface Prepared {
  setup: Setup;
  /** Markdown paragraphs on how it will run. */
  about: string[];
  /** What a watch finds at this moment. */
  now?: Reply;
}

/** Saves a schedule. Giving the same one again resumes it, and gives a watch today's verified query. */
export async function setUp(caller: Caller, order: Order): Promise<{ schedule: Schedule; reply: Reply }> {
  const { services, policy } = caller;
  const asker = askerOf(caller);
  if (asker.channel.privateThread) {
    throw new MangoError("A schedule would post outside this private thread, so make it in a channel.");
  }
  // A look-up that merely fails is no reason to refuse: each run makes its own.
  await caller.platform?.channel(asker.channel.id).catch((error: unknown) => {
    if (error instanceof PlaceGoneError) throw error;
  });
  const question = questionOf({ platform: asker.platform, question: order.question }, policy, randomUUID());
  const prepare = order.kind === "watch" ? prepareWatch : prepareReport;
  const { setup, about, now } = await prepare(caller, { ...question, asker: caller.user }, order).catch(
    (error: unknown) => asItStands(caller, question, order, error),
  );
  const { schedule, isNew } = await services.schedules.add(asker, order, setup);
  const renewal = isNew ? [] : await renew(caller, schedule, setup);
  if (isNew && order.kind === "report") {
    caller.followUp?.(async (signal) => {
      const { outcome } = await runReport(services, schedule, question, signal);
      return headed(outcome.reply, "Preview, for you alone", order.question);
    });
  }

  const paragraphs = [
    `${order.kind === "watch" ? "Watching" : "Scheduled"} as \`${schedule._id}\`: ${literal(order.question)}`,
    ...renewal,
    nextRunsText(order.when, services.timeZone),
    ...about,
  ];
  const tables = (now?.tables ?? []).map(({ chart: _chart, query: _query, ...table }) => ({
    ...table,
    rows: table.rows.slice(0, ROWS_SHOWN),
  }));
  return { schedule, reply: replyOf({ text: paragraphs.join("\n\n"), tables, people: [schedule.owner.id] }) };
}

async function prepareWatch({ services }: Caller, question: Question, order: Order): Promise<Prepared> {
  const { setup, now } = await setUpWatch(
    { services, question, signal: AbortSignal.timeout(SETUP_MS) },
    order,
  );
  const { threshold } = setup;
  const news = order.condition
    ? "once when a run of unusual figures begins, and once when it ends"
    : "when it finds new rows, and once when it clears";
  if (!threshold) return { setup, now, about: [`I will post here ${news}. It finds now:`] };
  const against = isRelative(threshold) ? ` on the previous ${threshold.earlier ? "period" : "run"}` : "";
  const event = literal(`${threshold.column} is ${thresholdText(threshold)}${against}`);
  const wait =
    threshold.test === "below" && setup.openPeriod ? " A low total counts only when its period is over." : "";
  const isZero = threshold.isTotal && now.tables[threshold.table]?.rows.length === 0;
  return {
    setup,
    now,
    about: [
      `I will post here once when ${event}, and once when that ends.${wait} It is now${isZero ? " 0." : ":"}`,
    ],
  };
}

/** A watch that the channel has goes on with its own query, even if the question could not be set up today. */
async function asItStands(
  caller: Caller,
  question: Question,
  order: Order,
  error: unknown,
): Promise<Prepared> {
  const { services } = caller;
  const same = (await services.schedules.inChannel(askerOf(caller))).find((other) => isSame(other, order));
  if (
    !(error instanceof MangoError) ||
    !same?.plan ||
    "obstacle" in (await soundPlan(services, same, question))
  )
    throw error;
  const about = `It keeps the query that it was set up with. ${literal(error.message)}`;
  return { setup: { plan: same.plan, threshold: same.threshold }, about: [about] };
}

async function prepareReport({ services, followUp }: Caller, question: Question): Promise<Prepared> {
  const parts = await partsOf(services, question);
  const plan = parts ? undefined : await planFor(services, question);
  const preview = followUp ? ["A preview follows, which only you will see."] : [];
  if (parts || (plan && !("obstacle" in plan))) {
    const what = parts ? `Its ${parts.length} questions make one message, with` : "It needs";
    return { setup: parts ? { hasParts: true } : {}, about: [`${what} no model call.`, ...preview] };
  }
  const why = plan
    ? `it cannot be replayed: ${plan.obstacle}`
    : question.text.includes(";")
      ? "not every question between its semicolons is a verified or metric question"
      : "it is not verified";
  const toModel = `It will go to the model each time, since ${literal(why)}. ${HOW_TO_VERIFY}`;
  return {
    setup: {},
    about: [toModel, ...(services.model ? preview : ["No model key is set, so until then it will fail."])],
  };
}

/** Returns what to tell the caller. */
async function renew(caller: Caller, schedule: Schedule, setup: Setup): Promise<string[]> {
  const { schedules } = caller.services;
  requireManager(caller, schedule);
  const essence = ({ plan, threshold }: Setup): unknown =>
    JSON.parse(JSON.stringify([plan?.calls, plan?.example, threshold]));
  const hasNewQuery = schedule.plan !== undefined && !isDeepStrictEqual(essence(schedule), essence(setup));
  if (hasNewQuery) await schedules.setUpAgain(schedule._id, setup);
  const { unsure = [], accepted = [] } = schedule;
  // With no survey, its query could not be run just now.
  const accepts = !hasNewQuery && setup.survey !== undefined && unsure.length > 0;
  if (accepts) await schedules.change(schedule._id, { accepted: [...new Set([...accepted, ...unsure])] });
  const ownership = await resumeAsOwned(caller, schedule);
  const state = schedule.paused
    ? "This channel had it paused, and it is now on again."
    : "This channel already had it.";
  return [
    [
      state,
      ...(hasNewQuery ? ["It now runs the query that is verified today."] : []),
      ...(accepts ? ["What made it unsure now counts as harmless."] : []),
      ownership,
    ].join(" "),
  ];
}

/** A schedule runs as its owner, so it changes hands only if they can no longer ask here. Returns a sentence on that. */
export async function resumeAsOwned(caller: Caller, schedule: Schedule): Promise<string> {
  const { services, platform } = caller;
  const asker = askerOf(caller);
  const { _id, owner } = schedule;
  const person = owner.id === asker.user.id ? asker.user : await platform?.person(owner.id, asker.channel);
  const isLeft = !person || refusalOf(services.access, { ...asker, user: person }) !== undefined;
  if (isLeft) await services.schedules.change(_id, { owner: asker.user });
  await services.schedules.resume(schedule);
  return isLeft
    ? `You are now its owner, since <@${owner.id}> can no longer ask here.`
    : `Its owner is still <@${owner.id}>.`;
}

export function requireManager(caller: Caller, { _id, owner }: Schedule): void {
  if (owner.id === askerOf(caller).user.id || caller.policy.canTeach) return;
  const { contact } = caller.services.access;
  throw new MangoError(
    `The schedule ${_id} is someone else's. Only teachers can change it; to become one, ask ${contact}.`,
  );
}

export async function refuseDouble(caller: Caller, id: string, order: Order): Promise<void> {
  const others = await caller.services.schedules.inChannel(askerOf(caller));
  const same = others.find((other) => other._id !== id && isSame(other, order));
  if (same) throw new MangoError(`The schedule ${same._id} already asks that at this time.`);
}

export function askerOf({ asker }: Caller): Asker {
  if (!asker) throw new MangoError("Schedules post to a channel, so manage them from Slack or Discord.");
  return asker;
}

export function nextRunsText({ cron, zone: own }: When, teamZone: string): string {
  const zone = own ?? teamZone;
  const runs = nextRuns(cron, zone, new Date(), 3).map((run) => clock(run, zone));
  return `Next runs (${zone}): ${runs.join(", ")}.`;
}

export function clock(date: Date, zone: string): string {
  return DateTime.fromJSDate(date, { zone }).setLocale("en-US").toFormat("ccc yyyy-LL-dd HH:mm");
}
