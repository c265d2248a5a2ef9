import { randomUUID } from "node:crypto";
import { MangoError } from "../../base/errors.js";
import { clip } from "../../base/text.js";
import { literal, type Reply, replyOf } from "../port/reply.js";
import { parseOrder } from "../schedules/order.js";
import { orderOf, type Schedule } from "../schedules/schedules.js";
import { questionOf } from "../schedules/services.js";
import { conditionText } from "../schedules/watch/condition.js";
import { soundPlan } from "../schedules/watching.js";
import { splitWhen } from "../schedules/when.js";
import { type Caller, type CommandSpec, type Handler, unquoted } from "./call.js";
import { confirm } from "./schedule-proposal.js";
import {
  askerOf,
  clock,
  nextRunsText,
  refuseDouble,
  requireManager,
  resumeAsOwned,
  setUp,
} from "./schedule-setup.js";

const QUESTION_CHARS = 120;

/** `rest` is the text after the id. */
type Manage = (caller: Caller, schedule: Schedule, rest: string) => Promise<Reply>;

function adding(kind: Schedule["kind"]): Handler {
  return async (caller, argument) => (await setUp(caller, parseOrder(kind, argument))).reply;
}

/** A command on one schedule of this channel, which its owner or a teacher may give. */
function managing(manage: Manage): Handler {
  return async (caller, argument) => {
    const [, id = "", rest = ""] = /^(?:now\s+)?(\S*)\s*(.*)$/is.exec(argument) ?? [];
    const all = await caller.services.schedules.inChannel(askerOf(caller));
    const schedule = all.find(({ _id }) => _id === unquoted(id));
    if (!schedule)
      throw new MangoError(`No schedule in this channel has that id; see ${caller.prefix}schedules.`);
    requireManager(caller, schedule);
    return manage(caller, schedule, rest);
  };
}

const list: Handler = async (caller) => {
  const { services, prefix } = caller;
  const all = await services.schedules.inChannel(askerOf(caller));
  if (all.length === 0)
    return replyOf({ text: `This channel has no schedules. Add one with \`${prefix}schedule\`.` });
  const people = all.map(({ owner }) => owner.id);
  return replyOf({ text: all.map((each) => lineOf(each, services.timeZone)).join("\n"), people });
};

const remove: Manage = async ({ services }, schedule) => {
  await services.schedules.remove(schedule._id);
  return done("Removed", schedule);
};

const pause: Manage = async ({ services, prefix }, schedule) => {
  if (!schedule.paused) await services.schedules.change(schedule._id, { paused: "on request" });
  return done("Paused", schedule, `To resume it, use \`${prefix}resume ${schedule._id}\`.`);
};

const resume: Manage = async (caller, schedule) => {
  const { services, policy } = caller;
  const question = questionOf(schedule, policy, randomUUID());
  if (schedule.kind === "watch" && "obstacle" in (await soundPlan(services, schedule, question))) {
    return (await setUp(caller, orderOf(schedule))).reply;
  }
  return done(
    "Resumed",
    schedule,
    await resumeAsOwned(caller, schedule),
    nextRunsText(schedule, services.timeZone),
  );
};

const runNow: Manage = async ({ services, prefix }, schedule) => {
  if (schedule.paused) throw new MangoError(`It is paused. Use ${prefix}resume ${schedule._id} first.`);
  await services.schedules.change(schedule._id, { nextRunAt: new Date() });
  const silence =
    schedule.kind === "watch"
      ? [`It posts only if it has news; \`${prefix}schedules\` shows how it went.`]
      : [];
  return done("Running", schedule, ...silence);
};

const reschedule: Manage = async (caller, schedule, time) => {
  const { services } = caller;
  const { when, rest } = splitWhen(time.replace(/^to\s+/i, ""));
  if (rest)
    throw new MangoError(
      `Give only the id and the new time. I did not expect "${clip(rest, QUESTION_CHARS)}".`,
    );
  await refuseDouble(caller, schedule._id, { ...orderOf(schedule), when });
  await services.schedules.move(schedule._id, when);
  return done(
    "Moved",
    schedule,
    schedule.paused ? "It is still paused." : nextRunsText(when, services.timeZone),
  );
};

function done(verb: string, { _id, question, owner }: Schedule, ...paragraphs: string[]): Reply {
  return replyOf({
    text: [`${verb} \`${_id}\`: ${literal(question)}`, ...paragraphs].join("\n\n"),
    people: [owner.id],
  });
}

function lineOf(schedule: Schedule, teamZone: string): string {
  const { _id, kind, label, question, condition, owner, last, paused, nextRunAt, zone = teamZone } = schedule;
  const asked = clip(question, QUESTION_CHARS) + (condition ? ` if ${conditionText(condition)}` : "");
  const facts = [
    `Owner: <@${owner.id}>`,
    `Last: ${last ? `${last.outcome}, ${clock(last.at, zone)}` : "not run yet"}`,
    paused ? `Paused: ${paused}` : `Next: ${clock(nextRunAt, zone)}`,
  ];
  return `- \`${_id}\` ${kind}, ${literal(label)}: ${literal(asked)} · ${facts.join(" · ")}`;
}

const WHEN = {
  name: "when",
  description: "Such as hourly, daily 9:00 or every monday at 9am",
  required: true,
};
const QUESTION = { name: "question", description: "The question to ask", required: true };
const CONDITION = {
  name: "condition",
  description: "Such as: if above 500, if below 10, if down 20%, if unusual",
  required: false,
};
const ID = { name: "id", description: "Its id, from the schedules command", required: true };
const PROPOSAL = { name: "id", description: "The proposal's id", required: true };

const SPECS: CommandSpec[] = [
  {
    name: "schedule",
    description: "Post an answer here on a schedule",
    arguments: [WHEN, QUESTION],
    run: adding("report"),
  },
  {
    name: "watch",
    description: "Post here when a question finds new rows, or crosses a threshold",
    arguments: [WHEN, QUESTION, CONDITION],
    run: adding("watch"),
  },
  { name: "schedules", description: "List this channel's schedules and watches", arguments: [], run: list },
  { name: "unschedule", description: "Remove a schedule or a watch", arguments: [ID], run: managing(remove) },
  {
    name: "pause",
    description: "Stop a schedule until it is resumed",
    arguments: [ID],
    run: managing(pause),
  },
  { name: "resume", description: "Start a paused schedule again", arguments: [ID], run: managing(resume) },
  { name: "run", description: "Run a schedule now", arguments: [ID], run: managing(runNow) },
  {
    name: "reschedule",
    description: "Change a schedule's time",
    arguments: [ID, WHEN],
    run: managing(reschedule),
  },
  { name: "confirm", description: "Set up a schedule that I proposed", arguments: [PROPOSAL], run: confirm },
];

export const SCHEDULE_COMMANDS: CommandSpec[] = SPECS.map((spec) => ({ ...spec, needsChannel: true }));
