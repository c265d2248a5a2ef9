import { Cron } from "croner";
import { IANAZone } from "luxon";
import { MangoError } from "../../base/errors.js";

const EXAMPLES =
  "Use hourly, every 15 minutes, daily 9:00, weekdays 9am, mon,thu 9am, monthly 1 8:00, monthly last 9am, " +
  'or a cron such as "*/15 8-18 * * 1-5". A time zone such as Europe/Oslo may follow.';
const DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
const WORDS_FOR_TIMES: Record<string, string | undefined> = { noon: "12", midnight: "0" };

const CLOCK = String.raw`(?<hour>\d{1,2})(?=:|\s?[ap]\.?m)(?::(?<minute>\d\d))?(?:\s?(?<half>[ap])\.?m\.?)?`;
const TIME = String.raw`(?:at\s+)?(?:${CLOCK}|(?<named>noon|midnight))`;
const DAY = `(?:${DAYS.join("|")})(?:s|rs?|(?:s|nes|rs|ur)?days?)?`;
const DAY_LIST = String.raw`${DAY}(?:(?:\s*[,/&–-]\s*|,?\s+and\s+)${DAY})*`;
const WEEKLY = String.raw`(?:week(?:ly)?\s+(?:on\s+)?)?(?<days>${DAY_LIST})`;
const MONTHLY = String.raw`month(?:ly)?\s+(?:on\s+)?(?:the\s+)?(?:(?<date>\d{1,2})(?:st|nd|rd|th)?|(?<last>last)(?:\s+day)?)`;
const ON_DAYS = `daily|day|(?<weekdays>weekdays?)|(?<weekends>weekends?)|${WEEKLY}|${MONTHLY}`;
const INTERVAL = String.raw`hourly|every\s+(?:(?<count>\d+)\s*)?(?:(?<minutes>min(?:ute)?s?)|hours?)`;
const IN_WORDS = new RegExp(
  String.raw`^(?:${INTERVAL}|(?:(?:every|each|on)\s+)?(?:${ON_DAYS}),?\s+${TIME})(?=[,:]?(?:\s|$))`,
  "i",
);
const QUOTED = /^["“”„'‘’`]([^"“”„'‘’`]*)["“”„'‘’`]/;
const BARE_CRON = /^(?:[\d*,/L-]+\s+){3}[\w*,/-]+\s+[\w*,/#-]+(?=\s|$)/;

const REGIONS =
  "Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Canada|Etc|Europe|Indian|Pacific|US";
/** Abbreviations are left out: IST, say, is three different zones. */
export const ZONE_NAME = String.raw`UTC|GMT|(?:${REGIONS})/[\w/+-]+`;
const ZONE = new RegExp(String.raw`^,?\s+(?:in\s+)?\(?(${ZONE_NAME})\)?(?=[,:]?(?:\s|$))`, "i");
const OTHER_ZONE = String.raw`(?:UTC|GMT|utc|gmt)[+-][\d:]+|[ECMP][SD]?T|[ecmp][sd]t|[CEW]ES?T|ces?t|[BIJ]ST`;
const MORE_DAYS = `(?:on|and|except) (?:weekdays|weekends|(?:[Mm]on|[Tt]ues|[Ww]ednes|[Tt]hurs|[Ff]ri|[Ss]atur|[Ss]un)days?)`;
/** A zone, more days or times, or a sixth field, which would otherwise become the start of the question. */
const MORE_TIME = new RegExp(
  String.raw`^(?:${OTHER_ZONE}|${MORE_DAYS}|(?:at|and) :?\d\S*|\d+(?::\d\d)?[ap]m|\d+:\d\d|[*?]+(?:[/\d]\S*)?|\d+[,/-][\d,/-]*)(?=\s|$)`,
);

export interface When {
  /** As the person wrote it. */
  label: string;
  cron: string;
  /** The zone that the person named. Without one, it follows the team's. */
  zone?: string;
}

/** Splits "daily 9:00 How many orders…" into the time and the rest. */
export function splitWhen(text: string): { when: When; rest: string } {
  const quoted = QUOTED.exec(text);
  const words = quoted?.[1]?.trim() ?? text;
  const inWords = IN_WORDS.exec(words);
  const match = inWords ?? BARE_CRON.exec(words);
  if (!match) throw unreadable(quoted ? words : undefined);
  const label = match[0].replaceAll(/\s+/g, " ");
  const cron = inWords ? cronOf(inWords.groups ?? {}) : label;
  if (!isCron(cron)) throw unreadable(label);
  if (nextRuns(cron, "UTC", new Date(), 1).length === 0)
    throw new MangoError(`"${label}" never comes. ${EXAMPLES}`);

  const after = words.slice(match[0].length);
  if (quoted && after.replace(ZONE, "")) throw unreadable(words);
  const tail = quoted ? after + text.slice(quoted[0].length) : after;
  const [zoneText = "", zone] = ZONE.exec(tail) ?? [];
  const rest = tail.slice(zoneText.length).replace(/^[,:]/, "").trim();
  const more = MORE_TIME.exec(rest)?.[0];
  if (more) throw unreadable(`${label} ${more}`);
  return { when: zone ? inZone({ label, cron }, zone) : { label, cron }, rest };
}

export function inZone({ label, cron }: When, typed: string): When {
  if (!IANAZone.isValidZone(typed)) throw new MangoError(`I know no time zone "${typed}". ${EXAMPLES}`);
  const resolved = new Intl.DateTimeFormat("en", { timeZone: typed }).resolvedOptions().timeZone;
  // This mends the case, but keeps Asia/Kolkata from turning into its old name.
  const zone = resolved.toLowerCase() === typed.toLowerCase() ? resolved : typed;
  return { label: `${label} ${zone}`, cron, zone };
}

/** A time that the clocks skip runs at the changeover, and a daily time that they repeat runs once. */
export function nextRuns(cron: string, timezone: string, after: Date, count: number): Date[] {
  return new Cron(cron, { timezone }).nextRuns(count, after);
}

function unreadable(label: string | undefined): MangoError {
  return new MangoError(`I cannot read ${label ? `"${label}" as a time` : "when to run that"}. ${EXAMPLES}`);
}

type Parts = Record<string, string | undefined>;

/** Empty for a time that no clock shows. */
function cronOf(parts: Parts): string {
  const { named = "", hour = WORDS_FOR_TIMES[named.toLowerCase()], minute = "0", half, date, last } = parts;
  if (hour === undefined) return intervalCron(parts);
  if (half && (Number(hour) < 1 || Number(hour) > 12)) return "";
  const hours = half ? (Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0) : Number(hour);
  const dayOfMonth = last ? "L" : date ? Number(date) : "*";
  return `${Number(minute)} ${hours} ${dayOfMonth} * ${daysOfWeek(parts)}`;
}

function intervalCron({ count = "1", minutes }: Parts): string {
  const step = Number(count);
  const [whole, cycle] = minutes ? [60, "an hour"] : [24, "a day"];
  // Cron starts again with each hour or day, so "*/45" would run after 45 minutes, and then after 15.
  if (whole % step !== 0) {
    throw new MangoError(
      `${step} ${minutes ? "minutes" : "hours"} do not divide ${cycle} evenly. ${EXAMPLES}`,
    );
  }
  const field = step === whole ? "0" : step === 1 ? "*" : `*/${step}`;
  return minutes ? `${field} * * * *` : `0 ${field} * * *`;
}

function daysOfWeek({ weekdays, weekends, days }: Parts): string {
  if (!days) return weekdays ? "1-5" : weekends ? "0,6" : "*";
  const numbers = days
    .toLowerCase()
    .split(/\s*[,/&]\s*(?:and\s+)?|\s+and\s+/)
    .flatMap((range) => {
      const [from = 0, to = from] = range.split(/\s*[–-]\s*/).map((day) => DAYS.indexOf(day.slice(0, 3)));
      return Array.from({ length: ((to - from + 7) % 7) + 1 }, (_, offset) => (from + offset) % 7);
    });
  return [...new Set(numbers)].sort((a, b) => a - b).join();
}

function isCron(pattern: string): boolean {
  try {
    return pattern !== "" && Boolean(new Cron(pattern));
  } catch {
    return false;
  }
}
