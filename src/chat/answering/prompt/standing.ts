import { DateTime } from "luxon";
import type { Note } from "../../../memory/entry.js";
import type { Inspector } from "../../../memory/inspector.js";
import { calendarText } from "../../../metrics/terms.js";
import { isOrdinary } from "../../../time/units.js";
import type { Policy } from "../../access/policy.js";
import { type MemoryServices, memoryUnder } from "../../teaching/services.js";
import { metricsPrompt } from "./metrics.js";

/** What a model should know whatever it is asked: the metrics, the rules, and the newest notes that fit. */
export async function standingFor(services: MemoryServices, policy: Policy): Promise<string> {
  const { recall, inspector } = await memoryUnder(services, policy);
  return standingText(inspector, recall.notesFor(""));
}

export async function standingText({ database, hide }: Inspector, notes: Note[]): Promise<string> {
  const rules = section("team_rules", database.definitions.rules.map(quoted));
  const { calendar } = database.definitions;
  const year = isOrdinary(calendar)
    ? ""
    : `${calendarText(calendar)} Periods such as Q3 and this year follow that; 2026-Q3 does not.`;
  return [year, await metricsPrompt(database, hide), rules, notesText(notes, database.timeZone)]
    .filter(Boolean)
    .join("\n");
}

export function notesText(notes: Note[], zone: string): string {
  const lines = notes.map(
    ({ text, learnedAt }) => `${DateTime.fromJSDate(learnedAt, { zone }).toISODate()} ${quoted(text)}`,
  );
  return section("team_notes", lines);
}

/** One line that cannot close the tag around it. */
export function quoted(text: string): string {
  return JSON.stringify(text).replaceAll("</", "<\\/");
}

export function section(tag: string, lines: string[]): string {
  return lines.length > 0 ? [`<${tag}>`, ...lines, `</${tag}>`].join("\n") : "";
}
