import { MangoError } from "../../base/errors.js";
import type { ResultTable, Trend } from "../../results/table.js";
import { turnContext } from "../access/policy.js";
import { withFiles } from "../answering/files.js";
import { replyOf, replyTableOf } from "../port/reply.js";
import { type CommandSpec, type Handler, unquoted } from "./call.js";

const TOOL = "show_scorecard";
const BARS = "▁▂▃▄▅▆▇█";
const BARS_SHOWN = 14;

const scorecard: Handler = async ({ services, policy, attach }, period) => {
  const { mongoTools, timeZone } = services;
  if (!(await mongoTools.get(TOOL)?.offered?.(policy.hide)))
    throw new MangoError("There are no metrics here. Whoever runs Mango can draft some with `mango init`.");
  const result = await mongoTools.execute(TOOL, { period: unquoted(period) }, { turn: turnContext(policy) });
  if (result.error !== undefined) throw new MangoError(result.error);
  const tables = mongoTools
    .tablesOf(TOOL, result)
    .map((table) => replyTableOf(withSparklines(table), timeZone));
  const { reply, files } = await withFiles(services, replyOf({ tables }), () => true);
  attach?.(files);
  return reply;
};

/** Slack shows no picture in a command's reply, so each trend is also drawn in text. A command shows no query. */
function withSparklines(table: ResultTable): ResultTable {
  const kinds = [...table.kinds].map(([name, kind]) => {
    const trend = table.trends?.find((each) => each.name === kind.heading);
    return [
      name,
      { ...kind, remark: [trend && sparkline(trend), kind.remark].filter(Boolean).join(" · ") },
    ] as const;
  });
  return { ...table, kinds: new Map(kinds), query: "" };
}

function sparkline({ points }: Trend): string {
  const values = points
    .flatMap(({ value, mark }) => (mark === "partial" ? [] : (value ?? [])))
    .slice(-BARS_SHOWN);
  const [min, max] = [Math.min(0, ...values), Math.max(0, ...values)];
  return values
    .map((value) => BARS[Math.round(((value - min) / (max - min || 1)) * (BARS.length - 1))])
    .join("");
}

export const SCORECARD_COMMAND: CommandSpec = {
  name: "scorecard",
  description: "The main metrics, with their change and pace",
  arguments: [{ name: "period", description: "Such as last week. Default: this month", required: false }],
  run: scorecard,
};
