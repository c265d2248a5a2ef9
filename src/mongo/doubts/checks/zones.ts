import { isDocument } from "../../../base/documents.js";
import { quote } from "../../../base/text.js";
import type { Warning } from "../../../results/table.js";
import { UTC_MARK } from "../../../time/calendar.js";
import { dateIn, IN_A_ZONE } from "../../lineage/date-parts.js";
import { optionOf, sampled, storedBehind } from "../../lineage/origin.js";
import { nameOf, type Operation, storedIn } from "../../lineage/shape.js";
import { isTimeText, isUtcDay, unixScaleOf } from "../../lineage/time.js";
import { type Evidence } from "./check.js";

/** Dates that are taken apart, built or compared as text in UTC, when the team is in another zone. */
export function datesInUtc({ account, calendar }: Evidence): Warning[] {
  const { zone } = calendar;
  if (zone === "UTC") return [];
  const warning = (subject: string, forModel: string): Warning => ({
    code: "utc-date",
    subject,
    forModel,
    forReader: `Days here begin at midnight UTC, not at midnight in ${zone}.`,
  });
  const operations = account.operations.flatMap((operation) => {
    const { operator } = operation;
    if (optionOf(operation, "timezone") !== undefined) return [];
    if (IN_A_ZONE.test(operator) && hasTimesOfDay(operation))
      return warning(
        operator,
        `${operator} works in UTC here, not in ${zone}. Give it "timezone":"${zone}".`,
      );
    const text = textBuiltOn(operation);
    if (!text || !calendar.unlikeUtc(text)) return [];
    return warning(
      operator,
      `${operator} reads this date in UTC, not in ${zone}. Compare with the plain ISO text instead, or give it an offset.`,
    );
  });
  const texts = account.conditions.flatMap(({ subject, literal: { value } }) => {
    const place = sampled(subject);
    const { dateText = "" } = place?.field ?? {};
    const meant = typeof value === "string" && UTC_MARK.test(dateText) && calendar.unlikeUtc(value);
    if (!place || !meant) return [];
    const written = quote(calendar.writeLike(meant, dateText));
    return warning(
      nameOf(place),
      `${nameOf(place)} is text in UTC, so ${quote(value)} is not read in ${zone}. For that zone, write ${written}.`,
    );
  });
  return [...operations, ...texts];
}

function hasTimesOfDay(operation: Operation): boolean {
  const date = dateIn(operation);
  if (isUtcDay(date)) return false;
  return (
    unixScaleOf(date) !== undefined ||
    storedBehind(date, ({ operator }) => operator === "$toDate").some((place) => isTimeText([place])) ||
    storedIn(date).some(({ field }) => field?.dates && !field.dates.areDays)
  );
}

/** What the query spells out for an operator that builds a date. */
function textBuiltOn({ operator, written }: Operation): string | undefined {
  const options = isDocument(written) ? written : { input: written };
  if (!/^\$(toDate|dateFrom(String|Parts))$/.test(operator) && options.to !== "date") return undefined;
  const text: unknown =
    typeof options.year === "number" ? String(options.year) : (options.input ?? options.dateString);
  return typeof text === "string" ? text : undefined;
}
