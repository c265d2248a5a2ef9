// The means to work figures out from days as text, with Intl and no code of Mango's.
export const DAY = 86_400_000;

export function seeded(seed) {
  const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  return { random, pick: (options) => options[Math.floor(random() * options.length)] };
}

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const plusDays = (day, days) => new Date(Date.parse(day) + days * DAY).toISOString().slice(0, 10);

/** The same day of another month, or that month's last. */
export function plusMonths(day, months) {
  const [year, month, date] = day.split("-").map(Number);
  const length = new Date(Date.UTC(year, month + months, 0)).getUTCDate();
  return new Date(Date.UTC(year, month - 1 + months, Math.min(date, length))).toISOString().slice(0, 10);
}

export function daysBetween(first, last) {
  return Array.from({ length: (Date.parse(last) - Date.parse(first)) / DAY + 1 }, (_, at) =>
    plusDays(first, at),
  );
}

export function firstDay(day, grain, { weekStarts, yearStarts }) {
  const date = new Date(day);
  if (grain === "day") return day;
  if (grain === "week")
    return plusDays(day, -((date.getUTCDay() - ["sunday", "monday"].indexOf(weekStarts) + 7) % 7));
  const months = (date.getUTCMonth() + 13 - yearStarts) % { month: 1, quarter: 3, year: 12 }[grain];
  return new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() - months)).toISOString().slice(0, 10);
}

/** The rows of a range of days, each with its first and last day. */
export function rowsOfDays([first, last], grain, calendar) {
  const rows = new Map();
  for (const day of daysBetween(first, last)) {
    const period = grain && firstDay(day, grain, calendar);
    rows.set(period, { period, first: rows.get(period)?.first ?? day, last: day });
  }
  return [...rows.values()];
}

export function dayIn(timeZone) {
  const format = new Intl.DateTimeFormat("sv", { timeZone });
  const days = new Map();
  return (time) => days.get(+time) ?? days.set(+time, format.format(time)).get(+time);
}

export const rounded = (row) =>
  JSON.stringify(row, (_key, value) => (typeof value === "number" ? Number(value.toPrecision(10)) : value));
