import { startSlack } from "../../test/support/slack.js";
import { type Figure, ratio } from "../support/figures.js";
import { COUNT_ORDERS, mentionTime, type Rig } from "../support/rig.js";
import { interleave, median } from "../support/timing.js";

/** The time until the last of 50 people has an answer in Slack, over one question alone. */
export async function crowd(rig: Rig): Promise<Figure[]> {
  const slack = await rig.chat(startSlack);
  await rig.bot([slack]);
  rig.answerWith({ ...COUNT_ORDERS, filter: { status: "delivered" } }, 1_000);
  const slowestOf = async (count: number): Promise<number> => {
    const asked = Array.from({ length: count }, (_, index) =>
      mentionTime(slack, "How many orders arrived?", `UASKER${index}`),
    );
    return Math.max(...(await Promise.all(asked)));
  };
  const { one, fifty } = await interleave(
    { one: () => slowestOf(1), fifty: () => slowestOf(50) },
    { rounds: 5, warmUp: 1 },
  );
  return [ratio("50 questions at once, over one alone", median(fifty), median(one), 1.5)];
}
