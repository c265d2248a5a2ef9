import { z } from "zod";
import { MangoError } from "../../base/errors.js";
import { ToolExecutionError } from "../../base/tool-error.js";
import { type Tool, tool } from "../../tools/tool.js";
import { PROPOSE_SCHEDULE } from "../answering/proposal.js";
import type { Proposal } from "../turns/outcome.js";
import { type Order, parseOrder } from "./order.js";
import { conditionText } from "./watch/condition.js";

const ANY_ROWS = /^(?:if )?(?:any|new) rows?$/i;

/** It only checks the wording. The command's own rules apply when the asker confirms. */
export function proposeSchedule(timeZone: string): Tool {
  return tool({
    name: PROPOSE_SCHEDULE,
    description: "Offer a recurring report here or, with a condition, an alert. The asker then confirms it.",
    input: z.strictObject({
      when: z.string().describe("As: hourly, daily 9:00, mon,thu 9am, or a cron"),
      question: z.string().describe("Stands alone. Repeat an earlier one word for word"),
      condition: z
        .string()
        .optional()
        .describe("As: above 500, below 10, up 20%, down 20%, unusual, any rows"),
    }),
    offered: (_hide, turn) => turn?.canSchedule === true,
    showsValues: false,
    progress: () => "Drafting a schedule",
    handler(input): Proposal {
      try {
        return { ...input, summary: summaryOf(proposedOrder(input), timeZone) };
      } catch (error) {
        throw error instanceof MangoError ? new ToolExecutionError(error.message) : error;
      }
    },
    toText: ({ summary }) => `Proposed, and not scheduled until the asker confirms: ${summary}`,
  });
}

/** Read as the command with the same words would be. */
export function proposedOrder({ when, question, condition: given = "" }: Omit<Proposal, "summary">): Order {
  const condition = given.trim();
  const isThreshold = condition !== "" && !ANY_ROWS.test(condition);
  const ending = isThreshold ? ` if ${condition.replace(/^if /i, "")}` : "";
  const order = parseOrder(
    condition ? "watch" : "report",
    `"${when.replaceAll('"', "")}" ${question}${ending}`,
  );
  if (isThreshold && !order.condition) {
    throw new MangoError(
      "The condition must be like: above 500, below 10, up 20%, down 20%, unusual, any rows.",
    );
  }
  return order;
}

function summaryOf({ kind, when, question, condition }: Order, timeZone: string): string {
  const time = when.zone ? when.label : `${when.label} (${timeZone})`;
  if (kind === "report") return `I would post the answer to "${question}" here, ${time}.`;
  const event = condition ? `it is ${conditionText(condition)}` : "it finds new rows";
  return `I would check "${question}" ${time}, and post here when ${event}.`;
}
