import { DateTime } from "luxon";
import type { Prompt } from "../../../agent/prompt.js";
import { clip } from "../../../base/text.js";
import { type Example, inputOf, type SavedCall } from "../../../memory/entry.js";
import { isAboutData, type Obstacle, obstacleText } from "../../../memory/obstacle.js";
import { isFirstPerson } from "../../../memory/query/pointing.js";
import type { Recall } from "../../../memory/recall.js";
import { exampleText, summarise } from "../../../memory/tools.js";
import type { AttachedList } from "../../../tools/attached-list.js";
import type { Remark } from "../../port/platform.js";
import type { Known } from "../../teaching/services.js";
import { type Conversation, exchangesFor } from "../../turns/history.js";
import type { Question } from "../../turns/outcome.js";
import { notesText, quoted, section, standingText } from "./standing.js";

const EXAMPLES = 3;
const WRONG_ANSWERS = 2;
const EXAMPLE_CHARS = 2_000;
const LONGEST_EXAMPLE = 8_000;
const REMARKS_CHARS = 8_000;
const REMARK_CHARS = 2_000;
const LIST_HEAD = { rows: 3, columns: 50, cellChars: 80 };
const VIA: Record<Remark["via"], string> = {
  thread: "earlier in the thread",
  forward: "forwarded with the question",
  reply: "the question replies to this",
  link: "linked from the question",
};

/** The model's first request for a question. `stale` holds the calls in it whose values may be out of date. */
export async function promptFor(
  { text, conversation, policy, lists = [], misread }: Question,
  { recall, inspector }: Known,
  now: Date,
  obstacle: Obstacle | undefined,
): Promise<{ prompt: Prompt; stale: SavedCall[] }> {
  const { database } = inspector;
  const { timeZone } = database;
  const history = exchangesFor(conversation, policy);
  const remarks = remarksWithin(conversation);
  // A follow-up such as "and by month?" says too little to search with.
  const topic = [
    ...remarks.slice(-2).map((each) => each.text),
    ...history.slice(-2).map((each) => each.question),
    text,
  ].join("\n");

  const [examples, wrong] = await Promise.all([
    examplesFor(recall, text, topic),
    recall.markedWrong(text, WRONG_ANSWERS),
  ]);
  const known = [...history.slice(-2), ...examples].flatMap(({ calls }) => calls.flatMap(collectionOf));
  const [catalog, standing, schemas, summaries] = await Promise.all([
    database.overview(policy.hide),
    standingText(inspector, recall.hasRoomForAllNotes() ? recall.notes() : []),
    database.relevantSchemas(topic, known, policy.hide),
    Promise.all(examples.map((example) => summarise(example, inspector))),
  ]);

  // Notes are cached while they all fit. Past that, the choice changes with each question.
  const chosenNotes = recall.hasRoomForAllNotes() ? [] : recall.notesFor(topic);
  const clock = DateTime.fromJSDate(now, { zone: timeZone }).setLocale("en-US");
  const briefing = [
    `It is ${clock.toFormat("cccc yyyy-LL-dd HH:mm")} in the team's time zone, ${timeZone}.`,
    section("schemas", schemas ? [schemas] : []),
    notesText(chosenNotes, timeZone),
    section("verified_examples", summaries.map(exampleText)),
    section(
      "answers_marked_wrong",
      wrong.map((example) => wrongText(example, { recall, inspector })),
    ),
    obstacleLine(obstacle),
    isFirstPerson(topic) ? askerLine(Object.keys(policy.hide.me ?? {})) : "",
    misread
      ? `The asker did not mean the answer ${misread.map(quoted).join(", ")}. Find what they did mean, or ask.`
      : "",
    section("earlier_messages_between_people", remarks.map(remarkText)),
    section("attached_lists", lists.map(listText)),
    ...(conversation.unread?.map((sentence) => `The asker is told: ${quoted(sentence)}`) ?? []),
    conversation.hasUnread && !conversation.unread?.length
      ? "This thread has earlier messages that you cannot read."
      : "",
  ];
  return {
    prompt: { catalog, standing, history, briefing: briefing.filter(Boolean).join("\n"), question: text },
    stale: [...examples, ...wrong].flatMap(({ frozen, calls }) => (frozen ? calls : [])),
  };
}

async function examplesFor(recall: Recall, question: string, topic: string): Promise<Example[]> {
  const found = await Promise.all(
    [...new Set([question, topic])].map((text) => recall.similarExamples(text, EXAMPLES)),
  );
  const candidates = [...new Set(found.flat())].filter((example) => lengthOf(example) <= LONGEST_EXAMPLE);
  let chars = 0;
  return candidates
    .slice(0, EXAMPLES)
    .filter((example, rank) => (chars += lengthOf(example)) <= EXAMPLE_CHARS || rank === 0);
}

function lengthOf({ question, earlier, calls }: Example): number {
  return [question, ...earlier, ...calls.map(({ input }) => input)].join("\n").length;
}

function collectionOf({ input }: Pick<SavedCall, "input">): string[] {
  const { collection } = JSON.parse(input) as { collection?: unknown };
  return typeof collection === "string" ? [collection] : [];
}

function wrongText(example: Example, { recall, inspector }: Known): string {
  const { question, earlier } = example;
  const calls = inspector.callsOf(example).map((call) => ({ tool: call.tool, input: inputOf(call) }));
  const reasons = recall.reasonsFor(example).map(({ text }) => `A teacher's reason: ${quoted(text)}`);
  return [clip(exampleText({ question, earlier, calls, frozen: false }), EXAMPLE_CHARS), ...reasons].join(
    "\n",
  );
}

/** The model gets the names of the asker's attributes, and never their values. */
function askerLine(attributes: string[]): string {
  if (attributes.length === 0) return "";
  return `For "my", use a segment that has $me, or compare with {"$me":NAME}: the asker's own ${attributes.map(quoted).join(" or ")}.`;
}

/** Only what the model can act on: how the data has moved away from a saved answer. */
function obstacleLine(obstacle: Obstacle | undefined): string {
  if (!obstacle || !isAboutData(obstacle)) return "";
  return `The saved answer to this question was not replayed. Check it against the data: ${quoted(obstacleText(obstacle))}`;
}

/** Keeps the thread's first message, which may be an alert, then those that the question points to, then the newest. */
function remarksWithin({ remarks = [] }: Conversation): Remark[] {
  const all = remarks.map((remark) => ({ ...remark, text: clip(remark.text, REMARK_CHARS) }));
  const byWorth = new Set([
    ...all.slice(0, 1),
    ...all.filter(({ via }) => via !== "thread"),
    ...all.toReversed(),
  ]);
  let chars = 0;
  const kept = new Set(
    [...byWorth].filter((remark) => (chars += remarkText(remark).length) <= REMARKS_CHARS),
  );
  return all.filter((remark) => kept.has(remark));
}

function remarkText({ author, text, via, isApp }: Remark): string {
  return `${isApp ? "The app " : ""}${quoted(author)} (${VIA[via]}): ${quoted(text)}`;
}

function listText({ name, columns, rows }: AttachedList): string {
  const line = (cells: string[]): string =>
    `[${cells
      .slice(0, LIST_HEAD.columns)
      .map((cell) => quoted(clip(cell, LIST_HEAD.cellChars)))
      .join(",")}]`;
  return [
    `${quoted(name)} has ${rows.length} rows. Its columns and first rows:`,
    ...[columns, ...rows.slice(0, LIST_HEAD.rows)].map(line),
    'In a filter, {"$in":{"$column":"NAME"}} stands for all of a column\'s values. Never copy them.',
  ].join("\n");
}
