import { Cron } from "croner";
import { MangoError } from "../../base/errors.js";

const EXAMPLES =
  'Use hourly, daily 9:00, weekdays 9am, monday 09:30, monthly 1 8:00, or a cron such as "*/15 8-18 * * 1-5".';
const DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

const TIME = String.raw`(?:at\s+)?(?<hour>\d{1,2})(?=:|\s?[ap]\.?m)(?::(?<minute>\d\d))?(?:\s?(?<half>[ap])\.?m\.?)?`;
const DAY_NAME = "(?<day>sun|mon|tue|wed|thu|fri|sat)(?:s|rs?|(?:s|nes|rs|ur)?days?)?";
const PERIOD = String.raw`daily|(?<weekdays>weekdays)|${DAY_NAME}|monthly\s+(?<date>\d{1,2})(?:st|nd|rd|th)?`;
const IN_WORDS = new RegExp(String.raw`^(?:hourly|(?:${PERIOD})\s+${TIME})(?=\s|$)`, "i");
const QUOTED = /^["“”„'‘’`]([^"“”„'‘’`]*)["“”„'‘’`]/;
const BARE_CRON = /^(?:[\d*,/-]+\s+){3}[\w*,/-]+\s+[\w*,/#-]+(?=\s|$)/;
const ZONE = String.raw`(?:UTC|GMT|utc|gmt)(?:[+-][\d:]+)?|[ECMP][SD]?T|[ecmp][sd]t|[CEW]ES?T|ces?t|[BIJ]ST|(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific|US)/\S+`;
const MORE_DAYS = `(?:on|and|except) (?:weekdays|weekends|(?:[Mm]on|[Tt]ues|[Ww]ednes|[Tt]hurs|[Ff]ri|[Ss]atur|[Ss]un)days?)`;
/** A zone, more days or times, or a sixth field, which would otherwise become the start of the question. */
const MORE_TIME = new RegExp(
  String.raw`^(?:${ZONE}|${MORE_DAYS}|(?:at|and) :?\d\S*|[*?]\S*|\d+[,/-][\d,/-]*)(?=\s|$)`,
);

export interface When {
  /** As the person wrote it. */
  label: string;
  cron: string;
}

/** Splits "daily 9:00 How many orders…" into the time and the rest. */
export function splitWhen(text: string): { when: When; rest: string } {
  const match = QUOTED.exec(text) ?? IN_WORDS.exec(text) ?? BARE_CRON.exec(text);
  if (!match) throw new MangoError(`I cannot read when to run that. ${EXAMPLES}`);
  const label = (QUOTED.exec(text)?.[1] ?? match[0]).trim().replaceAll(/\s+/g, " ");
  const words = IN_WORDS.exec(label);
  const cron = words?.[0] === label ? cronOf(words.groups ?? {}) : label;
  if (!isCron(cron)) throw new MangoError(`I cannot read "${label}" as a time. ${EXAMPLES}`);
  if (nextRuns(cron, "UTC", new Date(), 1).length === 0)
    throw new MangoError(`"${label}" never comes. ${EXAMPLES}`);
  const rest = text.slice(match[0].length).trim();
  const more = MORE_TIME.exec(rest)?.[0];
  if (more)
    throw new MangoError(`I cannot read "${label} ${more}" as a time in the team's zone. ${EXAMPLES}`);
  return { when: { label, cron }, rest };
}

/** A time that the clocks skip runs at the changeover, and a daily time that they repeat runs once. */
export function nextRuns(cron: string, timezone: string, after: Date, count: number): Date[] {
  return new Cron(cron, { timezone }).nextRuns(count, after);
}

function cronOf({
  hour,
  minute = "0",
  half,
  weekdays,
  day,
  date,
}: Record<string, string | undefined>): string {
  if (hour === undefined) return "0 * * * *";
  if (half && (Number(hour) < 1 || Number(hour) > 12)) return "";
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  const days = weekdays ? "1-5" : day ? DAYS.indexOf(day.toLowerCase()) : "*";
  return `${Number(minute)} ${hours} ${date ? Number(date) : "*"} * ${days}`;
}

function isCron(pattern: string): boolean {
  try {
    // The library would also take a sixth field, a nickname or a date.
    return /^[^\s:]+(?: [^\s:]+){4}$/.test(pattern) && Boolean(new Cron(pattern));
  } catch {
    return false;
  }
}
