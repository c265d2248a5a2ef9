import { DateTime } from "luxon";
import { MangoError } from "../../base/errors.js";
import { clip } from "../../base/text.js";
import {
  approvedAt,
  type Entry,
  type Example,
  inputOf,
  NOTE_LIMIT,
  SHARED,
  thumbsUp,
  wordingOf,
} from "../../memory/entry.js";
import { literal, type Reply, replyOf } from "../port/reply.js";
import { stateOf } from "../review/state.js";
import { effectsOf } from "../teaching/note-effects.js";
import { adopt, type Judge, keep } from "../teaching/rulings.js";
import { type Known, memoryUnder } from "../teaching/services.js";
import { creditOf, peopleNamedIn, peopleOf, vouchersOf } from "../teaching/vouchers.js";
import { type Caller, type CommandSpec, type Handler, requireTeacher, unquoted } from "./call.js";
import { REVIEW_COMMAND } from "./review.js";

const LISTED = 25;
const WORDING_CHARS = 200;
const QUERY_CHARS = 8_000;
const ID = { name: "id", description: "Its id, from the memory command", required: true };

const remember: Handler = async (caller, text) => {
  requireTeacher(caller);
  requireShort("note", text);
  const { services, policy, user, prefix } = caller;
  const scope = policy.scope.write;
  const note = await services.memory.remember(text, { scope, user });
  const { notices, offers } = await effectsOf(note, await memoryUnder(services, policy), {
    platform: platformOf(caller),
    prefix,
  });
  const reach = scope === SHARED ? "for everyone" : "for this channel only";
  return replyOf({
    text: `Saved to memory ${reach} (\`${note._id}\`): ${literal(text)}`,
    notices,
    ...(offers.length > 0 && { actions: offers }),
  });
};

const memory: Handler = async (caller, words) => {
  const known = await memoryUnder(caller.services, caller.policy);
  const named = await known.recall.get(unquoted(words));
  const entries = named ? [named] : await known.recall.list(words, LISTED + 1);
  if (entries.length === 0) {
    const empty = `My memory is empty. Approve an answer, or use \`${caller.prefix}remember\`.`;
    return replyOf({ text: words ? "Nothing in my memory matches that." : empty });
  }
  const shown = entries.slice(0, LISTED);
  const lines = await Promise.all(
    shown.map((entry) => lineOf(entry, known, caller, named ? NOTE_LIMIT : WORDING_CHARS)),
  );
  const details = named?.kind === "example" ? detailsOf(named, known) : [];
  return replyOf({
    text: [lines.join("\n"), ...details].join("\n\n"),
    notices: entries.length > LISTED ? [`These are the first ${LISTED}. Add words to find others.`] : [],
    people: shown.flatMap((entry) => votersOf(entry, caller).by),
  });
};

const forget: Handler = async (caller, argument) => {
  const entry = await entryToChange(caller, argument);
  if (entry.scope !== caller.policy.scope.write) {
    throw new MangoError("That one is shared by everyone, so forget it from a public channel.");
  }
  await caller.services.memory.forget(entry._id);
  return replyOf({ text: `Forgot ${excerptOf(entry, WORDING_CHARS)}` });
};

const why: Handler = async (caller, argument) => {
  const [, id = "", text = ""] = /^(\S+)\s*(.*)$/s.exec(argument) ?? [];
  const example = await entryToChange(caller, id);
  const { services, policy, user, prefix } = caller;
  const { recall } = await memoryUnder(services, policy);
  if (example.kind !== "example" || recall.thumbsDownOn(example).length === 0) {
    throw new MangoError("That has no thumbs-down, so there is nothing to explain.");
  }
  if (!text) throw new MangoError(`Add the reason: ${prefix}why ${id} REASON`);
  requireShort("reason", text);
  await services.memory.addReason(example._id, { scope: policy.scope.write, user, text, at: new Date() });
  return replyOf({ text: "Thanks. The model will see that the next time this is asked." });
};

const keepEntry: Handler = async (caller, id) =>
  ruling(await keep(judgeOf(caller), await entryToChange(caller, id)));

