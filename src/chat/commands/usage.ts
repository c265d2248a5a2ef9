import { DateTime } from "luxon";
import { SHARED } from "../../memory/entry.js";
import { replyOf } from "../port/reply.js";
import { type Handler, tableOf } from "./call.js";

const PERIODS = { Today: 1, "7 days": 7, "30 days": 30 };
const COLUMNS = ["Period", "Questions", "Tokens", "From memory", "Up", "Down"];

/** A metric's answer counts as one from memory: neither needs the model. */
export const usage: Handler = async ({ services, policy, asker }) => {
  // People from another organisation learn nothing of other channels.
  const only = asker && !policy.scope.read.includes(SHARED) ? asker : undefined;
  const filter = only ? { platform: only.platform, "channel.id": only.channel.id } : {};
  const today = DateTime.now().setZone(services.timeZone).startOf("day");
  const rows = await Promise.all(
    Object.entries(PERIODS).map(async ([period, days]) => {
      const used = await services.turns.usage(today.minus({ days: days - 1 }).toJSDate(), filter);
      const share = Math.round((100 * used.fromMemory) / (used.answered || 1));
      return [period, used.questions, used.tokens, `${share}%`, used.up, used.down];
    }),
  );
  const left = only ? undefined : await services.quotas.tokensLeft();
  const notes =
    left === undefined ? [] : [`${left} of today's ${services.access.limits.dailyTokens} tokens are left.`];
  return replyOf({ tables: [tableOf(only ? "Usage in this channel" : "Usage", COLUMNS, rows, notes)] });
};
