import { DateTime } from "luxon";
import type { Prompt } from "../../agent/prompt.js";
import { clip } from "../../base/text.js";
import type { Example } from "../../memory/entry.js";
import type { Recall } from "../../memory/recall.js";
import { exampleText, summarise } from "../../memory/tools.js";
import { exchangesFor } from "../turns/history.js";
import type { Question } from "../turns/outcome.js";
import type { AnsweringServices } from "./services.js";

const EXAMPLES = 3;
const EXAMPLE_CHARS = 2_000;
const LONGEST_EXAMPLE = 8_000;
const OVERHEARD_CHARS = 6_000;

/** The model's first request for a question. Nothing in it says who is asking. */
export async function promptFor(
  services: AnsweringServices,
  question: Question,
  recall: Recall,
  now: Date,
): Promise<Prompt> {
  const { hide } = question.policy;
  const history = exchangesFor(question.conversation, question.policy);
  const overheard = newestWithin(question.conversation.overheard, OVERHEARD_CHARS);
  // A follow-up such as "and by month?" says too little to search with.
  const topic = [
    ...overheard.slice(-2),
    ...history.slice(-2).map((each) => each.question),
    question.text,
  ].join("\n");

  const examples = await examplesFor(recall, question.text, topic);
  const known = [...history.slice(-2), ...examples].flatMap(({ calls }) => calls.flatMap(collectionOf));
  const [catalog, schemas] = await Promise.all([
    services.database.overview(hide),
    services.database.relevantSchemas(topic, known, hide),
  ]);

  const clock = DateTime.fromJSDate(now, { zone: services.timeZone }).setLocale("en-US");
  const briefing = [
    `It is ${clock.toFormat("cccc yyyy-LL-dd HH:mm")} in the team's time zone, ${services.timeZone}.`,
    section("schemas", schemas ? [schemas] : []),
    section(
      "team_notes",
      recall.notesFor(topic).map(({ text }) => JSON.stringify(text)),
    ),
    section("verified_examples", examples.map(textOf)),
    section(
      "earlier_messages_between_people",
      overheard.map((text) => JSON.stringify(text)),
    ),
    question.conversation.hasUnread ? "This thread has earlier messages that you cannot read." : "",
  ];
  return { catalog, history, briefing: briefing.filter(Boolean).join("\n"), question: question.text };
}

async function examplesFor(recall: Recall, question: string, topic: string): Promise<Example[]> {
  const found = await Promise.all(
    [...new Set([question, topic])].map((text) => recall.similarExamples(text, EXAMPLES)),
  );
  const candidates = [...new Set(found.flat())].filter(
    (example) => textOf(example).length <= LONGEST_EXAMPLE,
  );
  let chars = 0;
  return candidates
    .slice(0, EXAMPLES)
    .filter((example, rank) => (chars += textOf(example).length) <= EXAMPLE_CHARS || rank === 0);
}

function textOf(example: Example): string {
  return exampleText(summarise(example));
}

function collectionOf({ input }: { input: string }): string[] {
  const { collection } = JSON.parse(input) as { collection?: unknown };
  return typeof collection === "string" ? [collection] : [];
}

function newestWithin(texts: string[], limit: number): string[] {
  let chars = 0;
  return texts
    .map((text) => clip(text, limit / 3))
    .reverse()
    .filter((text) => (chars += text.length) <= limit)
    .reverse();
}

function section(tag: string, lines: string[]): string {
  return lines.length > 0 ? [`<${tag}>`, ...lines, `</${tag}>`].join("\n") : "";
}
