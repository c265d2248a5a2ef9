import { isDeepStrictEqual } from "node:util";
import type { Document } from "mongodb";
import { shorten } from "../base/text.js";
import type { Metric } from "../definitions/metric.js";
import { isDated } from "../metrics/kinds/traits.js";
import { offeredMetrics } from "../metrics/offered.js";
import { valueText } from "../mongo/tools/result-text.js";
import type { ResultTable } from "../results/table.js";
import { type Checked, runCalls, type Team, type Verified, verifiedQuestions } from "./verified.js";

/** Sums of doubles differ in their last digits with the order of addition. */
const SIGNIFICANT_DIGITS = 12;
const ROW_WIDTH = 160;

/** A line for each metric and verified question whose figures differ between the old definitions and the team's. */
export async function differences(team: Team, old: Checked): Promise<string[]> {
  const now = new Date();
  const compare = async (run: Pick<Verified, "calls" | "hide">): Promise<string | undefined> => {
    const [before, after] = await Promise.all([runCalls(old, run, now), runCalls(team, run, now)]);
    return differenceOf(before, after);
  };
  const [earlier, current] = await Promise.all(
    [old, team].map(
      async ({ database }) => new Map((await offeredMetrics(database)).map((each) => [each.name, each])),
    ),
  );
  const lines: string[] = [];
  for (const name of new Set([...(current?.keys() ?? []), ...(earlier?.keys() ?? [])])) {
    const [was, is] = [earlier?.get(name), current?.get(name)];
    if (!was || !is) {
      lines.push(`metric ${name}: ${was ? "removed" : "new"}`);
      continue;
    }
    for (const [view, input] of viewsOf([was, old], [is, team])) {
      const calls = [{ tool: "query_metrics", input: { metrics: [name], ...input } }];
      const difference = await compare({ calls, hide: team.access.hide });
      if (!difference) continue;
      lines.push(`metric ${name}${view}: ${difference}`);
      break;
    }
  }
  for (const verified of await verifiedQuestions(team)) {
    const difference = await compare(verified);
    if (difference) lines.push(`${verified.subject}: ${difference}`);
  }
  return lines;
}

/** The whole can stay the same while another time field, calendar or reference moves its parts. */
function viewsOf(
  [was, old]: [Metric, Checked],
  [is, team]: [Metric, Checked],
): [view: string, input: Document][] {
  const [before, after] = [old.database.definitions, team.database.definitions];
  const grains = isDeepStrictEqual(before.calendar, after.calendar) ? ["month"] : ["month", "year", "week"];
  const isSeries = isDated(was, before) || isDated(is, after);
  return [
    ["", {}],
    ...(isSeries ? grains : []).map((grain): [string, Document] => [` by ${grain}`, { grain }]),
    ...is.dimensions
      .filter((path) => was.dimensions.includes(path))
      .map((path): [string, Document] => [` by ${path}`, { by: [path] }]),
  ];
}

function differenceOf(before: ResultTable[] | string, after: ResultTable[] | string): string | undefined {
  if (typeof after === "string")
    return typeof before === "string" ? undefined : `it no longer runs. ${after}`;
  if (typeof before === "string") return `it did not run before. ${before}`;
  const [was = [], is = []] = [before, after].map((tables) =>
    tables.flatMap(({ rows }) => rows).map(rowText),
  );
  const [gone, added] = [without(was, is), without(is, was)];
  const count = Math.max(gone.length, added.length);
  if (count === 0) return undefined;
  const example = [gone, added]
    .map(([row]) => (row === undefined ? "no row" : shorten(row, ROW_WIDTH)))
    .join(" → ");
  return was.length === 1 && is.length === 1
    ? example
    : `${count} of ${Math.max(was.length, is.length)} rows, such as ${example}`;
}

function rowText(row: Document): string {
  const cells = Object.entries(row).map(([column, value]) => {
    const steady =
      typeof value === "number" && !Number.isInteger(value)
        ? Number(value.toPrecision(SIGNIFICANT_DIGITS))
        : value;
    return `${column} ${valueText(steady, "UTC", Infinity)}`;
  });
  return cells.join(", ");
}

/** The rows that are left when each of the others has cancelled one like it. */
function without(rows: string[], others: string[]): string[] {
  const counts = new Map<string, number>();
  for (const row of others) counts.set(row, (counts.get(row) ?? 0) + 1);
  return rows.filter((row) => {
    const left = counts.get(row) ?? 0;
    counts.set(row, left - 1);
    return left <= 0;
  });
}
