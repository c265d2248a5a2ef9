import { MangoError } from "../../base/errors.js";
import { clip } from "../../base/text.js";
import { type Entry, isVerified, NOTE_LIMIT, SHARED, wordingOf } from "../../memory/entry.js";
import { recallFor } from "../answering/services.js";
import { literal, replyOf } from "../port/reply.js";
import { type CommandSpec, type Handler, requireTeacher, unquoted } from "./call.js";

const LISTED = 25;
const WORDING_CHARS = 200;

const remember: Handler = async (caller, text) => {
  requireTeacher(caller);
  if (text.length > NOTE_LIMIT) {
    throw new MangoError(
      `A note can have at most ${NOTE_LIMIT} characters, and that has ${text.length}; split it up.`,
    );
  }
  const scope = caller.policy.scope.write;
  const note = await caller.services.memory.remember(text, { scope, user: caller.user });
  const reach = scope === SHARED ? "for everyone" : "for this channel only";
  return replyOf({ text: `Saved to memory ${reach} (\`${note._id}\`): ${literal(text)}` });
};

const memory: Handler = async ({ services, policy, prefix }, words) => {
  const entries = await (await recallFor(services, policy)).list(words, LISTED + 1);
  if (entries.length === 0) {
    const empty = `My memory is empty. Approve an answer, or use \`${prefix}remember\`.`;
    return replyOf({ text: words ? "Nothing in my memory matches that." : empty });
  }
  const lines = entries
    .slice(0, LISTED)
    .map((entry) => `- \`${entry._id}\` ${stateOf(entry)}: ${excerptOf(entry)}`);
  const notices = entries.length > LISTED ? [`These are the first ${LISTED}. Add words to find others.`] : [];
  return replyOf({ text: lines.join("\n"), notices });
};

const forget: Handler = async (caller, argument) => {
  requireTeacher(caller);
  const { services, policy, prefix } = caller;
  const entry = await (await recallFor(services, policy)).get(unquoted(argument));
  if (!entry) throw new MangoError(`Nothing in my memory here has that id; see ${prefix}memory.`);
  if (entry.scope !== policy.scope.write) {
    throw new MangoError("That one is shared by everyone, so forget it from a public channel.");
  }
  await services.memory.forget(entry._id);
  return replyOf({ text: `Forgot ${excerptOf(entry)}` });
};

function stateOf(entry: Entry): string {
  const state = isVerified(entry) ? "verified" : entry.votes.length > 0 ? "withdrawn" : "unverified";
  return `${state} ${entry.kind}${entry.scope === SHARED ? "" : ", only here"}`;
}

function excerptOf(entry: Entry): string {
  return literal(clip(wordingOf(entry).replaceAll(/\s+/g, " "), WORDING_CHARS));
}

export const MEMORY_COMMANDS: CommandSpec[] = [
  {
    name: "remember",
    description: "Save one of the team's definitions",
    arguments: [{ name: "text", description: "The definition", required: true }],
    run: remember,
  },
  {
    name: "memory",
    description: "List or search verified questions and notes",
    arguments: [{ name: "words", description: "What to look for", required: false }],
    run: memory,
  },
  {
    name: "forget",
    description: "Remove a verified question or a note",
    arguments: [{ name: "id", description: "Its id, from the memory command", required: true }],
    run: forget,
  },
];
