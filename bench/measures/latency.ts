import { startDiscord } from "../../test/support/discord.js";
import { startSlack } from "../../test/support/slack.js";
import { type Figure, millis, times } from "../support/figures.js";
import { COUNT_ORDERS, mentionTime, type Rig } from "../support/rig.js";
import { interleave, median } from "../support/timing.js";

const CALL_MS = 1_000;
const MODEL_MS = 2 * CALL_MS;

/** The time between a mention and its final edit that is not spent waiting for the model. */
export async function latency(rig: Rig): Promise<Figure[]> {
  const [slack, discord] = [await rig.chat(startSlack), await rig.chat(startDiscord)];
  await rig.bot([slack, discord]);
  rig.answerWith(COUNT_ORDERS, CALL_MS);
  const question = "How many orders are there?";
  const results = await interleave(
    { Slack: () => mentionTime(slack, question), Discord: () => mentionTime(discord, question) },
    { rounds: 5, warmUp: 1 },
  );
  return Object.entries(results).map(([platform, all]) => ({
    measure: `Mention to final edit over the model's own time, ${platform}`,
    figure: `${times(median(all) / MODEL_MS)} (${millis(median(all) - MODEL_MS)} added)`,
  }));
}
