import { describePolicy } from "../access/describe.js";
import { literal, replyOf } from "../port/reply.js";
import type { Handler } from "./call.js";

export const access: Handler = async ({ services, policy, asker }) => {
  const lines = await describePolicy(services, policy, asker);
  return replyOf({
    text: [
      "What applies to you here:",
      lines.map(([heading, text]) => `- **${heading}:** ${literal(text)}`).join("\n"),
    ].join("\n\n"),
    notices: asker ? [`To change that, ask ${services.access.contact}.`] : [],
  });
};
