import { startSlack } from "../../test/support/slack.js";
import { atMost, type Figure, ratio, whole } from "../support/figures.js";
import { COUNT_ORDERS, mentionTime, type Rig } from "../support/rig.js";
import { interleave, median } from "../support/timing.js";

const MESSAGES = 120;
const RATE = 20;

/** What one person's flood of messages costs the channel, and someone who asks right after it. */
export async function flood(rig: Rig): Promise<Figure[]> {
  const slack = await rig.chat(startSlack);
  await rig.bot([slack], { questionsPerMinute: RATE });
  rig.answerWith(COUNT_ORDERS, 1_000);
  let people = 0;
  let posts = 0;
  const alone = (): Promise<number> => mentionTime(slack, "How many orders?", `UASKER${people++}`);
  const afterFlood = async (): Promise<number> => {
    const user = `UFLOOD${people++}`;
    const sent = Array.from({ length: MESSAGES }, (_, at) => slack.mention(`Question ${at}`, { user }));
    const waited = await alone();
    const answered = () => sent.filter((message) => slack.replies(message).length > 0);
    await Promise.all(answered().map((message) => slack.answerTo(message)));
    posts = Math.max(posts, answered().length);
    return waited;
  };
  const times = await interleave({ alone, afterFlood }, { rounds: 3, warmUp: 1 });
  return [
    atMost(`Posts for ${MESSAGES} messages from one person`, posts, RATE + 1, whole),
    ratio("Another person's wait, over the usual", median(times.afterFlood), median(times.alone), 2),
  ];
}
