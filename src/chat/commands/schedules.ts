import { DateTime } from "luxon";
import { MangoError } from "../../base/errors.js";
import { clip } from "../../base/text.js";
import type { Asker } from "../access/policy.js";
import { matchFor } from "../answering/replay.js";
import { recallFor } from "../answering/services.js";
import { PlaceGoneError } from "../port/platform.js";
import { literal, type Reply, replyOf } from "../port/reply.js";
import type { Schedule } from "../schedules/schedules.js";
import { nextRuns, splitWhen } from "../schedules/when.js";
import { type Caller, type CommandSpec, type Handler, requireTeacher, unquoted } from "./call.js";

const QUESTION_CHARS = 120;

const schedule: Handler = (caller, argument) => add(caller, "report", argument);
const watch: Handler = (caller, argument) => add(caller, "watch", argument);

const schedules: Handler = async (caller) => {
  const { services, prefix } = caller;
  const all = await services.schedules.inChannel(askerOf(caller));
  if (all.length === 0)
    return replyOf({ text: `This channel has no schedules. Add one with \`${prefix}schedule\`.` });
  const people = all.map(({ owner }) => owner.id);
  return replyOf({ text: all.map((each) => lineOf(each, services.timeZone)).join("\n"), people });
};

const unschedule: Handler = async (caller, argument) => {
  const asker = askerOf(caller);
  const found = (await caller.services.schedules.inChannel(asker)).find(
    ({ _id }) => _id === unquoted(argument),
  );
  if (!found) throw new MangoError(`No schedule in this channel has that id; see ${caller.prefix}schedules.`);
  if (found.owner.id !== asker.user.id) requireTeacher(caller);
  await caller.services.schedules.remove(found._id);
  return replyOf({ text: `Removed \`${found._id}\`: ${literal(found.question)}` });
};

async function add(caller: Caller, kind: Schedule["kind"], argument: string): Promise<Reply> {
  const { services, policy } = caller;
  const asker = askerOf(caller);
  if (asker.channel.privateThread) {
    throw new MangoError("A schedule would post outside this private thread, so make it in a channel.");
  }
  const { when, rest } = splitWhen(argument);
  const question = unquoted(rest).replaceAll(/\s+/g, " ");
  if (!question)
    throw new MangoError(
      `Add the question after the time, as in: ${when.label} How many orders came in yesterday?`,
    );

  const match = await matchFor(services, await recallFor(services, policy), question, policy);
  const obstacle = match
    ? match.obstacle && `it cannot be replayed: ${match.obstacle}`
    : "it is not verified";
  const remedy = "Ask it in a new thread and give the answer a thumbs-up.";
  if (obstacle && kind === "watch")
    throw new MangoError(`A watch needs a verified, replayable question, and ${obstacle}. ${remedy}`);

  // A look-up that merely fails is no reason to refuse: each run makes its own.
  await caller.platform?.channel(asker.channel.id).catch((error: unknown) => {
    if (error instanceof PlaceGoneError) throw error;
  });
  const same = await services.schedules.find(asker, kind, when, question);
  if (same && same.owner.id !== asker.user.id) requireTeacher(caller);
  const { _id } = await services.schedules.add(asker, kind, when, question);
  const runs = nextRuns(when.cron, services.timeZone, new Date(), 3).map((run) =>
    clock(run, services.timeZone),
  );
  const paragraphs = [
    `${kind === "watch" ? "Watching" : "Scheduled"} as \`${_id}\`: ${literal(question)}`,
    `Next runs (${services.timeZone}): ${runs.join(", ")}.`,
    obstacle
      ? `It will go to the model each time, since ${literal(obstacle)}. ${remedy}`
      : "It is verified, so it needs no model call.",
    obstacle && !services.model ? "No model key is set, so until then it will fail." : "",
    kind === "watch"
      ? "I will post here when it finds rows that differ from the last run's, and once when it clears."
      : "",
  ];
  return replyOf({ text: paragraphs.filter(Boolean).join("\n\n") });
}

function askerOf({ asker }: Caller): Asker {
  if (!asker) throw new MangoError("Schedules post to a channel, so manage them from Slack or Discord.");
  return asker;
}

function lineOf(
  { _id, kind, label, question, owner, last, paused, nextRunAt }: Schedule,
  timeZone: string,
): string {
  const facts = [
    `Owner: <@${owner.id}>`,
    `Last: ${last ? `${last.outcome}, ${clock(last.at, timeZone)}` : "not run yet"}`,
    paused ? `Paused: ${paused}` : `Next: ${clock(nextRunAt, timeZone)}`,
  ];
  return `- \`${_id}\` ${kind}, ${literal(label)}: ${literal(clip(question, QUESTION_CHARS))} · ${facts.join(" · ")}`;
}

function clock(date: Date, zone: string): string {
  return DateTime.fromJSDate(date, { zone }).setLocale("en-US").toFormat("ccc yyyy-LL-dd HH:mm");
}

const WHEN = { name: "when", description: "Such as hourly, daily 9:00 or weekdays 9am", required: true };
const QUESTION = { name: "question", description: "The question to ask", required: true };

export const SCHEDULE_COMMANDS: CommandSpec[] = [
  {
    name: "schedule",
    description: "Post an answer here on a schedule",
    arguments: [WHEN, QUESTION],
    needsChannel: true,
    run: schedule,
  },
  {
    name: "watch",
    description: "Post here when a verified question finds rows",
    arguments: [WHEN, QUESTION],
    needsChannel: true,
    run: watch,
  },
  {
    name: "schedules",
    description: "List this channel's schedules and watches",
    arguments: [],
    needsChannel: true,
    run: schedules,
  },
  {
    name: "unschedule",
    description: "Remove a schedule or a watch",
    arguments: [{ name: "id", description: "Its id, from the schedules command", required: true }],
    needsChannel: true,
    run: unschedule,
  },
];
