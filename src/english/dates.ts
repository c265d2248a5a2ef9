export const MONTHS =
  "January February March April May June July August September October November December".split(" ");
export const WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(" ");

/** From 1 for "January" or "jan". */
export function monthOf(word: string): number | undefined {
  return positionOf(word, MONTHS, ["sept"]);
}

/** From 1 for "Monday" or "mon" to 7 for Sunday. */
export function weekdayOf(word: string): number | undefined {
  return positionOf(word, WEEKDAYS, ["tues", "weds", "thur", "thurs"]);
}

/** Reads "5" or "5th". */
export function dayOfMonthOf(word: string): number | undefined {
  return /^\d\d?(?:st|nd|rd|th)?$/i.test(word) ? Number.parseInt(word, 10) : undefined;
}

function positionOf(word: string, names: string[], longerShortForms: string[]): number | undefined {
  const lower = word.toLowerCase();
  const wanted = longerShortForms.includes(lower) ? lower.slice(0, 3) : lower;
  const at = names.findIndex((name) => name.toLowerCase().slice(0, wanted.length === 3 ? 3 : 9) === wanted);
  return at < 0 ? undefined : at + 1;
}
