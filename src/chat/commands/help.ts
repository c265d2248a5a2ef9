import { isVerified } from "../../memory/entry.js";
import type { Question } from "../turns/outcome.js";
import { type Core, recallFor } from "../core.js";
import type { Policy } from "../access/policy.js";
import { literal, type Reply, replyOf } from "../port/reply.js";
import type { Handler } from "./call.js";
import { COMMANDS, type CommandSpec } from "./list.js";

const SUGGESTED = 8;
const SUGGESTION_CHARS = 150;
const CHANNEL_COMMANDS = new Set(["schedule", "watch", "schedules", "unschedule"]);

export const help: Handler = async ({ core, policy, asker, prefix }) => {
  const commands = COMMANDS.filter(({ name }) => asker ?? !CHANNEL_COMMANDS.has(name));
  const lines = commands.map((command) => `- \`${synopsis(command, prefix)}\`: ${command.description}`);
  const intro = asker
    ? "Mention me with a question about your data. A thumbs-up on my answer teaches me, and a thumbs-down takes it back."
    : "Type a question about your data.";
  return replyOf({
    text: [intro, await suggestions(core, policy), "Commands:", lines.join("\n")]
      .filter(Boolean)
      .join("\n\n"),
  });
};

/** The answer to a mention with no question. */
export async function helpReply(core: Core, { policy, platform }: Question): Promise<Reply> {
  const parts = [
    "Ask me a question about your data.",
    await suggestions(core, policy),
    "`/mango help` lists my commands.",
    // Discord may hide the text of a message that mentions only the bot's role.
    platform === "discord" ? "If you did ask one, mention the Mango marked APP rather than its role." : "",
  ];
  return replyOf({ text: parts.filter(Boolean).join("\n\n") });
}

export function synopsis({ name, arguments: values }: CommandSpec, prefix: string): string {
  return [
    prefix + name,
    ...values.map((value) => (value.required ? `<${value.name}>` : `[${value.name}]`)),
  ].join(" ");
}

/** Questions to try, as Markdown. Help must not fail with a database, so it is then empty. */
export async function suggestions(core: Core, policy: Policy): Promise<string> {
  const listed = (lead: string, questions: string[]): string =>
    `${lead}\n\n${questions.map((question) => `- ${literal(question)}`).join("\n")}`;
  try {
    const entries = await (await recallFor(core, policy)).list("", SUGGESTED * 5);
    const verified = entries
      .flatMap((entry) =>
        entry.kind === "example" && isVerified(entry) && !entry.obstacle ? [entry.question] : [],
      )
      .filter((question) => question.length <= SUGGESTION_CHARS && !question.includes("\n"));
    if (verified.length > 0)
      return listed("Try a verified question:", [...new Set(verified)].slice(0, SUGGESTED));

    const names = (await core.database.collectionNames(policy.hide)).slice(0, 2);
    const asked = names.map((name, index) =>
      index === 0 ? `How many ${name} are there?` : `Show the five newest ${name}.`,
    );
    return listed("For example:", ["What data do we have?", ...asked]);
  } catch (error) {
    core.logger.warn({ err: error }, "Could not suggest questions");
    return "";
  }
}
