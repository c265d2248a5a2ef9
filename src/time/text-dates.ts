import { DateTime } from "luxon";
import { ISO_TEXT, isNoTime, isRealTime, type StoredTime, unixScale } from "./stored.js";

/** As MongoDB writes them. The day-first one of each pair comes first. */
const DAY_FORMATS =
  "%d/%m/%Y;%m/%d/%Y;%d-%m-%Y;%m-%d-%Y;%d.%m.%Y;%Y/%m/%d;%d %b %Y;%d-%b-%Y;%b %d, %Y;%d %B %Y;%B %d, %Y";
const FORMATS = DAY_FORMATS.split(";").flatMap((day) => [day, `${day} %H:%M`, `${day} %H:%M:%S`]);
const IN_LUXON: Record<string, string> = {
  d: "d",
  m: "M",
  Y: "yyyy",
  b: "LLL",
  B: "LLLL",
  H: "H",
  M: "mm",
  S: "ss",
  L: "SSS",
  z: "ZZZ",
};
const DAY_MS = 86_400_000;

/** The values of `stored: { text }` that read all of these. There are two if no day in them is above 12. */
export function textFormatsOf(values: string[]): string[] {
  const texts = values.filter((text) => !isNoTime(text));
  if (texts.length === 0 || !texts.every((text) => /\b\d{4}\b/.test(text))) return [];
  const fitting = FORMATS.filter((format) => texts.every((text) => fromFormat(text, format, "UTC").isValid));
  // "May" is both a short name and a full one.
  return /%b/.test(fitting[0] ?? "") ? fitting.slice(0, 1) : fitting;
}

/** What `instantOf` gives for a Unix time or for text in a declared format. Undefined for any other value. */
export function storedInstant(
  value: unknown,
  stored: StoredTime | undefined,
  zone: string,
): Date | null | undefined {
  const scale = unixScale(stored);
  if (scale && typeof value === "number") return isRealTime(value * scale) ? new Date(value * scale) : null;
  if (typeof stored !== "object" || typeof value !== "string") return undefined;
  if (isNoTime(value)) return null;
  const time = ISO_TEXT.test(value) ? fromIso(value, zone) : fromFormat(value, stored.text, zone);
  return time.isValid ? time.toJSDate() : undefined;
}

export function fromIso(text: string, zone: string): DateTime {
  return DateTime.fromISO(text.replace(" ", "T").replace(" ", "").toUpperCase(), { zone });
}

function fromFormat(text: string, format: string, zone: string): DateTime {
  const layout = format.replaceAll(/%(.)|[a-z]+/gi, (word, letter = "") => IN_LUXON[letter] ?? `'${word}'`);
  return DateTime.fromFormat(text, layout, { zone, locale: "en-US" });
}

/**
 * Two days, as text, between which lies all ISO text for an instant, whatever its offset. Text that sorts below the first
 * is earlier, and text from the second on is later.
 */
export function isoDaysAround(instant: Date): [string, string] {
  // No offset is as much as a day.
  const dayAt = (days: number): string => {
    const day = new Date(instant.getTime() + days * DAY_MS);
    return day.getUTCFullYear() > 9999 ? AFTER_ISO_TEXT : day.toISOString().slice(0, 10);
  };
  return [dayAt(-1), dayAt(2)];
}

/** Real dates sort between these, and "", "0000-00-00", "NULL" and "n/a" do not. */
export const [BEFORE_ISO_TEXT, AFTER_ISO_TEXT] = ["0002", "9999-13"];
