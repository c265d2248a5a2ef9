import { MAX_ROUNDS, runAgent } from "../../agent/loop.js";
import type { Model } from "../../agent/model.js";
import { pace } from "../../base/work/pace.js";
import type { Obstacle } from "../../memory/obstacle.js";
import { SAVE_NOTE } from "../../memory/tools.js";
import { chartObstacle } from "../../render/chart/chart.js";
import type { ResultTable } from "../../results/table.js";
import { ToolRegistry } from "../../tools/registry.js";
import { plainText } from "../../tools/result.js";
import type { Tool } from "../../tools/tool.js";
import { sourcesOf } from "../../web/links.js";
import type { Known } from "../teaching/services.js";
import type { Outcome } from "../turns/outcome.js";
import type { Attempt } from "./attempt.js";
import { causeOf } from "./cause.js";
import { lessonFrom } from "./lesson.js";
import { promptFor } from "./prompt/briefing.js";
import { withProposal } from "./proposal.js";
import type { Called, Transcript } from "./transcript.js";

/** By a result's data. */
type ChartWarnings = Map<unknown, string[]>;

/** Answers through the model. `obstacle` says why a saved answer was not replayed, if there is one. */
export async function askModel(
  attempt: Attempt,
  model: Model,
  known: Known,
  obstacle: Obstacle | undefined,
): Promise<Outcome> {
  const { services, question, context } = attempt;
  attempt.begin("model");
  const chartWarnings: ChartWarnings = new Map();
  const [{ prompt, stale }, tools] = await attempt.patiently(() =>
    Promise.all([promptFor(question, known, context.turn.now, obstacle), toolsFor(attempt, chartWarnings)]),
  );
  const { transcript } = attempt;
  const isFinal = (round: number): boolean =>
    transcript.calls
      .filter((call) => call.round === round)
      .every((call) => needsNoComment(call, chartWarnings));
  try {
    await runAgent({ model, tools, isFinal }, prompt, context, attempt.emit);
  } finally {
    const { input, output } = transcript.tokens;
    await services.quotas.spend(input + output).catch((error: unknown) => causeOf(error, services.logger));
  }

  const { text = "", stop } = transcript.ending ?? {};
  const succeeded = transcript
    .succeeded()
    .map(({ name, result }) => ({ name, data: result?.data as unknown }));
  const proposed = succeeded.flatMap(({ name, data }) => (name === SAVE_NOTE && isNote(data) ? [data] : []));
  if (stop === "refused") return attempt.failed("The model declined to answer this question.");
  // The text is dropped: one that is cut off may end in half a number.
  if (stop === "cut_off")
    return attempt.failed("The model's answer was cut off; try a narrower question in a new thread.");
  if (!text && transcript.shown().length + proposed.length === 0) {
    return attempt.failed("The model gave no answer; please ask again.");
  }
  // A vote on this answer must not withdraw a note that the team already has.
  const notes = proposed.filter(({ id }) => !known.recall.isStanding(id));
  const notices =
    stop === "step_limit" ? [`I stopped after ${MAX_ROUNDS} rounds, so this may be incomplete.`] : [];
  const outcome = attempt.answered({ text, notices, sources: sourcesOf(succeeded, text) });
  const taught = await attempt.patiently(() => lessonFrom(attempt, known, notes, stale));
  return withProposal({ ...outcome, notes, ...taught }, question.id, succeeded);
}

function needsNoComment({ tables, result }: Called, chartWarnings: ChartWarnings): boolean {
  const isClean = ({ show, isEmpty, truncated, warnings }: ResultTable): boolean =>
    show?.final === true && !isEmpty && !truncated && warnings.length === 0;
  return tables.length > 0 && tables.every(isClean) && !chartWarnings.get(result?.data)?.length;
}

async function toolsFor(
  { services, transcript, context: { turn } }: Attempt,
  chartWarnings: ChartWarnings,
): Promise<ToolRegistry> {
  const offered = await services.tools.offeredUnder(turn.hide, turn);
  const tools = offered
    .list()
    .map((tool) => (tool.tables ? checkingCharts(tool, transcript, chartWarnings) : tool));
  return new ToolRegistry({ logger: services.logger }).addMany(tools);
}

/** Tells the model of a chart that cannot be drawn, while it can still mend it. */
function checkingCharts(tool: Tool, transcript: Transcript, warnings: ChartWarnings): Tool {
  return {
    ...tool,
    async handler(input, context) {
      const data: unknown = await tool.handler(input, context);
      const charted = (tool.tables?.(data) ?? []).filter(({ show }) => show?.chart);
      // Tabulating many rows is slow, and several questions may get theirs at the same moment.
      if (charted.length > 0) await pace();
      const obstacles = await Promise.all(charted.map((table) => chartObstacle(transcript.tableOf(table))));
      const advice = "Mend show.chart or the query, and show it again.";
      warnings.set(
        data,
        obstacles.flatMap((each) => (each ? [`The chart cannot be drawn: ${each}. ${advice}`] : [])),
      );
      return data;
    },
    // The warnings come first, since a long result is cut at its end.
    toText: (data) =>
      [...(warnings.get(data) ?? []), tool.toText ? tool.toText(data) : plainText(data)].join("\n"),
  };
}

function isNote(data: unknown): data is { id: string; text: string } {
  return typeof (data as { text?: unknown } | undefined)?.text === "string";
}