const adoptEntry: Handler = async (caller, id) => {
  const entry = await entryToChange(caller, id);
  if (entry.kind === "note")
    throw new MangoError("That is a note. Only an approved follow-up can be adopted.");
  return ruling(await adopt(judgeOf(caller), entry));
};

async function entryToChange(caller: Caller, id: string): Promise<Entry> {
  requireTeacher(caller);
  const entry = await (await memoryUnder(caller.services, caller.policy)).recall.get(unquoted(id));
  if (!entry) throw new MangoError(`Nothing in my memory here has that id; see ${caller.prefix}memory.`);
  return entry;
}

function requireShort(what: string, { length }: string): void {
  if (length > NOTE_LIMIT) {
    throw new MangoError(
      `A ${what} can have at most ${NOTE_LIMIT} characters, and that has ${length}; split it up.`,
    );
  }
}

function platformOf({ user }: Caller): string {
  return user.slice(0, user.indexOf(":"));
}

function judgeOf(caller: Caller): Judge {
  return { ...caller, platform: platformOf(caller) };
}

function ruling([lead = "", ...notices]: string[]): Reply {
  return replyOf({ text: literal(lead), notices, people: peopleNamedIn(notices) });
}

/** Those who approved it, or else those who marked it wrong. */
function votersOf(entry: Entry, caller: Caller): ReturnType<typeof peopleOf> {
  const platform = platformOf(caller);
  return thumbsUp(entry).length > 0
    ? vouchersOf(entry, platform)
    : peopleOf(
        entry.votes.map(({ user }) => user),
        platform,
      );
}

async function lineOf(entry: Entry, known: Known, caller: Caller, length: number): Promise<string> {
  const { name, replays } = await stateOf(entry, known);
  const at = thumbsUp(entry).length > 0 ? approvedAt(entry) : entry.learnedAt.getTime();
  const day = DateTime.fromMillis(at, { zone: caller.services.timeZone }).toISODate();
  const who = entry.votes.length > 0 ? `${creditOf(votersOf(entry, caller))} ` : "";
  const facts = [`${who}on ${day}`, ...(replays ? [literal(replays)] : [])].join("; ");
  return `- \`${entry._id}\` ${name}${entry.scope === SHARED ? "" : ", only here"}: ${excerptOf(entry, length)} (${facts})`;
}

function detailsOf(example: Example, { recall }: Known): string[] {
  const calls = example.calls.map(
    (call) => `${call.tool} ${JSON.stringify({ ...inputOf(call), show: undefined })}`,
  );
  // An indented block, since no text within it can close it.
  const block = calls.map((call) => `    ${clip(call, QUERY_CHARS)}`).join("\n");
  return [
    "Its query:",
    block,
    ...recall.reasonsFor(example).map(({ text }) => `Reason for its thumbs-down: ${literal(text)}`),
  ];
}

function excerptOf(entry: Entry, length: number): string {
  return literal(clip(wordingOf(entry).replaceAll(/\s+/g, " "), length));
}

export const MEMORY_COMMANDS: CommandSpec[] = [
  {
    name: "remember",
    description: "Save a note, such as what a term means",
    arguments: [{ name: "text", description: "The note", required: true }],
    run: remember,
  },
  {
    name: "memory",
    description: "List or search verified questions and notes",
    arguments: [{ name: "words", description: "What to look for, or an id", required: false }],
    run: memory,
  },
  { name: "forget", description: "Remove a verified question or a note", arguments: [ID], run: forget },
  {
    name: "why",
    description: "Give the reason for a thumbs-down",
    arguments: [ID, { name: "reason", description: "What is wrong with the answer", required: true }],
    run: why,
  },
  {
    name: "keep",
    description: "Rule that an answer is right, or that a note changes no answer",
    arguments: [ID],
    run: keepEntry,
  },
  {
    name: "adopt",
    description: "Make a follow-up the answer to its thread's first question",
    arguments: [ID],
    run: adoptEntry,
  },
  REVIEW_COMMAND,
];
