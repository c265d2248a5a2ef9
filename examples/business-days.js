// Run it with: mango chat --tools examples/business-days.js
import { tool, ToolExecutionError } from "mango-bot";
import { z } from "zod";

const DAY_MS = 86_400_000;

const businessDays = tool({
  name: "business_days",
  description: "How many weekdays there are from one date to another, both included.",
  input: z.strictObject({ from: z.iso.date(), to: z.iso.date() }),
  progress: ({ from, to }) => `Counting business days from ${from} to ${to}`,
  handler: ({ from, to }) => {
    // The model reads this message and can try again. Of any other error it learns only that the tool failed.
    if (to < from) throw new ToolExecutionError('"to" must not be before "from".');
    let count = 0;
    for (let time = Date.parse(from); time <= Date.parse(to); time += DAY_MS) {
      if (new Date(time).getUTCDay() % 6 !== 0) count++;
    }
    return { businessDays: count };
  },
});

export default [businessDays];
