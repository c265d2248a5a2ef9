import { QUESTION_LIMIT } from "../answering/answer.js";
import { failureOf } from "../answering/cause.js";
import { failure, type Reply } from "../port/reply.js";
import type { Caller } from "./call.js";
import { synopsis } from "./help.js";
import { COMMANDS } from "./list.js";

/** Runs the text after `/mango`. It never rejects, and never waits for the model. */
export async function runCommand(caller: Caller, text: string): Promise<Reply> {
  const [, word = "", argument = ""] = /^(\S*)\s*(.*)$/s.exec(text.trim()) ?? [];
  const command = COMMANDS.find(({ name }) => name === (word.toLowerCase() || "help"));
  if (text.length > QUESTION_LIMIT)
    return failure(`A command can have at most ${QUESTION_LIMIT} characters.`);
  if (!command) {
    const hint = caller.asker ? " To ask a question, mention me in a message." : "";
    return failure(`I have no command "${word.slice(0, 40)}"; see ${caller.prefix}help.${hint}`);
  }
  if (!argument && command.arguments.some(({ required }) => required)) {
    return failure(`Use it like this: ${synopsis(command, caller)}`);
  }
  try {
    return await command.run(caller, argument);
  } catch (error) {
    return failureOf(error, caller.services.logger);
  }
}
