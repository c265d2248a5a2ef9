import { sampleQuestions } from "../../metrics/reading/suggestions.js";
import type { Term } from "../../metrics/terms.js";
import type { Policy } from "../access/policy.js";
import { literal, type Reply, replyOf } from "../port/reply.js";
import { memoryUnder } from "../teaching/services.js";
import type { Question } from "../turns/outcome.js";
import type { AnsweringServices } from "./services.js";

const SUGGESTED = 8;
const SUGGESTION_CHARS = 150;

/** The answer to a mention with no question. */
export async function helpReply(services: AnsweringServices, { policy, platform }: Question): Promise<Reply> {
  const parts = [
    "Ask me a question about your data.",
    await suggestions(services, policy),
    "`/mango help` lists my commands.",
    // Discord may hide the text of a message that mentions only the bot's role.
    platform === "discord" ? "If you did ask one, mention the Mango marked APP rather than its role." : "",
  ];
  return replyOf({ text: parts.filter(Boolean).join("\n\n") });
}

/** Questions to try, as Markdown. Help must not fail with a database, so it is then empty. */
export async function suggestions(services: AnsweringServices, policy: Policy): Promise<string> {
  try {
    const { recall } = await memoryUnder(services, policy);
    const [entries, metrics] = await Promise.all([
      recall.list("", SUGGESTED * 5),
      sampleQuestions({ database: services.database, hide: policy.hide }),
    ]);
    const verified = entries
      .flatMap((entry) =>
        entry.kind === "example" && !entry.obstacle && recall.isChosen(entry) ? [entry.question] : [],
      )
      .filter((question) => question.length <= SUGGESTION_CHARS && !question.includes("\n"));
    const lists = [
      ...(metrics.length > 0 ? [listed("Try a metric:", metrics)] : []),
      ...(verified.length > 0 ? [listed("Try a verified question:", verified.slice(0, SUGGESTED))] : []),
    ];
    if (lists.length > 0) return lists.join("\n\n");

    const names = (await services.database.collectionNames(policy.hide)).slice(0, 2);
    const asked = names.map((name, index) =>
      index === 0 ? `How many ${name} are there?` : `Show the five newest ${name}.`,
    );
    return listed("For example:", ["What data do we have?", ...asked]);
  } catch (error) {
    services.logger.warn({ err: error }, "Could not suggest questions");
    return "";
  }
}

/** `lead` is Markdown, and the items are plain text. */
export function listed(lead: string, items: string[]): string {
  return `${lead}\n\n${items.map((item) => `- ${literal(item)}`).join("\n")}`;
}

/** Definitions in full, as Markdown. */
export function termsText(terms: Term[]): string {
  const paragraphs = terms.map(({ names: [name = ""], kind, meaning, workings }) =>
    [`**${literal(name)}** (${kind})`, literal(meaning), literal(workings)].filter(Boolean).join("\n"),
  );
  return paragraphs.join("\n\n");
}
