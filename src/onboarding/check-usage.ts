import { quote } from "../base/text.js";
import { checkWatches } from "../chat/schedules/audit.js";
import type { ScheduleServices } from "../chat/schedules/services.js";
import { driftText } from "../mongo/run/drift.js";
import { broken, type Finding, warning } from "./finding.js";
import { runCalls, type Team, type Verified } from "./verified.js";

export async function checkQuestion(team: Team, verified: Verified): Promise<Finding[]> {
  const { database, mongoTools } = team;
  const { subject, example, calls, hide } = verified;
  const tables = await runCalls(team, verified, new Date());
  if (typeof tables === "string") return [broken(subject, tables)];
  const drift = await database.drift(example.reads, hide);
  if (drift)
    return [
      (drift.code === "field-unsettled" ? warning : broken)(
        subject,
        `It no longer fits the data: ${driftText(drift)}.`,
      ),
    ];

  // An imported example has no record of what it read.
  for (const { tool, input } of calls) {
    for (const request of (await mongoTools.readsOf(tool, input, hide)) ?? []) {
      const { missing } = await database.check(request, hide);
      if (missing.length > 0)
        return [broken(subject, `It reads ${missing.join(", ")}, which no document has.`)];
    }
  }
  return tables.flatMap(({ warnings }) => warnings.map(({ forReader }) => warning(subject, forReader)));
}

export async function checkEachWatch(services: ScheduleServices): Promise<Finding[][]> {
  return (await checkWatches(services, new AbortController().signal)).map(
    ({ id, question, failure, warnings }) => {
      const subject = `watch ${id} ${quote(question)}`;
      return failure === undefined
        ? warnings.map((text) => warning(subject, text))
        : [broken(subject, failure)];
    },
  );
}
