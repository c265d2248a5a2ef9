import { DateTime } from "luxon";
import type { Filter } from "mongodb";
import { SHARED } from "../../memory/entry.js";
import { literal, replyOf } from "../port/reply.js";
import type { Turn, Usage } from "../turns/turns.js";
import { type Caller, type Handler, tableOf } from "./call.js";

const PERIODS = { Today: 1, "7 days": 7, "30 days": 30 };
const FIGURES = ["Questions", "Tokens", "With no model"];
/** A reply can name only so many people. */
const MOST_LISTED = 15;
const PLACE = { $cond: [{ $eq: ["$channel.kind", "dm"] }, "Direct messages", "$channel.id"] };

function figuresOf({ questions, tokens, fromMemory, answered }: Usage): [number, number, string] {
  return [questions, tokens, `${Math.round((100 * fromMemory) / (answered || 1))}%`];
}

/** The turns that the caller may learn of. An outsider, or a teacher of one channel, learns nothing of other channels. */
function reachOf({ services, policy, asker }: Caller): { title: string; filter: Filter<Turn> } {
  if (!asker) return { title: "Usage", filter: {} };
  const { platform, channel, user } = asker;
  if (!policy.canTeach) return { title: "Your usage", filter: { platform, "user.id": user.id } };
  const teachesAll =
    policy.scope.read.includes(SHARED) && (services.access.teachers?.includes(user.id) ?? true);
  return teachesAll
    ? { title: "Usage", filter: {} }
    : { title: "Usage in this channel", filter: { platform, "channel.id": channel.id } };
}

export const usage: Handler = async (caller) => {
  const { services, policy, asker } = caller;
  const { title, filter } = reachOf(caller);
  const today = DateTime.now().setZone(services.timeZone).startOf("day");
  const since = (days: number): Date => today.minus({ days: days - 1 }).toJSDate();
  const rows = await Promise.all(
    Object.entries(PERIODS).map(async ([period, days]) => {
      const used = await services.turns.usage(since(days), filter);
      return [period, ...figuresOf(used), used.up, used.down];
    }),
  );
  const [people, places] = await Promise.all([
    services.turns.usageBy<{ platform: string; id: string }>(
      { platform: "$platform", id: "$user.id" },
      since(30),
      filter,
    ),
    services.turns.usageBy<string>(PLACE, since(30), filter),
  ]);
  const left = policy.scope.read.includes(SHARED) ? await services.quotas.tokensLeft() : undefined;
  const notes =
    left === undefined ? [] : [`${left} of today's ${services.access.limits.dailyTokens} tokens are left.`];

  // A list and not a table, since a platform shows a person's name only in text.
  const listed = people.slice(0, MOST_LISTED);
  const lines = listed.map((used) => {
    const [{ platform, id }, [questions, tokens, share]] = [used._id, figuresOf(used)];
    const name = platform === asker?.platform ? `<@${id}>` : literal(`${id} (${platform})`);
    return `- ${name}: ${questions} ${questions === 1 ? "question" : "questions"}, ${tokens.toLocaleString("en-US")} tokens, ${share} with no model`;
  });
  if (people.length > listed.length)
    lines.push(`- ${people.length - listed.length} more, whom \`mango log\` lists`);
  const byPlace = places.map((used) => [used._id, ...figuresOf(used)]);
  return replyOf({
    text: lines.length > 0 ? `By person, over 30 days:\n\n${lines.join("\n")}` : "",
    people: listed.flatMap(({ _id }) => (_id.platform === asker?.platform ? [_id.id] : [])),
    tables: [
      tableOf(title, ["Period", ...FIGURES, "Up", "Down"], rows, notes),
      ...(byPlace.length > 0 ? [tableOf("By channel, over 30 days", ["Channel", ...FIGURES], byPlace)] : []),
    ],
  });
};
