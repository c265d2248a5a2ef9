import { suggestions } from "../answering/suggestions.js";
import { type Reply, replyOf } from "../port/reply.js";
import type { Caller, CommandSpec } from "./call.js";

export async function help(caller: Caller, all: CommandSpec[]): Promise<Reply> {
  const { services, policy, asker } = caller;
  const commands = all.filter(({ needsChannel }) => asker ?? !needsChannel);
  const lines = commands.map((command) => `- \`${synopsis(command, caller)}\`: ${command.description}`);
  const intro = asker
    ? "Mention me with a question about your data. A thumbs-up on my answer teaches me, and a thumbs-down takes it back."
    : "Type a question about your data.";
  return replyOf({
    text: [intro, await suggestions(services, policy), "Commands:", lines.join("\n")]
      .filter(Boolean)
      .join("\n\n"),
  });
}

export function synopsis({ name, arguments: values }: CommandSpec, { prefix, platform }: Caller): string {
  return [
    prefix + (platform?.commandPath?.(name) ?? name),
    ...values.map((value) => (value.required ? `<${value.name}>` : `[${value.name}]`)),
  ].join(" ");
}
